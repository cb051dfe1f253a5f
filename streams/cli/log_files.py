"""The files named on a command line."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import click

from streams.settings import Settings

if TYPE_CHECKING:
    from streams.logs.reader import Log


def start_reading(options: dict[str, Any], settings: Settings) -> Callable[[], list["Log"]]:
    """Read on another thread, which mostly runs outside Python, while the caller imports what it needs next."""
    from streams.logs.reader import LogFile, read_log

    named = [(path, False) for path in options["files"]] + [(path, True) for path in options["buys"]]
    if not named:
        raise click.UsageError("Name at least one file.")
    files = [LogFile(path, holds_buys, options["encoding"], options["time_format"]) for path, holds_buys in named]
    return ThreadPoolExecutor(1).submit(lambda: [read_log(file, settings) for file in files]).result
