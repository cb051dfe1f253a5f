"""How often work is done whose result the next events will change again."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

# While events keep coming, it waits this many times as long as it took. In a backlog, whose results are old
# already, it waits longer.
_REST, _REST_IN_A_BACKLOG = 40, 160


class Pace:
    def __init__(self, interval_us: int) -> None:
        self._interval_us, self._done_at_us, self._took_us = interval_us, 0, 0

    def is_due(self, wall_us: int, *, is_busy: bool, backlog: bool = False) -> bool:
        rest_us = self._took_us * (_REST_IN_A_BACKLOG if backlog else _REST) if is_busy else 0
        return wall_us - self._done_at_us >= max(self._interval_us, rest_us)

    @contextmanager
    def working(self, wall_us: int) -> Iterator[None]:
        started_ns = time.process_time_ns()
        yield
        self._done_at_us, self._took_us = wall_us, (time.process_time_ns() - started_ns) // 1000
