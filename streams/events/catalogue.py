"""The columns of catalogue entries."""

import pyarrow as pa

from state.columns import TEXT

# A later row for an item replaces the earlier ones. One with nothing but its `item` takes the entry away.
CATALOGUE = pa.schema(
    {"item": TEXT, "title": TEXT, "url": TEXT, "image": TEXT, "category": TEXT, "available": pa.bool_()}
)
