"""A session's distinct items, and the popularity that they stand for."""

from models.kernels import Record, subkernel
from state.columns import CLICK
from state.ids import Ids, sorts_before
from state.pool import NONE, give_back
from state.sessions.layout import DAYS_OF_A_SESSION, LONGEST_SESSION_US, Sessions


@subkernel
def is_countable(session: Record, event_type: int) -> bool:
    return bool(not session.overflowed[event_type] and session.end - session.start <= LONGEST_SESSION_US)


@subkernel
def comes_before(items: Ids, left: Record, right: Record) -> bool:
    if left.first_time != right.first_time:
        return bool(left.first_time < right.first_time)
    return sorts_before(items, left.item, right.item)


@subkernel
def find_entry(table: Sessions, session: Record, event_type: int, item: int) -> int:
    index = int(session.first_entry[event_type])
    while index != NONE and table.entries.records[index].item != item:
        index = table.entries.records[index].next
    return index


@subkernel
def absorb_entry(table: Sessions, session: Record, event_type: int, index: int, counted: int) -> None:
    """Give a session a loose entry: an event's, or one of a merged session, whose days are `counted` (1) already."""
    entry = table.entries.records[index]
    twin_index = find_entry(table, session, event_type, entry.item)
    holder = entry if twin_index == NONE else table.entries.records[twin_index]
    for place in range(DAYS_OF_A_SESSION):
        day, entry.days[place] = entry.days[place], NONE
        if day != NONE:
            counts_now = is_countable(session, CLICK) and _add_day(holder, day)
            _change_popularity(table, day, entry.item, counts_now - counted)
    if twin_index != NONE:
        holder.first_time = min(holder.first_time, entry.first_time)
        holder.clicks += entry.clicks
        holder.dwell += entry.dwell
        free_entry(table, index)
        return
    entry.next, session.first_entry[event_type] = session.first_entry[event_type], index
    session.entry_count[event_type] += 1
    if session.entry_count[event_type] > (table.rules.max_viewed if event_type == CLICK else table.rules.max_bought):
        if event_type == CLICK and is_countable(session, CLICK):
            take_back_popularity(table, session)
        session.overflowed[event_type] = True
        _drop_latest(table, session, event_type)


@subkernel
def take_back_popularity(table: Sessions, session: Record) -> None:
    index = session.first_entry[CLICK]
    while index != NONE:
        entry = table.entries.records[index]
        for place in range(DAYS_OF_A_SESSION):
            if entry.days[place] != NONE:
                _change_popularity(table, entry.days[place], entry.item, -1)
                entry.days[place] = NONE
        index = entry.next


@subkernel
def free_entry(table: Sessions, index: int) -> None:
    table.entries.records[index].item = NONE
    give_back(table.entries, index)


@subkernel
def _add_day(entry: Record, day: int) -> bool:
    for place in range(DAYS_OF_A_SESSION):
        if entry.days[place] == day:
            return False
        if entry.days[place] == NONE:
            entry.days[place] = day
            return True
    return False


@subkernel
def _change_popularity(table: Sessions, day: int, item: int, amount: int) -> None:
    if amount:
        change = table.popularity_changes[table.tally[0].popularity_changes]
        change[0], change[1], change[2] = day, item, amount
        table.tally[0].popularity_changes += 1


@subkernel
def _drop_latest(table: Sessions, session: Record, event_type: int) -> None:
    """Keeping the earliest items makes an oversized session's lists the same in any order of arrival."""
    entries = table.entries.records
    latest = previous = session.first_entry[event_type]
    before_latest = NONE
    while entries[previous].next != NONE:
        index = entries[previous].next
        if comes_before(table.items, entries[latest], entries[index]):
            latest, before_latest = index, previous
        previous = index
    if before_latest == NONE:
        session.first_entry[event_type] = entries[latest].next
    else:
        entries[before_latest].next = entries[latest].next
    session.entry_count[event_type] -= 1
    free_entry(table, latest)
