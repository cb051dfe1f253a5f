"""What the routes need of a back end."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable

from streams.explanation import Explanation
from streams.http import limits
from streams.http.posts import Outcome, Post
from streams.http.replies import Refusal
from streams.http.view.view import View
from streams.http.view.visits import Visit


class Backend(ABC):
    def __init__(self, view: View) -> None:
        self.view = view
        self._posts = asyncio.Queue[tuple[Post, asyncio.Future[Outcome]]]()
        self._waiting_bytes = 0

    @abstractmethod
    async def run(self) -> None:
        """Keep the view up to date and commit the posts, until cancelled."""

    @abstractmethod
    def explain(self, visit: Visit) -> Explanation | None:
        """The reasons of its latest score. It is called on a thread."""

    async def post(self, post: Post) -> Outcome:
        """Returns once the events are durable."""
        if self._posts.qsize() >= limits.WAITING_POSTS or self._waiting_bytes >= limits.WAITING_BYTES:
            raise Refusal(429, "Too many events are waiting for their commit. Send these again in a moment.")
        self._waiting_bytes += post.size
        self.view.activity.posted += len(post.messages)
        outcome = asyncio.Future[Outcome]()
        self._posts.put_nowait((post, outcome))
        return await asyncio.shield(outcome)

    async def _commit_in_groups(self, commit: Callable[[list[Post]], Awaitable[list[Outcome] | None]]) -> None:
        """The posts that come during one commit share the next. `commit` gives None if it may have failed."""
        while True:
            group = [await self._posts.get(), *(self._posts.get_nowait() for _ in range(self._posts.qsize()))]
            posts = [post for post, _ in group]
            outcomes = await commit(posts)
            self._waiting_bytes -= sum(post.size for post in posts)
            self.view.activity.posted -= sum(len(post.messages) for post in posts)
            for place, (_, outcome) in enumerate(group):
                if outcomes is None:
                    outcome.set_exception(Refusal(503, "The commit failed. Send the same request and key again."))
                else:
                    outcome.set_result(outcomes[place])


async def until_one_ends(*work: Awaitable[object]) -> None:
    """Then the others are cancelled, and its error is raised as it is."""
    tasks = list(map(asyncio.ensure_future, work))
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
