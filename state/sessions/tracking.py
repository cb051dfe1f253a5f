"""What each event does to its session."""

from models.kernels import Record, kernel, subkernel
from models.purchase_features import ITEM_FEATURES, PRICE
from state.columns import BUY, CLICK, DAY_US
from state.pool import NONE, take
from state.sessions.entries import absorb_entry, find_entry
from state.sessions.features import describe, keep_for_training
from state.sessions.layout import DAYS_OF_A_SESSION, TRAIL_CLICKS, Arrivals, Known, Progress, Sessions
from state.sessions.lifecycle import name_user, session_at

_ITEM_WIDTH = len(ITEM_FEATURES)


@kernel
def track(table: Sessions, events: Arrivals, known: Known, progress: Progress) -> None:
    for event in range(len(events.time)):
        time, event_type = events.time[event], events.type[event]
        table.tally[0].events += 1
        session = session_at(table, events.session[event], time, events.local_time[event] // DAY_US)
        session.touched, session.unsaved = table.tally[0].events, True
        session.arrived = max(session.arrived, events.arrived[event])
        name_user(table, session, events.user[event], time)
        previous_item = session.last_item
        if event_type == CLICK:
            _note_click(table, session, events.item[event], time)
        if events.item[event] != NONE:
            absorb_entry(table, session, event_type, _entry_for(table, events, event), 0)
        if len(progress.clicks):
            progress.clicks[event], progress.user[event] = session.clicks, session.user
            progress.purchased_before[event] = session.purchased
            describe(table, session, events, event, previous_item, known, progress.features[event])
            if event_type != BUY and not session.purchased:
                keep_for_training(session, table.feature_rows[session.slot], time, progress.features[event])
        session.purchased |= event_type == BUY


@subkernel
def _note_click(table: Sessions, session: Record, item: int, time: int) -> None:
    """The time between two clicks was spent on the first one's item."""
    session.clicks += 1
    if time >= session.last_click_time:
        previous = find_entry(table, session, CLICK, session.last_item)
        if previous != NONE:
            table.entries.records[previous].dwell += time - session.last_click_time
        session.last_item, session.last_click_time = item, time
    if item != NONE:
        if session.trail_length == TRAIL_CLICKS:
            session.trail_length -= 1
            for place in range(session.trail_length):
                session.trail[place] = session.trail[place + 1]
        session.trail[session.trail_length] = item
        session.trail_length += 1


@subkernel
def _entry_for(table: Sessions, events: Arrivals, event: int) -> int:
    index = take(table.entries)
    entry = table.entries.records[index]
    entry.item, entry.first_time, entry.category = events.item[event], events.time[event], events.category[event]
    entry.clicks, entry.dwell = 1, 0
    for feature in range(_ITEM_WIDTH):
        entry.features[feature] = 0
    entry.features[PRICE] = events.price[event]
    for place in range(DAYS_OF_A_SESSION):
        entry.days[place] = NONE
    if events.type[event] == CLICK:
        entry.days[0] = events.local_time[event] // DAY_US
    return index
