"""The named formats, and the names that columns usually have. Names match in any letter case and punctuation."""

from collections.abc import Mapping
from typing import NamedTuple

# Beside one of these, `type` tends to say only `page` or `track`.
MORE_EXACT_TYPES = "event event_type event_name | action action_type behavior behaviour behavior_type"
# An earlier name wins over those after a bar. Two names between the same bars are ambiguous.
USUAL_NAMES = {
    "session": "session | session_id user_session ga_session_id session_key | visit_id visit | sid",
    "visitor": "visitor_id | visitor | anonymous_id | user_pseudo_id | client_id | cookie_id | device_id | distinct_id",
    "user": "user | user_id | customer_id | customer | uid",
    "time": "time | timestamp time_stamp event_time event_timestamp datetime | ts occurred_at event_datetime"
    " | invoice_date order_time ordered_at | created_at | event_date order_date date | ce_time",
    "type": f"type | {MORE_EXACT_TYPES} | ce_type",
    "item": "item | item_id product_id | sku product_sku stock_code product_code article_id aid | product article",
    "category": "category | category_id | item_category | product_category | category_code",
    "price": "price | unit_price | item_price | product_price",
    "quantity": "quantity | qty | item_quantity | product_quantity",
    "order": "order_id | order_number | order_no | invoice_no | invoice | invoice_id | transaction_id",
    "status": "order_status | financial_status | status",
}
USUAL_DATES = "date | event_date | order_date | day"
USUAL_LISTS = "items products line_items order_lines lines"
IN_USUAL_LISTS = {
    "item": (".item", ".item_id", ".itemId", ".product_id", ".productId", ".sku", ".id", ""),
    "category": (".category",),
    "price": (".price", ".unit_price", ".unitPrice"),
    "quantity": (".quantity", ".qty"),
}
# What R, pandas, spreadsheets and trackers write for a missing value. Taken for an id, it would merge strangers.
_PLACEHOLDERS = ("NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "null", "None", "undefined", "(not set)")
NO_VALUES = {"session": _PLACEHOLDERS, "user": _PLACEHOLDERS, "order": (*_PLACEHOLDERS, "0", "-")}
# `order` makes an event without a type a buy, `status` can cancel it, and `offset` is in milliseconds.
MAPPED_FIELDS = (
    "session",
    "user",
    "time",
    "type",
    "item",
    "category",
    "price",
    "quantity",
    "order",
    "status",
    "offset",
)


class Format(NamedTuple):
    title: str
    recognised_by: tuple[str, ...]  # sets of names, of which a record must have one in full
    sources: Mapping[str, str] = {}  # as for --column; other fields go by their usual names
    headerless: tuple[str, ...] = ()  # the columns of a file without a header
    holds_buys: bool = False
    no_value: str | None = None
    renamed_types: Mapping[str, str] = {}
    is_utc: bool = False
    no_values: Mapping[str, tuple[str, ...]] = NO_VALUES  # by field


_SNOWPLOW = "iglu:com.snowplowanalytics.snowplow"
_SNOWPLOW_JSON = "com_snowplowanalytics_snowplow"


def _snowplow_product(in_entity: str, in_transaction: str, in_cart: str) -> str:
    """In the ecommerce plugin's entities or in the older events, as the TSV has them or as the analytics SDKs do."""
    return (
        f"contexts.data[schema={_SNOWPLOW}.ecommerce/product/*][].data.{in_entity}"
        f"|contexts_{_SNOWPLOW_JSON}_ecommerce_product_1[].{in_entity}|{in_transaction}"
        f"|unstruct_event.data[schema={_SNOWPLOW}/add_to_cart/*].data.{in_cart}"
        f"|unstruct_event_{_SNOWPLOW_JSON}_add_to_cart_1.{in_cart}"
    )


def _segment_product(*keys: str) -> str:
    return "|".join(place + key for place in ("properties.products[].", "properties.") for key in keys)


FORMATS = {
    "yoochoose": Format("YOOCHOOSE clicks", (), headerless=("session", "time", "item", "category"), no_values={}),
    "yoochoose-buys": Format(
        "YOOCHOOSE buys",
        ("session_id timestamp item_id price quantity",),
        headerless=("session", "time", "item", "price", "quantity"),
        holds_buys=True,
    ),
    "taobao": Format(
        "Taobao", (), {"session": "user", "user": "user"}, headerless=("user", "item", "category", "type", "time")
    ),
    "retailrocket": Format("RetailRocket", ("timestamp visitorid event itemid transactionid",)),
    "diginetica": Format(
        "Diginetica",
        ("sessionId itemId timeframe eventdate",),
        {"time": "eventdate", "offset": "timeframe"},
        no_value="NA",
    ),
    "otto": Format(
        "OTTO",
        ("session events",),
        {"time": "events[].ts", "type": "events[].type", "item": "events[].aid"},
    ),
    "rees46": Format("REES46", ("event_type product_id category_code user_session",), {"category": "category_code"}),
    "ga4": Format(
        "GA4 export",
        ("event_name event_params",),
        {
            "session": "user_pseudo_id+event_params[key=ga_session_id].value.int_value|user_pseudo_id",
            "time": "event_timestamp",
            "type": "event_name",
            "item": "items[].item_id|items[].item_name",
            "category": "items[].item_category",
            "price": "items[].price",
            "quantity": "items[].quantity",
        },
        no_value="(not set)",
        renamed_types={"click": "outbound_click"},
    ),
    "segment": Format(
        "Segment or RudderStack",
        tuple(f"{who} {mark}" for who in ("anonymousId", "userId") for mark in ("properties", "messageId", "context")),
        {
            # Not context.sessionId: a server's order never has one, and would miss the visit that led to it.
            "session": "anonymousId",
            "time": "timestamp|originalTimestamp|receivedAt",
            "type": "event|type",
            "item": _segment_product("product_id", "productId", "sku") + "|properties.products[].id|product_id|item",
            **{field: _segment_product(field) for field in ("category", "price", "quantity")},
        },
    ),
    "snowplow": Format(
        "Snowplow enriched events",
        ("collector_tstamp",),
        {
            "session": "domain_sessionid|domain_userid",
            "time": "derived_tstamp|collector_tstamp",
            "type": f"unstruct_event.data[schema={_SNOWPLOW}.ecommerce/snowplow_ecommerce_action/*].data.type"
            f"|unstruct_event_{_SNOWPLOW_JSON}_ecommerce_snowplow_ecommerce_action_1.type|event_name|event",
            "item": _snowplow_product("id", "ti_sku", "sku"),
            "category": _snowplow_product("category", "ti_category", "category"),
            "price": _snowplow_product("price", "ti_price", "unitPrice"),
            "quantity": _snowplow_product("quantity", "ti_quantity", "quantity"),
        },
        is_utc=True,
    ),
}
OWN = Format("Clickwake's own", (), no_values={"order": NO_VALUES["order"]})
USUAL = Format("columns by their usual names", ())
ORDER_LINES = Format("order lines", ())

# A CloudEvent's own time and type count only if its data has none.
ENVELOPE_MARK = "specversion"
ENVELOPE_NAMES = {"id": "ce_id", "time": "ce_time", "type": "ce_type"}

# An enriched event is a line of this many tab-separated fields. Those that can matter here, counted from 1:
SNOWPLOW_WIDTH = 131
SNOWPLOW_PLACES = {
    **{"collector_tstamp": 4, "event": 6, "user_id": 13, "domain_userid": 16, "network_userid": 18},
    **{"page_urlpath": 36, "contexts": 53, "se_action": 55, "se_label": 56, "se_property": 57, "unstruct_event": 59},
    **{"ti_sku": 69, "ti_category": 71, "ti_price": 72, "ti_quantity": 73},
    **{"domain_sessionid": 124, "derived_tstamp": 125, "event_name": 127},
}
