"""A replayed state, split into the first snapshots of a deployment's shards."""

from pathlib import Path

import msgspec
import pyarrow as pa

from state.columns import TEXT
from state.packing import Saved
from state.sessions.saving import session_id_of
from state.store import Store
from state.texts import shards_of
from streams.engine.clock import SourceClock
from streams.engine.learning_stage import STATISTICS_PREFIX, saved_knowledge
from streams.engine.next_stage import PUBLISHED_PREFIX
from streams.engine.pipeline import CLOCK_KEY, ITEMS_PREFIX, LEARNING_PREFIX, NEXT_PREFIX, SESSIONS_PREFIX
from streams.engine.saved_items import part_of_state
from streams.engine.session_stage import OPEN_PREFIX
from streams.errors import InputError
from streams.kafka.board import MODEL, OUTLOOK, Board
from streams.kafka.outbox import Outbox
from streams.kafka.topics import Topics
from streams.replay.ledger import LEDGER_KEY, Ledger
from streams.settings import Settings
from streams.state_keys import REPLAY_PREFIX


class WarmStart:
    def __init__(self, directory: Path, settings: Settings) -> None:
        # A read-only store shows the state as it was when opened, whatever a replay does to it afterwards.
        self._store = Store(directory, read_only=True)
        packed = self._store.get(REPLAY_PREFIX + LEDGER_KEY)
        ledger = msgspec.json.decode(packed, type=Ledger) if packed else None
        if ledger is None or ledger.unfinished:
            raise InputError(f"{directory} holds no finished replay. Run `clickwake replay` on it to its end first.")
        settings.check_counting(ledger.counting, str(directory), "replay the history with this one")
        self.fingerprint = ledger.fingerprint
        self.last_event_us = SourceClock(settings, self._store.get(REPLAY_PREFIX + CLOCK_KEY), live=False).last_event_us

    def shard(self, role: str, number: int, of: int) -> Saved:
        if role == "learning":
            next_clicks = {NEXT_PREFIX + key: value for key, value in self._store.scan(REPLAY_PREFIX + NEXT_PREFIX)}
            return self._store.read(REPLAY_PREFIX + LEARNING_PREFIX) | next_clicks
        if role == "items":
            return part_of_state(
                self._store.scan(REPLAY_PREFIX + ITEMS_PREFIX), lambda ids: shards_of(ids, of) == number
            )
        saved = self._store.read(REPLAY_PREFIX + SESSIONS_PREFIX)
        keys = [key for key in saved if key.startswith(OPEN_PREFIX)]
        owners = shards_of(pa.array([session_id_of(saved[key]) for key in keys], TEXT), of)
        foreign = {key for key, owner in zip(keys, owners.tolist(), strict=True) if owner != number}
        return {key: value for key, value in saved.items() if key not in foreign}

    def post_knowledge(self, board: Board, topics: Topics, outbox: Outbox) -> None:
        """So that even the first live click is scored by the replay's model."""
        prefix = REPLAY_PREFIX + LEARNING_PREFIX
        for key, chunk in self._store.scan(prefix + STATISTICS_PREFIX):
            board.post(outbox, STATISTICS_PREFIX + key, chunk)
        knowledge = saved_knowledge(lambda key: self._store.get(prefix + key))
        board.post(outbox, MODEL, knowledge.model)
        board.post(outbox, OUTLOOK, knowledge.outlook)
        for key, value in self._store.scan(REPLAY_PREFIX + NEXT_PREFIX + PUBLISHED_PREFIX):
            outbox.add(topics.next, 0, [(PUBLISHED_PREFIX + key).encode()], [value])
