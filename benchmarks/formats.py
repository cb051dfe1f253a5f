"""The same simulated events in each format."""

import json
import time
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.process import CLICKWAKE, BenchmarkError, measure
from benchmarks.report import markdown, progress
from benchmarks.workspace import scratch, simulated_log
from streams.events.formats import SNOWPLOW_PLACES, SNOWPLOW_WIDTH
from streams.logs.reader import LogFile, read_log
from streams.settings import Settings

Row = dict[str, Any]
_RUNS = 5
_ECOMMERCE = "iglu:com.snowplowanalytics.snowplow.ecommerce"
_BROWSER = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0.0.0 Safari/537.36"


def _named(row: Row, click: str, cart: str, buy: str) -> str:
    return {"click": click, "cart": cart, "buy": buy}[row["type"]]


def _own(row: Row) -> Row:
    return {name: row[name] for name in ("session", "time", "type", "item")}


def _cloud_event(row: Row) -> Row:
    envelope = {"specversion": "1.0", "id": str(row["ms"]), "source": "/shop", "type": row["type"], "time": row["time"]}
    return envelope | {"data": {"session": row["session"], "item": row["item"]}}


def _segment(row: Row) -> Row:
    product = {"product_id": row["item"], "price": 12.5}
    return {
        **{"type": "track", "messageId": str(row["ms"]), "anonymousId": row["session"], "timestamp": row["time"]},
        "event": _named(row, "Product Viewed", "Product Added", "Order Completed"),
        "context": {"library": {"name": "analytics.js", "version": "2.11.1"}, "userAgent": _BROWSER},
        "properties": {"products": [product]} if row["type"] == "buy" else product,
    }


def _ga4(row: Row) -> Row:
    numbers = {"ga_session_number": 1, "ga_session_id": 1_396_321_341, "engagement_time_msec": 435}
    return {
        **{"event_timestamp": row["ms"] * 1000, "user_pseudo_id": row["session"]},
        "event_name": _named(row, "view_item", "add_to_cart", "purchase"),
        "event_params": [{"key": key, "value": {"int_value": number}} for key, number in numbers.items()],
        "items": [{"item_id": row["item"], "price": 12.5}],
    }


def _snowplow(row: Row) -> str:
    action = {"type": _named(row, "product_view", "add_to_cart", "transaction")}
    entity = {"schema": f"{_ECOMMERCE}/product/jsonschema/1-0-0", "data": {"id": row["item"], "price": 12.5}}
    event = {"schema": f"{_ECOMMERCE}/snowplow_ecommerce_action/jsonschema/1-0-2", "data": action}
    fields = {"domain_sessionid": row["session"], "derived_tstamp": row["plain"], "collector_tstamp": row["plain"]}
    fields |= {"contexts": json.dumps({"data": [entity]}), "unstruct_event": json.dumps({"data": event})}
    by_place = {SNOWPLOW_PLACES[name]: text for name, text in fields.items()}
    return "\t".join(by_place.get(place, "") for place in range(1, SNOWPLOW_WIDTH + 1))


def _otto(rows: list[Row]) -> Iterator[Row]:
    for session, own in groupby(sorted(rows, key=itemgetter("session")), itemgetter("session")):
        events = [
            {"aid": row["number"], "ts": row["ms"], "type": _named(row, "clicks", "carts", "orders")} for row in own
        ]
        yield {"session": session, "events": events}


def _writers(events: pl.DataFrame) -> dict[str, Callable[[Path], object]]:
    rows = events.to_dicts()

    def csv(header: bool = True, /, **columns: str | pl.Expr) -> Callable[[Path], object]:
        return lambda path: events.select(**columns).write_csv(path, include_header=header)

    def lines(records: Iterator[Row]) -> Callable[[Path], object]:
        return lambda path: path.write_text("\n".join(json.dumps(row, separators=(",", ":")) for row in records))

    own = {name: name for name in ("session", "time", "type", "item")}
    instant, taobao = pl.from_epoch("ms", "ms"), pl.col("type").replace("click", "pv")
    visitor = pl.col("session").rank("dense")
    return {
        "Plain CSV": csv(True, **own),
        "CSV, day first": csv(True, **own | {"time": instant.dt.to_string("%d.%m.%Y %H:%M:%S")}),
        "JSON Lines": lines(map(_own, rows)),
        "Parquet": events.select(*own).with_columns(time=events.select(instant).to_series()).write_parquet,
        "YOOCHOOSE": csv(False, session="session", time="time", item="item", category=pl.lit(0)),
        "RetailRocket": csv(
            timestamp="ms", visitorid="session", event="type", itemid="item", transactionid=pl.lit(None)
        ),
        "Diginetica": csv(
            sessionId="session", itemId="item", timeframe=pl.col("ms") % 86_400_000, eventdate=instant.dt.date()
        ),
        "Taobao": csv(False, user=visitor, item="number", category=pl.lit(1), type=taobao, time=pl.col("ms") // 1000),
        "REES46": csv(
            **{
                "event_time": instant.dt.to_string("%F %T UTC"),
                "event_type": pl.col("type"),
                "product_id": pl.col("item"),
            },
            **{"category_code": pl.lit("apparel.shoes"), "price": pl.lit(12.5), "user_session": pl.col("session")},
        ),
        "Order lines": csv(InvoiceNo="session", StockCode="item", Quantity=pl.lit(1), InvoiceDate="plain"),
        "OTTO": lines(_otto(rows)),
        "GA4, JSON Lines": lines(map(_ga4, rows)),
        "GA4, Parquet": lambda path: pq.write_table(pa.Table.from_pylist(list(map(_ga4, rows))), path),
        "Segment": lines(map(_segment, rows)),
        "Snowplow": lambda path: path.write_text("\n".join(map(_snowplow, rows))),
        "CloudEvents": lines(map(_cloud_event, rows)),
    }


def _reading_seconds(path: Path, count: int) -> float:
    started = time.process_time()
    if len(read_log(LogFile(path), Settings()).events) != count:
        raise BenchmarkError(f"{path} did not give its {count:,} events")
    return time.process_time() - started


def measure_formats(count: int) -> str:
    """CPU time against the plain CSV's. A format with more bytes an event is allowed as much more time."""
    with simulated_log(count) as log:
        events = pl.read_csv(log, infer_schema=False).drop_nulls("item")
    instant = pl.col("time").str.to_datetime(time_zone="UTC")
    events = events.with_columns(
        ms=instant.dt.epoch("ms"), plain=instant.dt.to_string("%F %T%.3f"), number=pl.col("item").rank("dense")
    )
    figures = {}
    for name, write in _writers(events).items():
        progress(f"formats: {name}")
        with scratch() as folder:
            write(path := folder / "log")
            # Parquet is judged by what its columns hold, since decompressing them is part of the work.
            size = pq.read_table(path).nbytes if "Parquet" in name else path.stat().st_size
            reading = min(_reading_seconds(path, len(events)) for _ in range(_RUNS))
            figures[name] = size, reading, measure(folder, CLICKWAKE, "replay", path, "--counts-only").cpu_seconds
    plain_size, plain_reading, plain_replay = figures["Plain CSV"]
    table: list[tuple[str, ...]] = [
        ("Format", "Bytes an event", "Reading, ns an event", "Reading against CSV", "Replay against CSV"),
        ("---", "--:", "--:", "--:", "--:"),
    ]
    for name, (size, reading, replay) in figures.items():
        allowed = max(size / plain_size, 1)
        ratios = (f"{ratio / allowed:.2f}x" for ratio in (reading / plain_reading, replay / plain_replay))
        table.append((name, f"{size / len(events):.0f}", f"{reading / len(events) * 1e9:,.0f}", *ratios))
    return markdown(table)
