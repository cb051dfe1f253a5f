"""What a state remembers of its replays: the files it holds, the one under way, and the totals."""

from collections import Counter
from typing import NamedTuple, Self

import msgspec
import pyarrow as pa

from state.columns import numbers_of
from state.store import Store
from streams.errors import InputError
from streams.settings import Settings
from streams.state_keys import KAFKA_PREFIX, REPLAY_PREFIX

LEDGER_KEY = "ledger"


class Totals(msgspec.Struct):
    events: int = 0
    sessions: int = 0
    buy_sessions: int = 0
    oversized: int = 0
    rejected_by_reason: dict[str, int] = {}
    skipped_by_type: dict[str, int] = {}

    def count_sessions(self, sessions: pa.Table) -> None:
        self.sessions += len(sessions)
        self.buy_sessions += int(numbers_of(sessions["purchased"]).sum())
        self.oversized += int(numbers_of(sessions["oversized"]).sum())

    def count_rejected(self, rejected: pa.Table) -> None:
        self.rejected_by_reason = _added(self.rejected_by_reason, Counter(rejected["reason"].to_pylist()))

    def __add__(self, other: Self) -> "Totals":
        return Totals(
            self.events + other.events,
            self.sessions + other.sessions,
            self.buy_sessions + other.buy_sessions,
            self.oversized + other.oversized,
            _added(self.rejected_by_reason, other.rejected_by_reason),
            _added(self.skipped_by_type, other.skipped_by_type),
        )

    def as_summary(self) -> dict[str, object]:
        sums = {"rejected": sum(self.rejected_by_reason.values()), "skipped": sum(self.skipped_by_type.values())}
        return {"events": self.events} | sums | msgspec.structs.asdict(self)


class Job(msgspec.Struct):
    """A replay that has started to change the state."""

    fingerprint: str  # of its files, its settings and every replay before it
    files: list[str]
    rows_done: int = 0
    totals: Totals = msgspec.field(default_factory=Totals)


class Lineage(NamedTuple):
    """The fingerprints of the state's earlier replays, and of this one: the last of them, if it added nothing."""

    earlier: list[str]
    current: str


class Ledger(msgspec.Struct):
    counting: dict[str, str]
    digests: list[str] = []
    fingerprints: list[str] = []  # of the finished jobs
    totals: Totals = msgspec.field(default_factory=Totals)
    unfinished: Job | None = None

    @property
    def fingerprint(self) -> str:
        return self.fingerprints[-1] if self.fingerprints else ""

    def finish(self, job: Job, digests: list[str]) -> Lineage:
        earlier = self.fingerprints
        if job.totals != Totals():
            self.fingerprints = [*earlier, job.fingerprint]
        self.digests += digests
        self.totals += job.totals
        self.unfinished = None
        return Lineage(earlier, self.fingerprint)


def ledger_of(store: Store | None, settings: Settings) -> Ledger:
    """Refuses a state that these settings cannot continue."""
    if store and (saved := store.get(REPLAY_PREFIX + LEDGER_KEY)):
        ledger = msgspec.json.decode(saved, type=Ledger)
        settings.check_counting(ledger.counting, str(store.directory), "another --state")
        return ledger
    if store and store.holds(KAFKA_PREFIX):
        raise InputError(f"{store.directory} belongs to a Kafka worker. Use another --state.")
    return Ledger(settings.counting())


def _added(left: dict[str, int], right: dict[str, int]) -> dict[str, int]:
    return dict(sorted((Counter(left) + Counter(right)).items()))
