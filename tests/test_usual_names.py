"""Columns whose usual names could mislead."""

import json
from pathlib import Path

import pytest

from state.columns import CLICK
from streams.events.messages import decode_messages
from streams.logs.reader import LogFile, read_log
from tests.driving import DEFAULTS, NOON, events_of
from tests.reference import Event

ISO = "2014-04-01T12:00:00Z"


def at(item, kind="click", session="s", user=None):
    return Event(session, NOON, item, kind, user)


TABLES = {
    "an event's name beside a general type": (
        f"anonymous_id,timestamp,type,event,sku\ns,{ISO},page,,\ns,{ISO},track,Order Completed,a\ns,{ISO},page,buy,b",
        [at(None), at("a", "buy"), at("b", "buy")],
    ),
    "the own type beside any other column": (f"session,time,type,event,item\ns,{ISO},buy,sale,a", [at("a", "buy")]),
    "placeholders are no orders": (
        f"session_id,timestamp,sku,order_id\ns,{ISO},a,NA\ns,{ISO},b,0\ns,{ISO},c,(not set)\ns,{ISO},d,7",
        [at("a"), at("b"), at("c"), at("d", "buy")],
    ),
    "placeholders are no sessions or users": (
        f"session_id,user_id,timestamp,sku\nundefined,u,{ISO},a\ns,NA,{ISO},b",
        [at("a", session="user:u", user="u"), at("b")],
    ),
    "any text is an id in the own format": (f"session,time,item\nNA,{ISO},None", [at("None", session="NA")]),
    "a list beside the item": (
        f'session,time,type,item,items\ns,{ISO},view,a,"[1,2]"\ns,{ISO},buy,,"[""b"",""c""]"',
        [at("a"), at("b", "buy"), at("c", "buy")],
    ),
    "a status on an order's first line": (
        f"session,time,item,order_id,status\ns,{ISO},a,1,refunded\ns,{ISO},b,1,\ns,{ISO},c,2,paid\ns,{ISO},d,2,",
        [at("c", "buy"), at("d", "buy")],
    ),
    "a date beside a timestamp": (
        f"sid,date,timestamp,sku\ns,2014-04-01,12:00:00,a\ns,2014-04-01,{ISO},b\ns,2014-04-01,12:00 PM,c",
        [at("a"), at("b"), at("c")],
    ),
    "two stray quotes": (f'session,time,item\ns,{ISO},"a\ns,{ISO},b\ns,{ISO},nail 5"', [at("b"), at('nail 5"')]),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table(name):
    text, events = TABLES[name]
    Path("log.csv").write_text(text)
    assert events_of(read_log(LogFile(Path("log.csv")), DEFAULTS).events) == events


@pytest.mark.parametrize("copies", [1, 400])
def test_messages_of_one_fixed_schema(copies):
    click = {"session": "s", "time": ISO, "type": "click", "item": "a", "items": ["x"], "order_id": 1, "status": None}
    order = click | {"type": "buy", "item": None, "items": ["b", "c"], "status": "paid"}
    messages = [json.dumps(one).encode() for one in (click, order, order | {"status": "cancelled"})] * copies
    events, problems, skipped = decode_messages(messages, range(len(messages)), CLICK, DEFAULTS)
    assert events_of(events) == [at("a"), at("b", "buy"), at("c", "buy")] * copies
    assert (len(problems), skipped) == (0, {"(cancellation)": copies})
