"""A router's state. It is small, so each commit posts all of it on the board, and it needs no RocksDB."""

from state.packing import Delta, Saved
from streams.kafka.admin import Partition
from streams.kafka.board import ROUTER_PREFIX, Board
from streams.kafka.outbox import Outbox
from streams.kafka.topics import source_name


class RouterLog:
    has_work = False
    state_bytes = 0

    def __init__(self, board: Board, partition: Partition) -> None:
        self._board, self._key = board, ROUTER_PREFIX + source_name(*partition)
        self._posted: Delta = {}
        self.deletable: dict[Partition, int] = {}

    async def restore(self) -> Saved:
        await self._board.catch_up()
        return self._board.get(self._key, dict[str, bytes]) or {}

    def stage(self, delta: Delta, outbox: Outbox) -> None:
        if delta != self._posted:
            self._board.post(outbox, self._key, delta)

    def committed(self, delta: Delta, _sent: dict[Partition, range]) -> None:
        self._posted = delta
