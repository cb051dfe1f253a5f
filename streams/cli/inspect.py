"""`clickwake inspect`."""

from typing import Any

import click

from streams.cli.input_options import event_options, log_options
from streams.cli.log_files import named_files, refuse_unmatched_buys
from streams.cli.options import take_settings
from streams.cli.terminal import printable


@click.command()
@log_options
@click.option("--events", type=click.IntRange(1), default=5, show_default=True, help="How many events to show.")
@event_options
def inspect(events: int, **options: Any) -> None:
    """Show how logs will be read, without counting anything. Exits with 2 if a replay would refuse them."""
    settings, files = take_settings(options), named_files(options)
    from streams.logs.description import describe
    from streams.logs.reader import read_logs
    from streams.logs.timeline import Timeline

    logs = read_logs(files, settings)
    click.echo("\n\n".join("\n".join(map(printable, describe(log, events))) for log in logs))
    Timeline(logs).refuse_if_empty()
    refuse_unmatched_buys(logs, options)
