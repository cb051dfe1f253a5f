"""The columns of catalogue entries, and entries as messages."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from state.columns import TEXT, numbers_of, one_chunk
from streams.events.columnar import BYTES
from streams.events.fields import is_rounded
from streams.events.mapping import Mapping, single
from streams.events.names import Names, listed, plain
from streams.events.numbers import parse_numbers
from streams.events.schema import MAX_ID_BYTES
from streams.events.unpacking import message_fields

# A later row for an item replaces the earlier ones. One with nothing but its `item` takes the entry away.
CATALOGUE = pa.schema(
    {"item": TEXT, "title": TEXT, "url": TEXT, "image": TEXT, "category": TEXT, "available": pa.bool_()}
)
ROW_NAME = "row name"  # a first column that the header leaves out, as R writes tables

_USUAL_NAMES = {
    "item": "item | item_id product_id | id | sku stock_code product_code article_id aid | row_name",
    "title": "title | name | product_name | item_name | product_title | description",
    "url": "url | link | product_url | permalink",
    "image": "image | image_link | image_url | image_src | thumbnail",
    "category": "category | product_type | category_name | category_code | category_id",
    "available": "available | is_available | in_stock | availability | stock_status | stock",
}
_AVAILABLE = "true t yes y on available instock limitedavailability onlineonly preorder presale backorder onbackorder"
_UNAVAILABLE = "false f no n off unavailable notavailable outofstock notinstock soldout discontinued instoreonly"
_AVAILABILITY = dict.fromkeys(_AVAILABLE.split(), True) | dict.fromkeys(_UNAVAILABLE.split(), False)
_LONGEST_TEXT = 2048


def choose_catalogue_mapping(names: Names) -> Mapping:
    found = {name: columns for name, ranks in _USUAL_NAMES.items() if (columns := names.usual(ranks))}
    ids, doubt = found.get("item", []), None
    if len(ids) > 1:
        doubt = f"has several columns that could be the item: {listed(ids)}. Call the right one `item`."
    elif not ids:
        doubt = f"has no column that is known as the item, among {listed(names.all)}. Call the right one `item`."
    sources = tuple((name, single(columns[0])) for name, columns in found.items())
    return Mapping(sources, "catalogue", is_ambiguous=len(ids) > 1, doubt=doubt)


def to_entries(fields: pa.Table) -> tuple[pa.Table, pa.Table]:
    """CATALOGUE rows, and the `position` and `reason` of the others."""
    given = {name: one_chunk(fields[name]) for name in fields.column_names}
    columns = dict.fromkeys(("reason", *CATALOGUE.names), pa.nulls(len(fields), TEXT)) | given
    items, available = columns["item"], _availability(columns["available"])
    faults = {
        "no_item": items.is_null(),
        "too_long": pc.greater(pc.binary_length(items), MAX_ID_BYTES),
        "rounded_id": is_rounded(items),
        "bad_availability": available.is_null(),
    }
    found = (pc.if_else(fault, pa.scalar(reason, TEXT), None) for reason, fault in faults.items())
    reasons = pc.coalesce(columns["reason"], *found)
    texts = [pc.utf8_slice_codeunits(columns[name], 0, _LONGEST_TEXT) for name in CATALOGUE.names[:-1]]
    problems = pa.table({"position": columns["position"], "reason": reasons}).drop_null()
    return pa.table([*texts, available], schema=CATALOGUE).filter(reasons.is_null()), problems


def decode_entries(keys: Sequence[bytes | None], values: Sequence[bytes | None]) -> tuple[pa.Table, pa.Table]:
    """Entries in the order of their messages. A problem's `position` is the index of its message."""
    fields = message_fields(pa.array(values, BYTES).fill_null(b"{}"), choose_catalogue_mapping)
    items = pa.array([key.decode(errors="replace") if key else None for key in keys], TEXT)
    if "item" in fields.column_names:
        items, fields = pc.coalesce(fields["item"], items), fields.drop_columns("item")
    entries, problems = to_entries(fields.rename_columns({"record": "position"}).append_column("item", items))
    is_removal = np.delete(np.array([value is None for value in values], np.bool_), numbers_of(problems["position"]))
    available = pc.if_else(is_removal, None, entries["available"])
    return entries.drop_columns("available").append_column("available", available), problems


def encode_entries(entries: pa.Table) -> list[bytes]:
    """Entries in the form that `decode_entries` reads. A removal is a null value, and has no form here."""
    from streams.events.messages import encode_records

    return encode_records(entries)


def _availability(texts: pa.Array) -> pa.Array:
    """True unless it says otherwise, in a word or as a stock level. Null for a word that could mean either."""
    seen = texts.dictionary_encode()
    # schema.org's words are addresses, such as https://schema.org/InStock.
    words = [_AVAILABILITY.get(plain(text.rpartition("/")[2])) for text in seen.dictionary.to_pylist()]
    # Either reading of 1,299 is above zero.
    levels = parse_numbers(pc.replace_substring(seen.dictionary, ",", ""))
    meanings = pc.coalesce(pc.greater(levels, 0), pa.array(words, pa.bool_()))
    return pc.if_else(texts.is_null(), True, meanings.take(seen.indices))
