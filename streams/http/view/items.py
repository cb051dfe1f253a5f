"""Each item's lists and catalogue entry, and the next clicks."""

import heapq
from collections.abc import Iterable, Sequence
from operator import add

import msgspec

from streams.engine.catalogue import NO_ENTRY, Catalogue, Entry
from streams.engine.next_stage import NextFollower
from streams.http.view.records import Kind, Recommendations, Suggestion, Titled
from streams.http.view.trending import Trending

_SAFE_LINKS = ("http://", "https://", "/")
_ANSWERS_KEPT, _ITEMS_KEPT = 20_000, 100_000
_decode_record = msgspec.json.Decoder(Recommendations).decode


class Items:
    def __init__(self, trending: Trending) -> None:
        self._trending = trending
        self._records: dict[str, bytes] = {}  # by KIND:ITEM, and decoded only when asked for
        self.catalogue, self._next = Catalogue(), NextFollower()
        self._restocked = self.catalogue.watch()
        # Looking up titles and writing them out is most of a request's work, and few items get most requests.
        self._answers: dict[str, tuple[int, bytes]] = {}  # the latest for a record, with its n
        self._openings = _Openings(self.catalogue)

    def put_lists(self, keys: Sequence[str], records: Sequence[bytes | None]) -> None:
        for key, record in zip(keys, records, strict=True):
            self._answers.pop(key, None)
            if record is None:
                self._records.pop(key, None)
            else:
                self._records[key] = record

    def put_next(self, keys: Sequence[str], values: Sequence[bytes | None]) -> None:
        for key, value in zip(keys, values, strict=True):
            self._next.put(key, value)

    def note_catalogue_change(self) -> None:
        self._answers.clear()
        self._openings.clear()
        if stock := self._restocked.take():
            self._next.set_available(stock["item"].to_pylist(), stock["available"].to_pylist())

    def entry(self, item: str | None) -> Entry:
        return self.catalogue.entries.get(item or "", NO_ENTRY)

    def shown_entry(self, item: str) -> Entry:
        entry = self.entry(item)
        return msgspec.structs.replace(entry, url=_safe(entry.url), image=_safe(entry.image))

    def next_clicks(self, clicked: Sequence[str], n: int, *, unseen: bool) -> msgspec.Raw:
        """A list of NextItem, as JSON."""
        if not (ranked := self._next.rank(list(clicked), n, unseen)):
            return msgspec.Raw(b"[]")
        items, scores = zip(*ranked, strict=True)
        entries = map(add, map(self._openings.__getitem__, items), msgspec.json.encode(scores)[1:-1].split(b","))
        return msgspec.Raw(b"[%b}]" % b"},".join(entries))

    def recommendations_as_json(self, item: str, kind: Kind, n: int) -> msgspec.Raw:
        key = f"{kind}:{item}"
        kept_n, answer = self._answers.get(key, (0, b""))
        if kept_n != n:
            answer = msgspec.json.encode(self.recommendations(item, kind, n))
            if len(self._answers) >= _ANSWERS_KEPT:
                self._answers.clear()
            if key in self._records:
                self._answers[key] = n, answer
        return msgspec.Raw(answer)

    def recommendations(self, item: str, kind: Kind, n: int) -> Recommendations:
        stored = self._records.get(f"{kind}:{item}")
        record = _decode_record(stored) if stored else Recommendations(item=item, kind=kind)
        if not stored:
            popular = (entry.item for entry in self._trending.latest()[2].items)
            wanted = [other for other in popular if other != item and self.entry(other).available]
            record.suggestions = [Suggestion(item=other, source="trending") for other in wanted[:n]]
        del record.items[n:], record.suggestions[n:]
        self.add_titles([record, *record.items, *record.suggestions])
        return record

    def add_titles(self, listed: Sequence[Titled]) -> None:
        for titled in listed:
            _add_title(titled, self.catalogue)

    def search(self, text: str, count: int, popular: Iterable[str]) -> list[str]:
        """The items whose id or title has every word, those with lists first. It may be called on a thread."""
        listed = {key.partition(":")[2] for key in list(self._records)}
        words, found = text.casefold().split(), []
        for item in listed.union(list(self.catalogue.entries), popular):
            name = f"{self.entry(item).title or ''} {item}".casefold()
            if all(map(name.__contains__, words)):
                found.append((item != text.strip(), item not in listed, name, item))
        return [item for *_, item in heapq.nsmallest(count, found)]


class _Openings(dict[str, bytes]):
    """By item: its NextItem as JSON, up to the score."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    def __missing__(self, item: str) -> bytes:
        if len(self) >= _ITEMS_KEPT:
            self.clear()
        _add_title(titled := Titled(item=item), self._catalogue)
        return self.setdefault(item, msgspec.json.encode(titled)[:-1] + b',"score":')


def _add_title(titled: Titled, catalogue: Catalogue) -> None:
    if entry := catalogue.entries.get(titled.item):
        titled.title, titled.url, titled.image = entry.title, _safe(entry.url), _safe(entry.image)


def _safe(link: str | None) -> str | None:
    """A storefront may put it in a page as it is."""
    return link if link and link.lower().startswith(_SAFE_LINKS) else None
