"""Workers that start together agree on one deployment."""

import asyncio

from streams.kafka.admin import Admin
from streams.kafka.board import Board
from streams.kafka.connection import Connection
from streams.kafka.deployment import join_deployment
from streams.settings import Settings


class OvertakenBoard(Board):
    """Its worker stalls after the first look at it, while another runs."""

    def __init__(self, connection, admin, topic, overtake):
        super().__init__(connection, admin, topic)
        self._overtakes = [overtake]

    async def catch_up(self):
        await super().catch_up()
        if self._overtakes:
            self._overtakes.pop()()


def test_a_founder_that_is_overtaken_joins_the_other(site):
    connection, topics = Connection(site.broker.address), site.topics

    async def join(admin):
        board = OvertakenBoard(connection, admin, topics.board, lambda: site.drain("--counts-only"))
        following = asyncio.create_task(board.follow())
        try:
            return await join_deployment(connection, admin, board, topics, Settings(counts_only=True), None)
        finally:
            following.cancel()
            await asyncio.wait([following])

    with Admin(connection) as admin:
        admin.ensure(topics.plans(2))
        deployment = asyncio.run(join(admin))
    (posted,) = (message.value for message in site.messages(topics.board) if message.key == b"deployment")
    assert deployment.id.encode() in posted
