"""`clickwake replay --serve`."""

from typing import Any

import click
from click.core import ParameterSource

from streams.cli.http_options import free_port_option, speed_option
from streams.cli.logs import set_up_logging
from streams.cli.options import group_of
from streams.cli.serving import serve_with_engine
from streams.cli.terminal import printable
from streams.http.access import Access
from streams.settings import Settings

_LONGEST_NAMES = 100

watch_options = group_of(
    click.option("--serve", is_flag=True, help="Show the log on the dashboard as it plays, and store nothing."),
    speed_option,
    free_port_option,
)


def refuse_mixed_options(*, serve: bool) -> None:
    source_of = click.get_current_context().get_parameter_source
    for name in ("state", "out", "keep_open") if serve else ("speed", "port"):
        if source_of(name) == ParameterSource.COMMANDLINE:
            flag = "--" + name.replace("_", "-")
            raise click.UsageError(f"--serve stores nothing: leave out {flag}." if serve else f"{flag} needs --serve.")


def watch(options: dict[str, Any], settings: Settings) -> None:
    if not (names := ", ".join(printable(path.name) for path in (*options["files"], *options["buys"]))):
        raise click.UsageError("Name at least one file.")
    from streams.http.engine.messages import PlayLogs

    set_up_logging()
    source = f"{names[:_LONGEST_NAMES]} at {options['speed']:g} times real speed"
    serve_with_engine(PlayLogs(settings, options["speed"], options), Access(port=options["port"]), source)
