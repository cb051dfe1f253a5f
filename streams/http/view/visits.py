"""The open sessions, as their published scores show them."""

import heapq
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Literal

import msgspec

from state.sessions.layout import TRAIL_CLICKS

SCORES_OF_A_SESSION = 64
# Past this many, the sessions that have been silent longest are forgotten.
MOST_SCORES = 2_000_000
_CLOSED_KEPT = 2000


class Score(msgspec.Struct, gc=False):
    session: str
    user: str | None
    time: datetime
    type: Literal["click", "cart", "buy"]
    item: str | None
    clicks: int | None
    score: float
    likely: bool
    model: int


class Ended(msgspec.Struct, gc=False):
    session: str
    end: datetime
    purchased: bool


class Visit(msgspec.Struct, gc=False):
    scores: tuple[Score, ...] = ()
    clicked: tuple[str, ...] = ()
    features: bytes | None = None  # at its last event before any buy, if the back end has them

    @property
    def latest(self) -> Score:
        return self.scores[-1]

    @property
    def trail(self) -> tuple[str, ...]:
        """An id's earlier session is still here for a while after the next has begun."""
        return self.clicked[-self.latest.clicks :] if self.latest.clicks else ()

    @property
    def has_bought(self) -> bool:
        # Before the first model, a shop whose only closed session bought scores everyone 1, but not as likely.
        return self.latest.score == 1 and self.latest.likely


decode_score = msgspec.json.Decoder(Score).decode
_decode_ended = msgspec.json.Decoder(Ended).decode
_session_of = attrgetter("session")
_NEW = Visit()


class Visits:
    def __init__(self) -> None:
        self.open = OrderedDict[str, Visit]()
        self.closed = OrderedDict[str, Visit]()  # the latest, for someone who has just chosen one on the dashboard
        self._scores_held = 0

    def add(self, records: Iterable[bytes]) -> None:
        for session, group in groupby(sorted(map(decode_score, records), key=_session_of), _session_of):
            old, new = self._take(session), tuple(group)
            clicked = old.clicked + tuple(score.item for score in new if score.item and score.type == "click")
            self._put(Visit((old.scores + new)[-SCORES_OF_A_SESSION:], clicked[-TRAIL_CLICKS:], old.features))
        while self._scores_held > MOST_SCORES:
            self._take(next(iter(self.open)))

    def note_features(self, sessions: Sequence[str], rows: Sequence[bytes]) -> None:
        for session, row in zip(sessions, rows, strict=True):
            self.open.get(session, Visit()).features = row

    def note_trails(self, sessions: Sequence[str], trails: Sequence[bytes]) -> None:
        """Of the sessions that were open before the server started."""
        for session, trail in zip(sessions, trails, strict=True):
            self.open.get(session, Visit()).clicked = msgspec.json.decode(trail, type=tuple[str, ...])

    def close(self, records: Iterable[bytes]) -> list[tuple[Ended, tuple[Score, ...]]]:
        """Returns each session with its scores."""
        closed = []
        for ended in map(_decode_ended, records):
            visit = self._take(ended.session)
            if later := tuple(score for score in visit.scores if score.time > ended.end):
                self._put(Visit(later, visit.clicked, visit.features))
            elif visit.scores:
                self.closed[ended.session] = visit
            closed.append((ended, tuple(score for score in visit.scores if score.time <= ended.end)))
        while len(self.closed) > _CLOSED_KEPT:
            self.closed.popitem(last=False)
        return closed

    def likeliest(self, count: int) -> list[Visit]:
        """Of those that have not bought. It may be called on a thread."""
        # Unlike the ordered one, the plain dictionary's values are copied in one quick step.
        browsing = (visit for visit in list(dict.values(self.open)) if not visit.has_bought)
        return heapq.nlargest(count, browsing, key=lambda visit: (visit.latest.score, visit.latest.time))

    def _take(self, session: str) -> Visit:
        visit = self.open.pop(session, _NEW)
        self._scores_held -= len(visit.scores)
        return visit

    def _put(self, visit: Visit) -> None:
        self.open[visit.latest.session] = visit
        self._scores_held += len(visit.scores)
