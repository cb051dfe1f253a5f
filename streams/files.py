"""Output files: each appears whole or not at all, and none takes the place of an input."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from streams.errors import InputError


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """The system's own message for a full disk does not say where."""
    try:
        yield
    except OSError as error:
        raise OSError(f"{path} cannot be written: {error.strerror or error}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields the path to write to. A failure leaves the old file as it was."""
    if path.exists() and not path.is_file():
        yield path
        return
    partial = (target := path.resolve()).with_name(f".{target.name}.partial")
    try:
        with naming(path):
            yield partial
            partial.replace(target)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def refuse_bad_outputs(outputs: list[Path], sources: list[Path]) -> None:
    """Now, and not after minutes of work."""
    for place, path in enumerate(outputs):
        if not path.parent.is_dir():
            raise InputError(f"{path} cannot be written: there is no folder {path.parent}.")
        if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
            raise InputError(f"{path} is one of the inputs, and would be overwritten.")
        if path.resolve() in map(Path.resolve, outputs[:place]):
            raise InputError(f"{path} is named for two outputs.")
