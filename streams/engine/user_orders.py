"""An order that names only its user joins the session in which that user was last seen, if within the gap."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.kernels import Array
from state.columns import BUY, TEXT, numbers_of, one_chunk
from state.sessions.table import SessionTable
from streams.events.schema import USER_PREFIX


def is_user_order(events: pa.Table) -> Array:
    """Such an order comes with the session `user:ID`, and keeps it if the user has none open."""
    found = np.zeros(len(events), np.bool_)
    if events["user"].null_count < len(events):
        buys = np.flatnonzero(numbers_of(events["type"]) == BUY)
        found[buys] = _is_of_user(events["session"].take(buys), events["user"].take(buys))
    return found


def with_orders_joined(events: pa.Table, table: SessionTable) -> pa.Table:
    if not (is_order := is_user_order(events)).any():
        return events
    sessions, _ = find_sessions(events.filter(is_order), events, table)
    joined = pc.replace_with_mask(one_chunk(events["session"]), is_order, sessions)
    return events.set_column(events.schema.get_field_index("session"), "session", joined)


def find_sessions(orders: pa.Table, events: pa.Table, table: SessionTable) -> tuple[pa.Array, Array]:
    """Each order's session among the open ones and these events, and when its user was last seen there, or -1."""
    users = pc.unique(orders["user"])
    seen = _sightings(users, events, table)
    rows = pa.concat_tables([seen.select(["user", "time"]), orders.select(["user", "time"])])
    user, time = numbers_of(pc.index_in(rows["user"], users)), numbers_of(rows["time"])
    # By user and time. The sort is stable, so a sighting comes before an order of the same instant.
    order = np.lexsort((time, user))
    user, time, is_sighting = user[order], time[order], order < len(seen)
    latest = np.maximum.accumulate(np.where(is_sighting, np.arange(len(order)), 0))
    until = np.r_[numbers_of(seen["until"]), numbers_of(orders["time"])][order]
    # An order that has joined keeps the session open for the next one.
    is_cut_off = ~is_sighting & (time - np.maximum(until[latest], np.roll(time, 1)) > table.arrays.rules.gap_us)
    cuts = np.cumsum(is_cut_off)
    joins = is_sighting[latest] & (user == user[latest]) & (cuts == cuts[latest])
    of_orders = np.argsort(order)[len(seen) :]
    sighting = pa.array(order[latest][of_orders], mask=~joins[of_orders])
    sessions = pc.coalesce(seen["session"].take(sighting), orders["session"])
    return one_chunk(sessions), np.where(joins, np.minimum(until[latest], time), -1)[of_orders]


def _sightings(users: pa.Array, events: pa.Table, table: SessionTable) -> pa.Table:
    """These users in sessions, from `time` to `until`. An open session counts from its start, for a late order."""
    codes, slots = table.users.intern(users), table.slots
    places = np.flatnonzero(np.isin(slots["user"], codes) & (slots["serial"] != 0))
    names = {"session": table.ids.texts(slots["id"][places]), "user": table.users.texts(slots["user"][places])}
    until = slots["user_time"][places]
    tables = [pa.table(names | {"time": time, "until": until}) for time in (slots["start"][places], until)]
    new = events.select(["session", "user", "time"]).filter(pc.is_in(events["user"], users))
    seen = pa.concat_tables([*tables, new.append_column("until", new["time"])])
    return seen.filter(~_is_of_user(seen["session"], seen["user"])).sort_by("session")


def _is_of_user(sessions: pa.ChunkedArray, users: pa.ChunkedArray) -> Array:
    own = pc.binary_join_element_wise(pa.scalar(USER_PREFIX, TEXT), users, pa.scalar("", TEXT))
    return numbers_of(pc.equal(sessions, own).fill_null(False))
