"""What each event does to its session, and the session's basic features after it."""

from models.kernels import Array, Record, kernel, subkernel
from models.purchase_features import BASIC, CLICKS, ITEMS, MAX_CLICKS, MAX_SPAN, TIME_SPAN
from state.columns import BUY, CLICK, DAY_US
from state.pool import NONE, take
from state.sessions.entries import absorb_entry, find_entry
from state.sessions.layout import DAYS_OF_A_SESSION, Arrivals, Progress, Sessions
from state.sessions.lifecycle import name_user, session_at

_BASIC_WIDTH = len(BASIC)


@kernel
def track(table: Sessions, events: Arrivals, is_popular: Array, progress: Progress) -> None:
    for event in range(len(events.time)):
        time, event_type = events.time[event], events.type[event]
        table.tally[0].events += 1
        session = session_at(table, events.session[event], time, events.local_time[event] // DAY_US)
        session.touched, session.unsaved = table.tally[0].events, True
        session.arrived = max(session.arrived, events.arrived[event])
        name_user(table, session, events.user[event], time)
        if event_type == CLICK:
            _note_click(table, session, events.item[event], time)
        if events.item[event] != NONE:
            absorb_entry(table, session, event_type, _entry_for(table, events, event), 0)
        if len(progress.clicks):
            _describe(table, session, is_popular, progress, event)
            if event_type != BUY and not session.purchased:
                _maybe_sample(table, session, is_popular, progress.basic[event], events.local_time[event])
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


@subkernel
def _entry_for(table: Sessions, events: Arrivals, event: int) -> int:
    index = take(table.entries)
    entry = table.entries.records[index]
    entry.item, entry.first_time, entry.category = events.item[event], events.time[event], events.category[event]
    entry.clicks, entry.dwell, entry.sampled = 1, 0, False
    for place in range(DAYS_OF_A_SESSION):
        entry.days[place] = NONE
    if events.type[event] == CLICK:
        entry.days[0] = events.local_time[event] // DAY_US
    return index


@subkernel
def _describe(table: Sessions, session: Record, is_popular: Array, progress: Progress, event: int) -> None:
    progress.clicks[event], progress.user[event] = session.clicks, session.user
    progress.purchased_before[event] = session.purchased
    basic, used = progress.basic[event], progress.offsets[event]
    basic[CLICKS], basic[ITEMS] = session.clicks, session.entry_count[CLICK]
    basic[TIME_SPAN] = (session.end - session.start) / 1e6
    index = session.first_entry[CLICK]
    while index != NONE:
        entry = table.entries.records[index]
        basic[MAX_CLICKS] = max(basic[MAX_CLICKS], entry.clicks)
        basic[MAX_SPAN] = max(basic[MAX_SPAN], entry.dwell / 1e6)
        if entry.category != NONE:
            basic[entry.category] += 1
        if is_popular[entry.item]:
            progress.popular[used] = entry.item
            used += 1
        index = entry.next
    progress.offsets[event + 1] = used


@subkernel
def _maybe_sample(table: Sessions, session: Record, is_popular: Array, basic: Array, local_time: int) -> None:
    """A reservoir of one. Its chance comes from the event's own time, so that a replay repeats it."""
    session.scored += 1
    if (((local_time * 0x1E3779B97F4A7C15) >> 32) & 0x7FFFFFFF) % session.scored:
        return
    session.sample_time = local_time
    for feature in range(_BASIC_WIDTH):
        session.sample[feature] = basic[feature]
    index = session.first_entry[CLICK]
    while index != NONE:
        entry = table.entries.records[index]
        entry.sampled = is_popular[entry.item]
        index = entry.next
