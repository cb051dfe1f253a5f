import json
import re
from collections import Counter
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from state.columns import BUY, CLICK
from streams.events import columnar, own_format
from streams.events.messages import decode_messages, encode_events
from streams.events.schema import FIELDS, REASONS
from streams.settings import Settings
from tests.driving import DEFAULTS, NOON, Engine, events_of, rows_of, table_of_events
from tests.reference import TYPES, Event
from tests.test_formats import MESSAGES, encoded

REGISTRY_PREFIX = b"\0\0\0\0\7"


def message(**fields):
    return json.dumps({"session": "s", "time": NOON, "item": "a"} | fields).encode()


def decode(values, default_type=CLICK, settings=DEFAULTS):
    return decode_messages(values, range(10, 10 + len(values)), default_type, settings)


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b"{", "bad_json"),
        (b"\xff\xfe", "bad_json"),
        (b"[]", "bad_json"),
        (b"", "bad_json"),
        (None, "bad_json"),
        (b"null", "bad_json"),
        (b'{"session": "\xff", "time": 1396353600}', "bad_json"),
        pytest.param(b'{"item":' + b"[" * 100_000, "too_deep", id="deep"),
        (message(time=float("nan")), "bad_json"),
        (message(session="\ud800"), "bad_json"),
        (message(time="NaN"), "bad_time"),
        (message(time=None), "bad_time"),
        (message(time=True), "bad_time"),
        (message(time=10**30), "bad_time"),
        (message(session=""), "no_session"),
        (message(session=None, user="a click needs more than a user"), "no_session"),
        (message(time=15), "early_time"),
        (message(item="2.10381E+18"), "rounded_id"),
        (message(event="view", event_type="buy"), "ambiguous"),
        (message(item=["a"]), "bad_field"),
        pytest.param(message(item="x" * 513), "too_long", id="long"),
        (REGISTRY_PREFIX + b"\x02s\x80\x01", "avro"),
    ],
)
def test_a_bad_message_between_good_ones_is_rejected_with_its_position_and_reason(value, reason):
    events, problems, _ = decode([message(), value, message(item="b")])
    assert events_of(events) == [Event("s", NOON, "a"), Event("s", NOON, "b")]
    assert problems.to_pylist() == [{"position": 11, "reason": reason}]


def test_json_behind_the_schema_registry_prefix_is_read():
    assert events_of(decode([REGISTRY_PREFIX + message()] * 2).events) == [Event("s", NOON, "a")] * 2


@pytest.mark.parametrize("spelling", ["42", '"042"', "9007199254740993", "123456789012345678901234567890", "1.10"])
def test_an_id_is_the_text_that_was_sent(spelling):
    value = f'{{"session": {spelling}, "time": {NOON}, "item": {spelling}}}'.encode()
    text = spelling.strip('"')
    assert events_of(decode([value, message()]).events)[0] == Event(text, NOON, text)


def test_a_type_is_an_alias_a_setting_the_topics_default_or_skipped_by_name():
    names = ["pv", "Add-To-Cart", "ORDER", "Wish list", None, "scroll", "scroll", "page"]
    rules = Settings(types={"wish_list": "cart", "page": "skip"})
    events, problems, skipped = decode([message(type=name) for name in names], BUY, rules)
    assert [event.type for event in events_of(events)] == ["click", "cart", "buy", "cart", "buy"]
    assert (len(problems), skipped) == (0, {"scroll": 2, "page": 1})


def test_a_time_may_be_a_number_or_text():
    seconds = NOON // 1_000_000
    spellings = [seconds, float(seconds), seconds * 1000, NOON, str(seconds), "2014-04-01T14:00:00+02:00"]
    assert decode([message(time=time) for time in spellings]).events["time"].to_pylist() == [NOON] * 6


def test_a_batch_may_be_empty():
    assert tuple(map(len, decode([]))) == (0, 0, 0)


texts = st.text(min_size=1, max_size=8)
optional = st.none() | texts
any_event = st.builds(
    Event, texts, st.integers(NOON // 2, 2 * NOON), optional, st.sampled_from(TYPES), optional, optional
)


@given(st.lists(any_event, max_size=5))
def test_encoded_events_decode_to_themselves(events):
    assert events_of(decode(encode_events(table_of_events(events)), BUY).events) == events


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.datetimes().map(str),
    st.lists,
    max_leaves=2,
)
odd_messages = st.dictionaries(st.sampled_from(FIELDS), json_values, max_size=3).map(lambda fields: message(**fields))
any_value = st.none() | st.binary() | odd_messages | odd_messages.map(REGISTRY_PREFIX.__add__)


@settings(max_examples=200)
@given(st.lists(any_value, max_size=6), st.sampled_from(["UTC", "America/Sao_Paulo", "Pacific/Kiritimati"]))
def test_any_bytes_are_accepted_rejected_or_skipped_and_never_raise(values, timezone):
    rules = Settings(timezone=timezone)
    events, problems, skipped = decode(values, CLICK, rules)
    assert len(events) + len(problems) + skipped.total() == len(values)
    assert set(problems["reason"].to_pylist()) <= REASONS.keys()
    engine = Engine(rules, live=True).feed(events).restart().finish()
    assert sum(output.accepted for output in engine.outputs) + len(engine.rejected()) == len(events)


def test_a_worker_reads_what_produce_sends_when_both_have_the_settings_for_the_files():
    rules = Settings(columns={"session": "uid", "item": "3"}, format="taobao")
    assert events_of(decode([message(user="u")], settings=rules).events) == [Event("s", NOON, "a", user="u")]


def test_an_order_is_rejected_whole_if_one_of_its_products_is_bad():
    order = json.dumps({"session": "s", "time": NOON, "items": [{"sku": "a"}, {"name": "no id"}]}).encode()
    events, problems, _ = decode([order, message()])
    assert (events["position"].to_pylist(), problems.to_pylist()) == ([11], [{"position": 10, "reason": "bad_field"}])


SPECIMENS = [value for records, _, _ in MESSAGES.values() for value in encoded(records)] + [message(price=1.5)]
DAMAGE = [b"", b"{", b"}", b"[", b'"', b"\t", b"\n", b"\xff", b"\\udc80", b"}{", b"} {", b"null", b"NaN", b"1.10"]
VALUE = re.compile(rb'(?<=: )("[^"]*"|\d+|\{[^{}]*\}|\[[^][]*\])')


@st.composite
def damaged(draw, value):
    """With bytes put in at some place, or one of its values replaced by another."""
    if (spans := [found.span() for found in VALUE.finditer(value)]) and draw(st.booleans()):
        (start, end), other = draw(st.sampled_from(spans)), json.dumps(draw(json_values)).encode()
        return value[:start] + draw(st.sampled_from([other, b"null", b"1.10", b"{}", b'"{"'])) + value[end:]
    start = draw(st.integers(0, len(value)))
    return value[:start] + draw(st.sampled_from(DAMAGE)) + value[start + draw(st.integers(0, 2)) :]


@settings(max_examples=150)
@given(st.sampled_from(SPECIMENS).flatmap(lambda value: st.tuples(st.just(value), damaged(value), damaged(value))))
def test_a_damaged_message_of_any_format_is_accounted_for_and_reads_the_same_in_any_batch(values):
    alone = [decode_messages([value], [position], CLICK, DEFAULTS) for position, value in enumerate(values)]
    for events, problems, skipped in alone:
        assert bool(len(events) or skipped) != (len(problems) == 1)
    with patch.object(columnar, "_FEWEST_VALUES", 1), patch.object(own_format, "_MOST_MESSAGES", 0):
        together = decode_messages(values, range(3), CLICK, DEFAULTS)
    assert together.events.to_pylist() == rows_of(decoded.events for decoded in alone)
    assert together.problems.to_pylist() == rows_of(decoded.problems for decoded in alone)
    assert together.skipped == sum((decoded.skipped for decoded in alone), Counter())
