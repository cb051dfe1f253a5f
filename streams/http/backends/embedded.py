"""The back end that runs the pipeline itself."""

import asyncio
import pickle
import socket

import msgspec
import numpy as np
import pyarrow as pa

from streams.engine.knowledge import Knowledge
from streams.errors import InputError
from streams.explanation import Explanation, explain_row
from streams.http.backends.backend import Backend, until_one_ends
from streams.http.engine.messages import LENGTH, Failed, Learned, Records, Starting, framed
from streams.http.posts import Outcome, Post
from streams.http.view.activity import Progress
from streams.http.view.view import View
from streams.http.view.visits import Visit
from streams.http.warm_up import SHARED_STEPS, warm_up


class Embedded(Backend):
    def __init__(self, view: View, link: socket.socket) -> None:
        super().__init__(view)
        self._link, self._knowledge = link, b"\x80"
        self._outcomes = asyncio.Queue[list[Outcome]]()

    async def run(self) -> None:
        reader, writer = await asyncio.open_connection(sock=self._link)

        async def commit(posts: list[Post]) -> list[Outcome]:
            writer.write(framed(posts))
            return await self._outcomes.get()

        compiling = asyncio.create_task(warm_up(SHARED_STEPS))
        try:
            await until_one_ends(self._listen(reader, compiling), self._commit_in_groups(commit))
        except (asyncio.IncompleteReadError, ConnectionError):
            raise ChildProcessError("The engine's process has ended.") from None
        finally:
            compiling.cancel()
            writer.transport.abort()

    def explain(self, visit: Visit) -> Explanation | None:
        if visit.features is None:
            return None
        knowledge = msgspec.msgpack.decode(self._knowledge, type=Knowledge)
        return explain_row(visit.latest.session, 0, np.frombuffer(visit.features, np.float32), knowledge)

    async def _listen(self, reader: asyncio.StreamReader, compiling: asyncio.Task[None]) -> None:
        while True:
            match pickle.loads(await reader.readexactly(*LENGTH.unpack(await reader.readexactly(LENGTH.size)))):
                case Records(topic, keys, values):
                    if topic == "next":
                        await compiling
                    self.view.take(topic, keys, values)
                case pa.Table() as entries:
                    self.view.items.catalogue.put(entries)
                    self.view.items.note_catalogue_change()
                case Progress() as progress:
                    self.view.activity.progress = progress
                case Learned(knowledge):
                    self._knowledge = knowledge
                case Starting(doing):
                    if not doing:
                        await compiling
                    self.view.starting = doing
                case Failed(reason):
                    raise InputError(reason)
                case outcomes:
                    self._outcomes.put_nowait(outcomes)
            # Reading what has arrived already would never give the requests a turn.
            await asyncio.sleep(0)
