"""Buys of which none matches a clicked session: their ids are of different kinds, and every label would be wrong."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from state.columns import BUY, TEXT
from streams.errors import InputError
from streams.events.schema import USER_PREFIX
from streams.logs.reader import Log

# In a log that has clicks too, fewer may be chance.
_FEWEST_TELLING_SESSIONS = 20
_ROWS_AT_ONCE = 1 << 19


def refuse_if_buys_match_nothing(logs: list[Log]) -> None:
    if _match_at_a_glance(logs):
        return
    buys = {log.name: pa.concat_tables(_ids([log], of_buys=True)) for log in logs if len(log.events)}
    buys = {name: ids for name, ids in buys.items() if len(ids)}
    if not buys:
        return
    bought, example = pa.concat_tables(buys.values()), None
    for others in _ids(logs, of_buys=False):
        if _match(bought, others):
            return
        example = example or (len(others) and others["session"][0].as_py())
    are_apart = all(len(buys[log.name]) == len(log.events) for log in logs if log.name in buys)
    if example and (are_apart or len(pc.unique(bought["session"])) >= _FEWEST_TELLING_SESSIONS):
        raise InputError(
            f"None of the {len(bought):,} buys in {', '.join(list(buys)[:3])} is in a session that has a click. Their "
            f"sessions look like {bought['session'][0].as_py()!r}, and the clicks' like {example!r}. Name the column "
            "that both share with --column session=NAME. If the buys really are unrelated, pass --unrelated-buys."
        )


def _match_at_a_glance(logs: list[Log]) -> bool:
    """As a rule the first rows settle it."""
    firsts = [log.events.slice(0, 4096) for log in logs[:2]]
    rows = pa.concat_tables(firsts)
    is_buy = pc.equal(rows["type"], BUY)
    return _match(rows.filter(is_buy), rows.filter(pc.invert(is_buy)))


def _match(buys: pa.Table, others: pa.Table) -> bool:
    users = buys["user"].filter(pc.starts_with(buys["session"], USER_PREFIX)).drop_null()
    wanted = {"session": buys["session"], "user": users}
    return any(
        len(ids) and pc.any(pc.is_in(others[name], pc.unique(ids).cast(TEXT))).as_py() for name, ids in wanted.items()
    )


def _ids(logs: list[Log], *, of_buys: bool) -> Iterator[pa.Table]:
    for log in logs:
        for start in range(0, len(log.events), _ROWS_AT_ONCE):
            rows = log.events.slice(start, _ROWS_AT_ONCE)
            yield rows.select(["session", "user"]).filter(pc.equal(pc.equal(rows["type"], BUY), of_buys))
            log.release()
