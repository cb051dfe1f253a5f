"""`clickwake replay`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streams.cli.input_options import event_options, log_options
from streams.cli.log_files import start_reading
from streams.cli.options import DIRECTORY, counting_options, items_option, list_options, setting, take_settings
from streams.cli.terminal import breakdown, counted, printable
from streams.cli.watching import refuse_mixed_options, watch, watch_options
from streams.files import refuse_bad_outputs

if TYPE_CHECKING:
    from streams.replay.run import Replayed


@click.command()
@log_options
@setting("--state", type=DIRECTORY, help="Keep the state here, to resume, continue and query it.")
@click.option("--out", type=DIRECTORY, help="Write the output files here.")
@click.option("--keep-open", is_flag=True, help="Leave the last sessions open for the next file.")
@watch_options
@items_option
@event_options
@counting_options
@list_options
def replay(state: Path | None, out: Path | None, keep_open: bool, serve: bool, **options: Any) -> None:
    """Run recorded logs through the pipeline in event time."""
    started = time.monotonic()
    refuse_mixed_options(serve=serve)
    if keep_open and not state:
        raise click.UsageError("--keep-open needs --state, which is where the open sessions are kept.")
    settings = take_settings(options)
    if serve:
        watch(options, settings)
        return
    inputs = [*options["files"], *options["buys"]]
    logs = list if options["items"] and state and not inputs else start_reading(options, settings)
    from streams.logs.catalogue_file import read_catalogue
    from streams.replay import run
    from streams.replay.out_folder import FILE_NAMES

    if out and out.is_dir():
        refuse_bad_outputs([out / name for name in FILE_NAMES], [*inputs, *filter(None, [options["items"]])])
    items = options["items"] and read_catalogue(options["items"], options["encoding"])
    replayed = run.replay(logs(), settings, state, out, keep_open=keep_open, started=started, items=items)
    click.echo("\n".join(summary_lines(replayed, time.monotonic() - started, out)))


def summary_lines(replayed: "Replayed", seconds: float, out: Path | None) -> list[str]:
    totals = replayed.totals
    lines = [f"{printable(name)} is already counted, and was left out." for name in replayed.already_counted]
    if replayed.resumed_at:
        lines.append(f"Resumed after {counted(replayed.resumed_at, 'event')}.")
    still_open = f", {replayed.open_sessions:,} still open" if replayed.open_sessions else ""
    lines.append(
        f"{counted(totals.events, 'event')} in {seconds:.1f} s: {counted(totals.sessions, 'session')} closed "
        f"({totals.buy_sessions:,} with a buy, {totals.oversized:,} oversized){still_open}."
    )
    if totals.sessions and replayed.has_no_buys:
        lines.append("No closed session has a buy, so there is no purchase model. The viewed lists need none.")
    if totals.rejected_by_reason:
        place = f"They are in {out / 'rejected.parquet'}." if out else "Pass --out to get them."
        lines.append(f"{breakdown(totals.rejected_by_reason, 'row', 'rejected')} {place}")
    if totals.skipped_by_type:
        lines.append(f"{breakdown(totals.skipped_by_type, 'row', 'skipped')} --type NAME=click counts a type.")
    return lines
