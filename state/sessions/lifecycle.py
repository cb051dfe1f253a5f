"""Opening, extending, merging and freeing sessions."""

from models.kernels import Array, Record, kernel, subkernel
from state.columns import BUY, CLICK
from state.ids import sorts_before
from state.pool import NONE, give_back, take
from state.sessions.entries import absorb_entry, comes_before, free_entry, is_countable, take_back_popularity
from state.sessions.layout import Sessions


@subkernel
def session_at(table: Sessions, id_code: int, time: int, day: int) -> Record:
    """The open session that an event belongs to, stretched to include it. An event can bridge two."""
    slots, gap = table.slots.records, table.rules.gap_us
    later, slot = NONE, table.first_of_id[id_code]
    while slot != NONE and time < slots[slot].start - gap:
        later, slot = slot, slots[slot].next_of_id
    if slot == NONE or time > slots[slot].end + gap:
        return slots[_open(table, id_code, later, time, day)]
    earlier = slots[slot].next_of_id
    if earlier != NONE and time <= slots[earlier].end + gap:
        _merge(table, slots[slot], earlier)
    _stretch(table, slots[slot], time, time, day)
    return slots[slot]


@subkernel
def name_user(table: Sessions, session: Record, user: int, time: int) -> None:
    """A session's user is the last one that its events name."""
    if user != NONE and (
        session.user == NONE
        or time > session.user_time
        or (time == session.user_time and sorts_before(table.users, session.user, user))
    ):
        session.user, session.user_time = user, time


@kernel
def list_entries(table: Sessions, slots: Array, event_type: int, found: Array) -> None:
    """The indexes of these sessions' entries, each session's in the order of their first events."""
    entries, used = table.entries.records, 0
    for slot in slots:
        session = table.slots.records[slot]
        # The newest entry heads the list, so filling from the back leaves next to nothing to sort.
        place = used = used + session.entry_count[event_type]
        index = session.first_entry[event_type]
        while index != NONE:
            place -= 1
            settled = place
            while settled + 1 < used and comes_before(table.items, entries[found[settled + 1]], entries[index]):
                found[settled] = found[settled + 1]
                settled += 1
            found[settled] = index
            index = entries[index].next


@kernel
def free_sessions(table: Sessions, slots: Array) -> None:
    # Latest first, which is how an id's sessions are chained.
    for slot in slots[::-1]:
        for event_type in range(BUY + 1):
            index = table.slots.records[slot].first_entry[event_type]
            while index != NONE:
                free_entry(table, index)
                index = table.entries.records[index].next
        _free_slot(table, slot)


@subkernel
def _open(table: Sessions, id_code: int, later: int, time: int, day: int) -> int:
    slot = take(table.slots)
    session = table.slots.records[slot]
    session.serial, session.slot, session.id = table.tally[0].events, slot, id_code
    if later == NONE:
        session.next_of_id, table.first_of_id[id_code] = table.first_of_id[id_code], slot
    else:
        session.next_of_id, table.slots.records[later].next_of_id = table.slots.records[later].next_of_id, slot
    session.start, session.end, session.end_day = time, time, day
    session.clicks = session.scored = session.arrived = session.last_click_time = session.scored_time = 0
    session.user = session.last_item = NONE
    session.trail_length = 0
    session.purchased = session.stored = False
    for event_type in range(BUY + 1):
        session.first_entry[event_type], session.entry_count[event_type] = NONE, 0
        session.overflowed[event_type] = False
    return slot


@subkernel
def _stretch(table: Sessions, session: Record, start: int, end: int, end_day: int) -> None:
    was_countable = is_countable(session, CLICK)
    session.start = min(session.start, start)
    if end > session.end:
        session.end, session.end_day = end, end_day
    if was_countable and not is_countable(session, CLICK):
        take_back_popularity(table, session)


@subkernel
def _merge(table: Sessions, session: Record, other_slot: int) -> None:
    other = table.slots.records[other_slot]
    _stretch(table, session, other.start, other.end, other.end_day)
    if other.overflowed[CLICK]:
        take_back_popularity(table, session)
    for event_type in range(BUY + 1):
        session.overflowed[event_type] |= other.overflowed[event_type]
        index = other.first_entry[event_type]
        while index != NONE:
            following = table.entries.records[index].next
            absorb_entry(table, session, event_type, index, 1)
            index = following
    session.clicks += other.clicks
    session.purchased |= other.purchased
    name_user(table, session, other.user, other.user_time)
    _free_slot(table, other_slot)


@subkernel
def _free_slot(table: Sessions, slot: int) -> None:
    slots = table.slots.records
    session = slots[slot]
    before = table.first_of_id[session.id]
    if before == slot:
        table.first_of_id[session.id] = session.next_of_id
    else:
        while slots[before].next_of_id != slot:
            before = slots[before].next_of_id
        slots[before].next_of_id = session.next_of_id
    if session.stored:
        table.deleted[table.tally[0].deleted] = session.serial
        table.tally[0].deleted += 1
    session.serial, session.unsaved = 0, False
    give_back(table.slots, slot)
