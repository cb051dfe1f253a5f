"""Each named format, written as its specification has it. The same reader serves files and messages."""

import base64
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from state.columns import CLICK
from streams.events.messages import decode_messages
from streams.logs.reader import LogFile, read_log
from streams.settings import Settings
from tests.driving import DEFAULTS, NOON, events_of
from tests.reference import Event

ISO, MS = "2014-04-01T12:00:00Z", NOON // 1000
SNOWPLOW = "iglu:com.snowplowanalytics.snowplow"


def ga4(name, visitor, *items):
    params = [
        {"key": "page_title", "value": {"string_value": "Mugs", "int_value": None}},
        {"key": "ga_session_id", "value": {"string_value": None, "int_value": 77}},
    ]
    listed = [{"item_id": item, "item_name": f"name of {item}", "item_category": "(not set)"} for item in items]
    when = {"event_date": "20140401", "event_timestamp": NOON}
    return when | {"event_name": name, "event_params": params, "user_pseudo_id": visitor, "items": listed}


def track(event, properties, **who):
    return {"type": "track", "event": event, "properties": properties, "timestamp": ISO, "messageId": "m"} | who


def snowplow(name, action=None, products=(), schema=".ecommerce/snowplow_ecommerce_action", sku=""):
    cells = [""] * 131
    cells[3], cells[15], cells[68] = "2014-04-01 12:00:09.000", "visitor", sku
    cells[123], cells[124], cells[126] = "s", "2014-04-01 12:00:00.000", name
    entities = [{"schema": f"{SNOWPLOW}/web_page/jsonschema/1-0-0", "data": {"id": "not an item"}}]
    entities += [{"schema": f"{SNOWPLOW}.ecommerce/product/jsonschema/1-0-0", "data": {"id": id_}} for id_ in products]
    cells[52] = json.dumps({"schema": f"{SNOWPLOW}/contexts/jsonschema/1-0-0", "data": entities})
    if action:
        cells[58] = json.dumps({"data": {"schema": f"{SNOWPLOW}{schema}/jsonschema/1-0-2", "data": action}})
    return "\t".join(cells)


def cloud_event(kind, **content):
    return {"specversion": "1.0", "id": "1", "source": "/shop", "type": kind, "time": ISO} | content


def at(session, item, kind="click", user=None):
    return Event(session, NOON, item, kind, user)


MESSAGES = {
    "usual names": (
        [{"Session ID": "s", "eventTime": ISO, "ACTION": "addToCart", "product_id": 42, "date": "2014-04-01"}],
        [at("s", "42", "cart")],
        {},
    ),
    "order with products": (
        [{"order_id": 1, "customer_id": "u", "created_at": ISO, "line_items": [{"sku": "a"}, {"sku": "b"}]}],
        [at("user:u", "a", "buy", "u"), at("user:u", "b", "buy", "u")],
        {},
    ),
    "OTTO": (
        [{"session": 1, "events": [{"aid": 5, "ts": MS, "type": "clicks"}, {"aid": 6, "ts": MS, "type": "orders"}]}],
        [at("1", "5"), at("1", "6", "buy")],
        {},
    ),
    "GA4": (
        [ga4("page_view", "v"), ga4("purchase", "w", "a", "b"), ga4("click", "v"), ga4("view_item_list", "v", *"ab")],
        [at("v:77", None), at("w:77", "a", "buy"), at("w:77", "b", "buy")],
        {"outbound_click": 1, "view_item_list": 1},
    ),
    "Segment": (
        [
            track("Product Viewed", {"product_id": "a", "sku": "x"}, anonymousId="v", userId=None),
            track("Order Completed", {"order_id": "o", "products": [{"product_id": "a"}, {"sku": "b"}]}, userId="u"),
            {"type": "identify", "anonymousId": "v", "userId": "u", "timestamp": ISO, "messageId": "m"},
        ],
        [at("v", "a"), at("user:u", "a", "buy", "u"), at("user:u", "b", "buy", "u")],
        {"identify": 1},
    ),
    "RudderStack": (
        [
            {"type": "page", "anonymousId": visitor, "context": {"sessionId": 77}, "originalTimestamp": ISO}
            for visitor in "vw"
        ],
        [at("v", None), at("w", None)],
        {},
    ),
    "Snowplow": (
        [
            snowplow("page_view"),
            snowplow("snowplow_ecommerce_action", {"type": "transaction"}, "ab"),
            snowplow("add_to_cart", {"sku": "c", "quantity": 1}, schema="/add_to_cart"),
            snowplow("transaction_item", sku="d"),
            snowplow("banner", {"type": "click"}, schema=".other/banner"),
        ],
        [at("s", None), at("s", "a", "buy"), at("s", "b", "buy"), at("s", "c", "cart"), at("s", "d", "buy")],
        {"banner": 1},
    ),
    "Snowplow as JSON": (
        [
            {
                **{"collector_tstamp": ISO, "domain_sessionid": "s", "event": "unstruct"},
                "unstruct_event_com_snowplowanalytics_snowplow_ecommerce_snowplow_ecommerce_action_1": {"type": "view"},
                "contexts_com_snowplowanalytics_snowplow_ecommerce_product_1": [{"id": "a"}],
            }
        ],
        [at("s", "a")],
        {},
    ),
    "CloudEvents": (
        [
            cloud_event("purchase", data={"session": "s", "item": "a"}),
            cloud_event("com.shop.event", data=track("Product Added", {"sku": "b"}, anonymousId="v")),
            cloud_event("view", data_base64=base64.b64encode(b'{"session": "s", "item": "c"}').decode()),
            cloud_event("com.shop.login", data={"session": "s"}),
        ],
        [at("s", "a", "buy"), at("v", "b", "cart"), at("s", "c")],
        {"com.shop.login": 1},
    ),
}
TABLES = {
    "RetailRocket": (f"timestamp,visitorid,event,itemid,transactionid\n{MS},7,transaction,a,99", [at("7", "a", "buy")]),
    "Diginetica": ("sessionId;userId;itemId;timeframe;eventdate\n7;NA;a;43200000;2014-04-01", [at("7", "a")]),
    "Diginetica's purchases": (
        "sessionId;userId;timeframe;eventdate;ordernumber;itemId\n7;u;43200000;2014-04-01;1;a",
        [at("7", "a", "buy", "u")],
    ),
    "REES46": (
        "event_time,event_type,product_id,category_id,category_code,brand,price,user_id,user_session\n"
        "2014-04-01 12:00:00 UTC,cart,a,2.10381E+18,,x,1.5,u,s",
        [at("s", "a", "cart", "u")],
    ),
    "Taobao": (f"1,2,3,pv,{MS // 1000}\n1,2,3,fav,{MS // 1000}", [at("1", "2", "click", "1")._replace(category="3")]),
    "YOOCHOOSE buys with a header": (
        f"Session ID,Timestamp,Item ID,Price,Quantity\n1,{ISO},a,0,0",
        [at("1", "a", "buy")],
    ),
    "order lines": (
        f"InvoiceNo,StockCode,Quantity,InvoiceDate,CustomerID\n5,a,6,{ISO},\nC6,a,-6,{ISO},u",
        [at("5", "a", "buy")],
    ),
    "orders with a status": (
        f"Order ID,Order date,SKU,Status\n1,{ISO},a,Cancelled\n2,{ISO},a,shipped",
        [at("2", "a", "buy")],
    ),
    "flattened GA4": (
        f"event_timestamp,event_name,user_pseudo_id,ga_session_id,item_id\n{NOON},view_item,v:1,77,a",
        [at("v%3A1:77", "a")],
    ),
    "date and time apart": ("Visitor,Date,Time,SKU\nv,2014-04-01,12:00:00,a", [at("v", "a")]),
    "only a user": (f"user_id,item_id,timestamp\nu,a,{MS}", [at("user:u", "a", "click", "u")]),
}


def encoded(records):
    return [(record if isinstance(record, str) else json.dumps(record)).encode() for record in records]


def read(name, settings=DEFAULTS):
    log = read_log(LogFile(Path(name)), settings)
    assert not len(log.rejected)
    return events_of(log.events), log.skipped


@pytest.mark.parametrize("copies", [1, 500], ids=["one by one", "as columns"])
@pytest.mark.parametrize("name", MESSAGES)
def test_a_format_reads_the_same_as_messages_and_as_lines(name, copies):
    records, events, skipped = MESSAGES[name]
    values, expected = encoded(records * copies), (events * copies, {key: n * copies for key, n in skipped.items()})
    decoded = decode_messages(values, range(len(values)), CLICK, DEFAULTS)
    assert (events_of(decoded.events), decoded.skipped) == expected
    Path("log").write_bytes(b"\n".join(values))
    assert read("log") == expected


@pytest.mark.parametrize("name", ["OTTO", "GA4", "RudderStack", "Snowplow as JSON"])
def test_nested_parquet_reads_as_its_json_does(name):
    records, events, skipped = MESSAGES[name]
    pq.write_table(pa.Table.from_pylist(records), "log")
    assert read("log") == (events, skipped)


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_recognised(name):
    Path("log").write_text(TABLES[name][0])
    assert read("log")[0] == TABLES[name][1]


def test_formats_may_be_mixed_in_one_batch():
    values = encoded(record for records, _, _ in MESSAGES.values() for record in records)
    decoded = decode_messages(values, range(len(values)), CLICK, DEFAULTS)
    assert events_of(decoded.events) == [event for _, events, _ in MESSAGES.values() for event in events]


def test_snowplows_times_are_utc_in_any_shop():
    Path("log").write_text(snowplow("page_view"))
    assert read("log", Settings(timezone="Asia/Tokyo"))[0] == [at("s", None)]


def test_a_binary_cloud_event_has_its_time_and_type_in_the_headers():
    headers = [("ce_specversion", b"1.0"), ("ce_type", b"purchase"), ("ce_time", ISO.encode()), ("trace", None)]
    decoded = decode_messages([b'{"session": "s", "item": "a"}'], [0], CLICK, DEFAULTS, [headers])
    assert events_of(decoded.events) == [at("s", "a", "buy")]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (f"a,s,{ISO}", {"session": "2", "time": "3", "item": "1"}),
        (f"what,who,when\na,s,{ISO}", {"session": "2", "time": "3", "item": "1"}),
        ("Wer;Tag;Uhr;Art.-Nr.\ns;2014-04-01;12:00;a", {"session": "wer", "time": "tag+uhr", "item": "Art.-Nr."}),
        (f'session,time,extra\ns,{ISO},"{{""p"": {{""id"": ""a""}}}}"', {"item": "extra.p.id"}),
        (
            json.dumps({"who": {"id": "s"}, "time": ISO, "rows": [{"n": "a"}]}),
            {"session": "who.id", "item": "x|rows[].n"},
        ),
    ],
)
def test_a_column_is_named_by_position_path_or_several_joined(text, columns):
    Path("log").write_text(text)
    assert read("log", Settings(columns=columns))[0] == [at("s", "a")]


def test_a_format_may_be_named_where_its_values_do_not_tell_it():
    Path("log").write_text(f"u,a,c,buy,{MS}")
    assert read("log", Settings(format="taobao"))[0] == [at("u", "a", "buy", "u")._replace(category="c")]


def test_parquets_own_types_give_the_ids_and_times_that_were_meant():
    columns = {"session": pa.array(["s"]).dictionary_encode(), "item": [12345678901.0], "user": [float("nan")]}
    for time in (pa.array([NOON], pa.timestamp("us", "Asia/Tokyo")), pa.array([NOON * 1000], pa.timestamp("ns"))):
        pq.write_table(pa.table(columns | {"time": time}), "log")
        assert read("log")[0] == [at("s", "12345678901")]
