"""`clickwake explain`."""

import json
from pathlib import Path
from typing import Any

import click

from streams.cli.input_options import event_options, log_options
from streams.cli.log_files import start_reading
from streams.cli.options import DIRECTORY, ID, counting_options, setting, take_settings


@click.command()
@click.argument("session", type=ID)
@log_options
@setting("--state", type=DIRECTORY, help="Without files: the state in which the session is open.")
@click.option("--json", "as_json", is_flag=True, help="Print one object a score.")
@event_options
@counting_options
def explain(session: str, state: Path | None, as_json: bool, **options: Any) -> None:
    """Why a session scores as it does.

    With --state, the latest score of an open session. With FILES, each score that a replay of them gives it.
    """
    settings = take_settings(options)
    if settings.counts_only:
        raise click.UsageError("With --counts-only there are no scores to explain.")
    from streams.explanation import explain_from_logs, explain_open_session
    from streams.logs.timeline import Timeline, without_repeats

    if options["files"] or options["buys"]:
        found = explain_from_logs(session, Timeline(without_repeats(start_reading(options, settings)())[0]), settings)
    elif state:
        found = [explain_open_session(session, state)]
    else:
        raise click.UsageError("Pass --state for an open session, or the log files that hold the session.")
    click.echo("\n".join(map(json.dumps if as_json else _in_words, found)))


def _in_words(explanation: dict[str, Any]) -> str:
    head = f"{explanation['time']}  score {explanation['score']:.3f}{', likely' * explanation['likely']}"
    if not explanation["model"]:
        return f"{head}: the buy rate so far, as there is no model yet."
    reasons = [f"  odds x{r['odds']:.2f}  {r['meaning']}: {r['value']:,.4g}" for r in explanation["reasons"]]
    return "\n".join([f"{head} (model {explanation['model']})", *reasons])
