"""What every `evaluate` command reads and writes."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streams.cli.log_files import start_reading
from streams.cli.options import OUTPUT, group_of
from streams.cli.terminal import breakdown, counted, printable
from streams.errors import InputError
from streams.settings import Settings

if TYPE_CHECKING:
    from streams.evaluation.report import Report
    from streams.logs.timeline import Timeline

report_options = group_of(
    click.option("--json", "json_file", type=OUTPUT, help="Write the figures here."),
    click.option("--html", "html_file", type=OUTPUT, help="Write a page with tables and curves here."),
)


def with_report(options: dict[str, Any], measure: Callable[[], "Report"]) -> None:
    json_file, html_file, sources = options["json_file"], options["html_file"], [*options["files"], *options["buys"]]
    refuse_bad_outputs(filter(None, (json_file, html_file)), [*sources, *filter(None, [options.get("truth")])])
    report = measure()
    click.echo(report.text())
    if json_file:
        json_file.write_text(json.dumps(report.figures, indent=2, default=str) + "\n", encoding="utf-8")
    if html_file:
        from streams.evaluation.page import page

        html_file.write_text(page(report, [printable(path.name) for path in sources]), encoding="utf-8")


def read_timeline(options: dict[str, Any], settings: Settings) -> "Timeline":
    from streams.logs.timeline import Timeline, without_repeats

    timeline = Timeline(without_repeats(start_reading(options, settings)())[0])
    timeline.refuse_if_empty()
    if len(timeline.rejected):
        click.echo(f"{counted(len(timeline.rejected), 'row')} cannot be read; `replay --out` lists them.", err=True)
    if timeline.skipped:
        click.echo(breakdown(timeline.skipped, "row", "skipped"), err=True)
    return timeline


def refuse_bad_outputs(outputs: Iterable[Path], sources: list[Path]) -> None:
    """Now, and not after minutes of work."""
    for path in outputs:
        if not path.parent.is_dir():
            raise InputError(f"{path} cannot be written: there is no folder {path.parent}.")
        if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
            raise InputError(f"{path} is one of the inputs, and would be overwritten.")
