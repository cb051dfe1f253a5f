"""What every `evaluate` command reads and writes."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from streams.cli.log_files import start_reading
from streams.cli.options import OUTPUT, group_of
from streams.cli.terminal import breakdown, counted, printable
from streams.files import refuse_bad_outputs, write_text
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
    refuse_bad_outputs(list(filter(None, (json_file, html_file))), [*sources, *filter(None, [options.get("truth")])])
    report = measure()
    click.echo(report.text())
    if json_file:
        write_text(json_file, json.dumps(report.figures, indent=2, default=str) + "\n")
    if html_file:
        from streams.evaluation.page import page

        write_text(html_file, page(report, [printable(path.name) for path in sources]))


def read_timeline(options: dict[str, Any], settings: Settings) -> "Timeline":
    from streams.logs.timeline import Timeline, without_repeats

    timeline = Timeline(without_repeats(start_reading(options, settings)())[0])
    timeline.refuse_if_empty()
    if len(timeline.rejected):
        click.echo(f"{counted(len(timeline.rejected), 'row')} cannot be read; `replay --out` lists them.", err=True)
    if timeline.skipped:
        click.echo(breakdown(timeline.skipped, "row", "skipped"), err=True)
    return timeline
