"""How much is going on: the totals, the rate of events, and the latest rejections."""

import time
from collections import deque
from collections.abc import Sequence

import msgspec

SECONDS_SHOWN = 300
_SMOOTHED_OVER_S = 5
_REJECTIONS_KEPT, _RAW_SHOWN = 10, 300


class Progress(msgspec.Struct):
    events: int = 0
    rejected: dict[str, int] = {}
    skipped: dict[str, int] = {}
    open_sessions: int | None = None  # if the back end knows better than the scores do
    backlog: int = 0
    clock_us: int = -1
    timezone: str = "UTC"
    scoring: bool = True
    model: int = 0
    training: bool = False
    buy_rate: float = 0.0
    finished: bool = False  # a log has been played to its end


class Rejected(msgspec.Struct):
    reason: str
    source: str
    raw: str | None


class Activity:
    def __init__(self) -> None:
        self.progress = Progress()
        self.posted = 0  # messages that wait for their commit
        self.rates = deque[float](maxlen=SECONDS_SHOWN)
        self.rejections = deque[Rejected](maxlen=_REJECTIONS_KEPT)
        self._samples = deque[tuple[float, int]](maxlen=_SMOOTHED_OVER_S + 1)

    @property
    def lag(self) -> int:
        return self.progress.backlog + self.posted

    def sample(self) -> None:
        """Call it once a second."""
        self._samples.append((time.monotonic(), self.progress.events))
        (first_s, first), (last_s, last) = self._samples[0], self._samples[-1]
        if last_s > first_s:
            self.rates.append(round((last - first) / (last_s - first_s), 1))

    def note_rejections(self, records: Sequence[bytes]) -> None:
        for record in records[-_REJECTIONS_KEPT:]:
            rejected = msgspec.json.decode(record, type=Rejected)
            rejected.raw = rejected.raw and rejected.raw[:_RAW_SHOWN]
            self.rejections.appendleft(rejected)
