"""The files named on a command line."""

import glob
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streams.settings import Settings

if TYPE_CHECKING:
    from streams.logs.reader import Log, LogFile


def expand(_context: click.Context, _parameter: click.Parameter, named: Iterable[Path]) -> tuple[Path, ...]:
    """The files in folders, and those that match patterns which no shell has expanded."""
    files = []
    for path in named:
        matches = [path] if str(path) == "-" or path.exists() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        found = sorted({file for match in matches for file in _files_in(match)})
        if not found:
            raise click.BadParameter(f"{str(path)!r} {'has no files' if path.exists() else 'does not exist'}.")
        files += found
    return tuple(files)


def _files_in(path: Path) -> list[Path]:
    """Names that start with a dot or an underscore, such as Spark's _SUCCESS, are not data."""
    if str(path) == "-" or not path.is_dir():
        return [path]
    return [file for entry in path.iterdir() if not entry.name.startswith((".", "_")) for file in _files_in(entry)]


def named_files(options: dict[str, Any]) -> list["LogFile"]:
    from streams.logs.reader import LogFile

    # A folder may hold the very file that --buys names.
    buys = {path.resolve() for path in options["buys"]}
    named = [(path, False) for path in options["files"] if path.resolve() not in buys]
    named += [(path, True) for path in options["buys"]]
    if not named:
        raise click.UsageError("Name at least one file.")
    return [LogFile(path, holds_buys, options["encoding"], options["time_format"]) for path, holds_buys in named]


def refuse_unmatched_buys(logs: list["Log"], options: dict[str, Any]) -> None:
    from streams.logs.matching import refuse_if_buys_match_nothing

    if not options["unrelated_buys"]:
        refuse_if_buys_match_nothing(logs)


def start_reading(options: dict[str, Any], settings: Settings) -> Callable[[], list["Log"]]:
    """Read on another thread, which mostly runs outside Python, while the caller imports what it needs next."""
    from streams.logs.reader import read_logs

    def read() -> list["Log"]:
        refuse_unmatched_buys(logs := read_logs(files, settings), options)
        return logs

    files = named_files(options)
    return ThreadPoolExecutor(1).submit(read).result
