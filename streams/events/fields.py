"""From the text of fields to events. Files and messages both come through here."""

from collections import Counter

import polars as pl
import pyarrow as pa

from state.columns import TYPE_NAMES
from streams.events.schema import EVENTS, FIELDS, MAX_ID_BYTES, Decoded
from streams.events.times import parse_times
from streams.settings import Settings

_ALIASES = {
    "click": "click clicks view views pv page pageview page_view view_item product_view product_viewed detail download",
    "cart": "cart carts add_to_cart addtocart add_cart added_to_cart product_added basket add_to_basket",
    "buy": "buy buys purchase purchased order orders transaction order_completed bought",
}
_SKIP = -1
_TEXT_FIELDS = ("session", "user", "item", "category")


def type_codes(settings: Settings) -> dict[str, int]:
    meanings = {alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()}
    meanings |= {_plain(alias): name for alias, name in settings.types.items()}
    return {alias: TYPE_NAMES.index(name) for alias, name in meanings.items() if name != "skip"}


def to_events(fields: pl.DataFrame, default_type: int, settings: Settings, time_format: str | None = None) -> Decoded:
    """`fields` has a `position`, a `reason` for the rows known to be bad, and any of FIELDS as text or null."""
    given = [name for name in FIELDS if name in fields.columns]
    rows = fields.with_columns(pl.lit(None, pl.String).alias(name) for name in FIELDS if name not in given)
    rows = rows.with_columns(
        time=parse_times(rows["time"], settings.timezone, time_format),
        type_code=_types(rows["type"], default_type, settings),
    )
    is_skipped = pl.col("type_code") == _SKIP
    too_long = pl.any_horizontal(False, *(pl.col(n).str.len_bytes() > MAX_ID_BYTES for n in _TEXT_FIELDS if n in given))
    found = (
        pl.when(is_skipped)
        .then(None)
        .when(pl.col("session").is_null())
        .then(pl.lit("no_session"))
        .when(pl.col("time").is_null())
        .then(pl.lit("bad_time"))
        .when(too_long)
        .then(pl.lit("too_long"))
    )
    rows = rows.with_columns(reason=pl.coalesce("reason", found))
    problems = rows.select("position", "reason").drop_nulls()
    if problems.height:
        rows = rows.filter(pl.col("reason").is_null())
    skipped: Counter[str] = Counter()
    if rows["type_code"].min() == _SKIP:
        skipped.update(dict(rows.filter(is_skipped)["type"].str.slice(0, 100).value_counts().rows()))
        rows = rows.filter(~is_skipped)
    events = rows.with_columns(_numbers(rows["price"]), _numbers(rows["quantity"]), type="type_code").select(
        EVENTS.names
    )
    return Decoded(to_table(events).cast(EVENTS), to_table(problems), skipped)


def to_table(frame: pl.DataFrame) -> pa.Table:
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())


def _numbers(texts: pl.Series) -> pl.Series:
    """Nothing is counted from a price or a quantity, so an unreadable one is null, and no reason to lose the event."""
    numbers = texts.cast(pl.Float64, strict=False)
    if numbers.null_count() > texts.null_count():
        bare = pl.first().str.replace_all(r"[\s'\p{Sc}]", "")
        # 1,299 is left out: its comma could be either.
        plain = (
            pl.when(bare.str.contains(r",\d{3}\.\d+$"))
            .then(bare.str.replace_all(",", "", literal=True))
            .when(bare.str.contains(r"^-?[\d.]+,\d\d?$"))
            .then(bare.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True))
            .otherwise(bare)
        )
        numbers = texts.to_frame().select(plain.cast(pl.Float64, strict=False)).to_series()
    return numbers.set(~numbers.is_finite(), None)


def _types(names: pl.Series, default_type: int, settings: Settings) -> pl.Expr:
    if names.null_count() == len(names):
        return pl.lit(default_type, pl.Int8)
    codes = type_codes(settings)
    seen = {name: codes.get(_plain(name), _SKIP) for name in names.drop_nulls().unique()}
    return pl.col("type").replace_strict(seen, default=default_type, return_dtype=pl.Int8)


def _plain(name: str) -> str:
    return name.strip().lower().replace(" ", "_").replace("-", "_")
