"""The one function that describes a session, and the rows that the session keeps of it to be trained on."""

import math

from models import purchase_features as named
from models.item_statistics import describe_item
from models.kernels import Array, Record, subkernel
from state.columns import CART, CLICK
from state.pool import NONE
from state.sessions.entries import find_entry
from state.sessions.layout import Arrivals, Known, Sessions

_ITEM_WIDTH = len(named.ITEM_FEATURES)
# Someone who leaves a page open has not been reading it all the time.
_LONGEST_READING_S = 300.0


@subkernel
def describe(
    table: Sessions, session: Record, events: Arrivals, event: int, previous_item: int, known: Known, row: Array
) -> None:
    """Fill in FEATURES just after an event. `row` starts as zeros."""
    _describe_behaviour(session, table.feature_rows[session.slot].last, events, event, row)
    index = find_entry(table, session, CLICK, events.item[event])
    if index != NONE:
        entry = table.entries.records[index]
        describe_item(known.items[entry.item], known.shop[0], entry.features)
        if events.price[event] > 0:
            entry.features[named.PRICE] = events.price[event]
        if events.type[event] == CLICK and entry.clicks > 1:
            row[named.REPEATS if entry.item == previous_item else named.RETURNS] += 1
        row[named.ITEM_CLICKS], row[named.ITEM_SPAN] = entry.clicks, entry.dwell / 1e6
        for feature in range(_ITEM_WIDTH):
            row[named.OF_THIS_ITEM + feature] = entry.features[feature]
    _describe_items(table, session, known, row)


@subkernel
def keep_for_training(session: Record, kept: Record, time: int, row: Array) -> None:
    """The last row so far goes into a reservoir. The draw depends on the event alone, so a replay repeats it."""
    place = session.scored - 1
    if place >= named.EARLIER_ROWS:
        place = (((time * 0x1E3779B97F4A7C15) >> 32) & 0x7FFFFFFF) % session.scored
    if 0 <= place < named.EARLIER_ROWS:
        for feature in range(named.WIDTH):
            kept.earlier[place, feature] = kept.last[feature]
    session.scored += 1
    for feature in range(named.WIDTH):
        kept.last[feature] = row[feature]


@subkernel
def _describe_behaviour(session: Record, before: Array, events: Arrivals, event: int, row: Array) -> None:
    time, item = events.time[event], events.item[event]
    if session.scored:
        for carried in (named.CARTS, named.RETURNS, named.REPEATS, named.BLANK_CLICKS):
            row[carried] = before[carried]
        _describe_pauses(max(time - session.scored_time, 0) / 1e6, session.scored, before, row)
        row[named.CLICKS_SINCE_CART] = before[named.CLICKS_SINCE_CART] + (row[named.CARTS] > 0)
    session.scored_time = max(session.scored_time, time)
    if events.type[event] == CART:
        row[named.CARTS] += 1
        row[named.CLICKS_SINCE_CART] = 0
    elif item == NONE:
        row[named.BLANK_CLICKS] += 1
    row[named.CLICKS], row[named.ITEMS] = session.clicks, session.entry_count[CLICK]
    row[named.TIME_SPAN] = (session.end - session.start) / 1e6
    row[named.MEAN_PAUSE] = row[named.TIME_SPAN] / max(session.scored, 1)


@subkernel
def _describe_pauses(pause_s: float, pauses: int, before: Array, row: Array) -> None:
    row[named.PAUSE], row[named.PREVIOUS_PAUSE] = pause_s, before[named.PAUSE]
    row[named.TYPICAL_PAUSE] = (before[named.TYPICAL_PAUSE] * (pauses - 1) + math.log1p(pause_s)) / pauses
    row[named.BRIEF_PAUSES] = before[named.BRIEF_PAUSES] + (pause_s < 15)
    row[named.READING_PAUSES] = before[named.READING_PAUSES] + (60 <= pause_s <= 600)
    row[named.LONGEST_PAUSE] = max(before[named.LONGEST_PAUSE], pause_s)


@subkernel
def _describe_items(table: Sessions, session: Record, known: Known, row: Array) -> None:
    priced, reading_s = 0, 0.0
    index = session.first_entry[CLICK]
    while index != NONE:
        entry = table.entries.records[index]
        row[named.MAX_CLICKS] = max(row[named.MAX_CLICKS], entry.clicks)
        row[named.MAX_SPAN] = max(row[named.MAX_SPAN], entry.dwell / 1e6)
        if entry.category != NONE:
            row[entry.category] += 1
        row[named.POPULAR_ITEMS] += known.is_popular[entry.item]
        row[named.ITEMS_CLICKED_AGAIN] += entry.clicks > 1
        row[named.EXPECTED_BUYS] += entry.clicks * entry.features[named.BUY_RATE]
        seconds = min(entry.dwell / 1e6, _LONGEST_READING_S) + 1
        row[named.DWELT_BUY_RATE] += seconds * entry.features[named.BUY_RATE]
        reading_s += seconds
        priced += entry.features[named.PRICE] > 0
        for feature in range(_ITEM_WIDTH):
            row[named.MEAN_OF_ITEMS + feature] += entry.features[feature]
            row[named.MAX_OF_ITEMS + feature] = max(row[named.MAX_OF_ITEMS + feature], entry.features[feature])
        index = entry.next
    row[named.DWELT_BUY_RATE] /= max(reading_s, 1)
    for feature in range(_ITEM_WIDTH):
        row[named.MEAN_OF_ITEMS + feature] /= max(priced if feature == named.PRICE else session.entry_count[CLICK], 1)
