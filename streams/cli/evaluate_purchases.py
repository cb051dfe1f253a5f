"""`clickwake evaluate purchases`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from models.paper.systems import TABLES, Comparison, System, against_first, parse_system
from streams.cli.evaluation_files import read_timeline, report_options, with_report
from streams.cli.input_options import event_options, log_options
from streams.cli.options import Parsed, counting_options, take_settings
from streams.errors import InputError
from streams.settings import Settings

if TYPE_CHECKING:
    from streams.evaluation.report import Report
    from streams.logs.timeline import Timeline

_DATE = click.DateTime(["%Y-%m-%d"])
_NEED_TEST_FROM = ("test_until", "keep_learning", "against_paper")
_OF_PROTOCOL = {"live": ("test_from", "learner", *_NEED_TEST_FROM), "paper": ("system", "table")}


@click.command()
@log_options
@click.option(
    "--protocol",
    type=click.Choice(list(_OF_PROTOCOL)),
    default="live",
    show_default=True,
    help="live: predict, then learn, in time order. paper: finished sessions, split at random.",
)
@click.option("--test-from", type=_DATE, metavar="DATE", help="Measure sessions from this day on, with frozen models.")
@click.option("--test-until", type=_DATE, metavar="DATE", help="The last day to measure.")
@click.option("--keep-learning", is_flag=True, help="Do not freeze the models at --test-from.")
@click.option("--against-paper", is_flag=True, help="Compare with the paper's best recipe, trained on the days before.")
@click.option(
    "--system",
    type=Parsed(parse_system),
    multiple=True,
    metavar="NAME",
    help="mf, trend, or lr, fm or gb with feature groups, such as gb:B+TD+CF+TPI. Repeatable.",
)
@click.option("--table", type=click.Choice(TABLES), multiple=True, help="One of the paper's. Repeatable; default all.")
@click.option(
    "--max-train",
    type=click.IntRange(1),
    default=2_000_000,
    show_default=True,
    help="The paper's learners see at most this many sessions.",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="For the split and the test.")
@report_options
@event_options
@counting_options
def purchases(protocol: str, **options: Any) -> None:
    """How well purchases are predicted: by the live scores, or by the systems of Chen et al."""
    settings = take_settings(options)
    _refuse_conflicts(protocol, options, settings)
    with_report(options, lambda: (_live if protocol == "live" else _paper)(options, settings))


def _timeline(options: dict[str, Any], settings: Settings) -> "Timeline":
    from streams.evaluation.measures import refuse_without_buys

    refuse_without_buys(timeline := read_timeline(options, settings))
    return timeline


def _live(options: dict[str, Any], settings: Settings) -> "Report":
    from streams.evaluation.against_paper import compare
    from streams.evaluation.live_protocol import evaluate_live, with_comparison
    from streams.evaluation.live_replay import replay_live
    from streams.evaluation.period import Period

    _check_learners([settings.learner])
    period = Period(*(options[name] and options[name].date() for name in ("test_from", "test_until")))
    frozen = bool(period.first) and not options["keep_learning"]
    freeze_day = period.first_day if frozen else None
    predictions = replay_live(_timeline(options, settings), settings, freeze_day, keep_whole=options["against_paper"])
    report = evaluate_live(predictions, period, frozen=frozen)
    if predictions.whole is None:
        return report
    comparison = compare(predictions, predictions.whole, period, options["seed"], options["max_train"])
    return with_comparison(report, comparison)


def _paper(options: dict[str, Any], settings: Settings) -> "Report":
    from streams.evaluation.paper_protocol import evaluate_paper
    from streams.evaluation.whole_sessions import read_sessions

    systems: list[System] = list(options["system"])
    comparisons = [TABLES[number] for number in sorted(set(options["table"] or ([] if systems else TABLES)))]
    if systems:
        comparisons.append(Comparison("Chosen systems", against_first(systems)))
    _check_learners(system.learner for comparison in comparisons for system in comparison.rows)
    sessions = read_sessions(_timeline(options, settings), settings)
    return evaluate_paper(sessions, comparisons, options["seed"], options["max_train"])


def _check_learners(learners: Iterable[str]) -> None:
    from models.learners.extra import check_installed

    try:
        for learner in learners:
            check_installed(learner)
    except ModuleNotFoundError as error:
        raise InputError(str(error)) from error


def _refuse_conflicts(protocol: str, options: dict[str, Any], settings: Settings) -> None:
    context = click.get_current_context()

    def refuse(names: Iterable[str], needed: str) -> None:
        for name in names:
            if context.get_parameter_source(name) == ParameterSource.COMMANDLINE:
                raise click.UsageError(f"--{name.replace('_', '-')} needs {needed}.")

    for other in _OF_PROTOCOL.keys() - {protocol}:
        refuse(_OF_PROTOCOL[other], f"--protocol {other}")
    if not options["test_from"]:
        refuse(_NEED_TEST_FROM, "--test-from")
    elif options["test_until"] and options["test_until"] < options["test_from"]:
        raise click.UsageError("--test-until is before --test-from.")
    if settings.counts_only:
        raise click.UsageError("--counts-only leaves out the scores, so there would be nothing to measure.")
