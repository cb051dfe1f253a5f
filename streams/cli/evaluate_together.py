"""`clickwake evaluate together`."""

import math
from typing import TYPE_CHECKING, Any

import click

from streams.cli.evaluation_files import read_timeline, report_options, with_report
from streams.cli.input_options import event_options, log_options
from streams.cli.options import FILE, counting_options, list_options, take_settings

if TYPE_CHECKING:
    from streams.evaluation.report import Report


@click.command()
@log_options
@click.option("--kind", type=click.Choice(["viewed", "bought"]), help="Default: viewed, or bought without clicks.")
@click.option(
    "--test-share",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.2,
    show_default=True,
    help="The share of the events, the latest, that the lists are measured on.",
)
@click.option("--truth", type=FILE, help="From `simulate --truth`: also count false and missed recommendations.")
@report_options
@event_options
@counting_options
@list_options
def together(kind: str | None, test_share: float, **options: Any) -> None:
    """How well each cut-off, its rivals and the suggestions foretell what later sessions have together."""
    settings = take_settings(options)
    if math.isnan(test_share):
        raise click.UsageError("--test-share is not a number.")

    def measure() -> "Report":
        from state.columns import CLICK, numbers_of
        from streams.evaluation.together.protocol import evaluate_together
        from streams.evaluation.together.truth import read_truth

        truth = options["truth"] and read_truth(options["truth"])
        timeline = read_timeline(options, settings)
        has_clicks = any((numbers_of(log.events["type"]) == CLICK).any() for log in timeline.logs)
        return evaluate_together(timeline, settings, kind or ("viewed" if has_clicks else "bought"), test_share, truth)

    with_report(options, measure)
