"""Work that is handed to another thread."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class Helper:
    """Does steps in order, and none after one has failed, so that nothing is built on half-done work."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._steps: deque[Future[Any]] = deque()

    def give(self, work: Callable[..., _Result], *arguments: object) -> Future[_Result]:
        before = self._steps[-1] if self._steps else None

        def step() -> _Result:
            if before:
                before.result()
            return work(*arguments)

        self._steps.append(future := self._thread.submit(step))
        return future

    def wait(self, left_to_do: int = 0) -> None:
        """Raises what a step has raised."""
        while len(self._steps) > left_to_do:
            self._steps[0].result()
            self._steps.popleft()

    def stop(self) -> None:
        self._thread.shutdown(cancel_futures=True)
