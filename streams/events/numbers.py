"""Prices and quantities as people write them."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc


def parse_numbers(texts: pa.Array) -> pa.Array:
    """Nothing is counted from a price or a quantity, so an unreadable one is null, and no reason to lose the event."""
    if texts.null_count == len(texts):
        return pa.nulls(len(texts), pa.float64())
    with suppress(pa.ArrowInvalid):
        return _finite(texts.cast(pa.float64()))
    bare = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKC"), r"[\s\p{Z}'\p{Sc}]", "")
    # 1,299 is left out: its comma could be either.
    with_point = pc.replace_substring(bare, ",", "")
    with_comma = pc.replace_substring(pc.replace_substring(bare, ".", ""), ",", ".")
    plain = pc.if_else(pc.match_substring_regex(bare, r"^-?[\d.]+,\d\d?$"), with_comma, bare)
    plain = pc.if_else(pc.match_substring_regex(bare, r",\d{3}\.\d+$"), with_point, plain)
    is_number = pc.match_substring_regex(plain, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?$")
    return _finite(pc.if_else(is_number, plain, None).cast(pa.float64()))


def _finite(numbers: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_finite(numbers), numbers, None)
