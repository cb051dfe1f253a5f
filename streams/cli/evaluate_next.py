"""`clickwake evaluate next`."""

from typing import TYPE_CHECKING, Any

import click

from streams.cli.evaluation_files import read_timeline, report_options, with_report
from streams.cli.input_options import event_options, log_options
from streams.cli.options import counting_options, take_settings
from streams.cli.terminal import printable
from streams.settings import Settings

if TYPE_CHECKING:
    from streams.evaluation.report import Report


@click.command("next")
@log_options
@click.option("--periods", is_flag=True, help="Test each file after learning from those before it, as Mi et al. do.")
@report_options
@event_options
@counting_options
def next_click(periods: bool, **options: Any) -> None:
    """How often the next click is in a session's list of 20. By default the last fifth of the log is tested."""
    settings = take_settings(options)
    if settings.counts_only:
        raise click.UsageError("--counts-only leaves out the next-click lists, so there would be nothing to measure.")
    if periods and (len(options["files"]) < 2 or options["buys"]):
        raise click.UsageError("--periods needs two or more files, one a period, and takes no --buys.")
    with_report(options, lambda: _measure(options, settings, periods))


def _measure(options: dict[str, Any], settings: Settings, periods: bool) -> "Report":
    from streams.evaluation.next_protocols import evaluate_periods, evaluate_split
    from streams.evaluation.next_sessions import read_clicks

    if not periods:
        return evaluate_split(read_clicks(read_timeline(options, settings), settings), settings)
    logs = (
        (printable(path.name), read_clicks(read_timeline(options | {"files": [path]}, settings), settings))
        for path in options["files"]
    )
    return evaluate_periods(logs, settings)
