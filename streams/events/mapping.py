"""From the names that a record has to the place of each field: by --column, by a named format, or by usual names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain

from streams.events import formats
from streams.events.formats import FORMATS, USUAL_NAMES, Format
from streams.events.names import Names, as_typed, listed, plain
from streams.events.paths import Alternatives
from streams.events.schema import FIELDS
from streams.settings import Settings

_LONGEST_REMEMBERED = 4000
_COUNTED_BY = ("session", "time", "type", "item")


@dataclass(frozen=True)
class Mapping:
    """Equal for records that are read in the same way."""

    sources: tuple[tuple[str, Alternatives], ...]
    title: str
    format: Format = field(compare=False, default=formats.USUAL)
    is_ambiguous: bool = False
    user_is_enough: bool = False  # for an event of any type to have a session
    doubt: str | None = field(compare=False, default=None)  # why a file like this is refused, and what settles it

    @property
    def fields(self) -> set[str]:
        return {name for name, _ in self.sources}

    @property
    def columns(self) -> set[str]:
        return {str(path[0]) for _, alternatives in self.sources for joined in alternatives for path in joined}

    @cached_property
    def exact_keys(self) -> set[str]:
        """Those on the way to anything but a price or a quantity."""
        ids = [alternatives for name, alternatives in self.sources if name not in ("price", "quantity")]
        return {way if isinstance(way, str) else way.key for path in chain(*chain(*ids)) for way in path}

    def agrees_with(self, other: "Mapping", keys: set[str]) -> bool:
        """Whether both read a record alike that has values only under these keys."""
        usable = [
            (name, tuple(joined for joined in alternatives if all(path[0] in keys for path in joined)))
            for name, alternatives in self.sources
        ]
        return (
            tuple((name, alternatives) for name, alternatives in usable if alternatives) == other.sources
            and (self.title, self.is_ambiguous) == (other.title, other.is_ambiguous)
            and (self.user_is_enough == other.user_is_enough or "user" not in other.fields)
        )


Chooser = Callable[[Names], Mapping]


def choose_mapping(names: Names, settings: Settings, known: Format | None = None) -> Mapping:
    form = known or (FORMATS[settings.format] if settings.format else _recognise(names))
    sources = {name: names.resolve(source) for name, source in settings.columns.items()}
    absent = [name for name, source in settings.columns.items() if source and not sources[name]]
    if not names.is_table and {"session", "time"} <= set(names.all) <= set(FIELDS):
        # As from `produce`, which has applied the same settings to its files already.
        form, sources, absent = formats.OWN, {name: sources[name] for name in sources.keys() - absent}, []
    for alternatives in sources.values():
        names.take(alternatives)
    for name, source in form.sources.items():
        if name not in sources and (alternatives := names.resolve(source)):
            sources[name] = alternatives
    ambiguity = _find_usual(names, form, sources)
    if names.is_table and "session" not in sources and sources.get("order"):
        sources["session"], form = sources["order"], formats.ORDER_LINES
    found = {name: sources[name] for name in formats.MAPPED_FIELDS if sources.get(name)}
    for alternatives in found.values():
        names.take(alternatives)
    doubt = ambiguity or _missing(names, form, sources, [f"{name}={settings.columns[name]}" for name in absent])
    is_own = form is formats.OWN or (not names.is_table and names.has("user time"))
    return Mapping(tuple(found.items()), form.title, form, bool(ambiguity), "user" in found and not is_own, doubt)


def message_chooser(settings: Settings) -> Chooser:
    """It remembers its answers, since most messages are like the one before."""

    def choose(names: Names) -> Mapping:
        if sum(map(len, names.all)) > _LONGEST_REMEMBERED:
            return choose_mapping(names, settings)
        return _remembered(tuple(names.all), tuple(settings.columns.items()), settings.format)

    return choose


@lru_cache(1024)
def _remembered(keys: tuple[str, ...], columns: tuple[tuple[str, str], ...], form: str | None) -> Mapping:
    return choose_mapping(Names(keys, is_table=False), Settings(columns=dict(columns), format=form))


def single(name: str) -> Alternatives:
    return (((name,),),)


def _recognise(names: Names) -> Format:
    if names.has("session time"):
        return formats.OWN
    for form in FORMATS.values():
        # Any further column, and the rows need not be buys.
        is_whole = names.is_table and len(names.all) - len(names.unnamed) == len(form.headerless)
        if any(map(names.has, form.recognised_by)) and (is_whole or not form.holds_buys):
            return form
    return formats.USUAL


def _find_usual(names: Names, form: Format, sources: dict[str, Alternatives]) -> str | None:
    """Fill in the fields that have no source yet. Returns what is ambiguous, if anything is."""
    found = {name: names.usual(ranks) for name, ranks in USUAL_NAMES.items() if name not in sources}
    if not (found.get("order") or sources.get("order")):
        found.pop("status", None)
    if form is formats.OWN and not names.is_table:
        found.pop("order", None)
    if form is not formats.OWN and found.get("type") and (exact := names.usual(formats.MORE_EXACT_TYPES)):
        general, found["type"] = [name for name in found["type"] if plain(name) == "type"], exact
    else:
        general = []
    for name in _COUNTED_BY:
        if len(found.get(name, ())) > 1:
            return (
                f"has several columns that could be the {name}: {listed(found[name])}. "
                f"Say which, as in {_option(name, found[name][0])}."
            )
    usual = {name: columns[0] for name, columns in found.items() if columns}
    if plain(usual.get("session", "")) == "sid" and (uid := names.usual("uid")):
        return _uid_beside_sid(uid[0], usual["session"], has_item="item" in usual or "item" in sources)
    session, visitor = usual.pop("session", None), usual.pop("visitor", None)
    if "session" not in sources and (session or visitor):
        sources["session"] = _session_key(session, visitor)
    sources |= {name: single(column) for name, column in usual.items()}
    if general:
        sources["type"] += single(general[0])
    if plain(clock := usual.get("time", "")).endswith(("time", "timestamp")) and (
        dates := names.usual(formats.USUAL_DATES)
    ):
        sources["time"] = (((dates[0],), (clock,)), ((clock,),))
    if "item" in found and (lists := names.usual(formats.USUAL_LISTS)):
        for name in formats.IN_USUAL_LISTS.keys() & found.keys():
            in_list = names.resolve("|".join(f"{plain(lists[0])}[]{key}" for key in formats.IN_USUAL_LISTS[name]))
            own = sources.get(name, ())
            # A click's `item` wins over a list beside it, and a product's price over its order's.
            sources[name] = own + in_list if name == "item" else in_list + own
    return None


def _session_key(session: str | None, visitor: str | None) -> Alternatives:
    """Trackers number sessions by their start time, so that two visitors can have the same number."""
    if session and plain(session) == "session":
        return single(session)
    alone = tuple(((name,),) for name in (session, visitor) if name)
    return (((visitor,), (session,)), *alone) if session and visitor else alone


def _uid_beside_sid(uid: str, sid: str, *, has_item: bool) -> str:
    as_item = "" if has_item else f" {_option('item', sid)}"
    return (
        f"has `{uid}` beside `{sid}`, and either could be the session. If `{uid}` is, pass "
        f"{_option('session', uid)}{as_item}; if `{sid}` is, pass {_option('session', sid)}."
    )


def _missing(names: Names, form: Format, sources: dict[str, Alternatives], absent: Sequence[str]) -> str | None:
    if absent:
        return f"has no column for --column {absent[0]}. It has {listed(names.all)}."
    unused = [name for name in names.all if name not in names.taken and name not in names.unnamed]
    lacks = {
        "time": not sources.get("time"),
        "session": not any(sources.get(name) for name in ("session", "user", "order")),
        "item": "item" not in {*sources, *form.sources} and bool(unused),
    }
    if not (missing := [name for name, is_missing in lacks.items() if is_missing]):
        return None
    options = " ".join(_option(name, unused[0] if len(unused) == len(missing) == 1 else "NAME") for name in missing)
    others = f" Its other columns are {listed(unused)}." if unused else ""
    or_none = ", or --column item= if there is none" if missing == ["item"] else ""
    return f"has no column that is known as the {' or the '.join(missing)}.{others} Pass {options}{or_none}."


def _option(name: str, column: str) -> str:
    return f"--column {name}={as_typed(column)}"
