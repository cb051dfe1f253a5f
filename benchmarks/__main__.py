"""`python -m benchmarks [kafka] [replay] [counts]`."""

import os
import signal
from collections.abc import Iterator
from importlib.metadata import version

import click

from benchmarks.counts import check_agreement, measure_counts, real_clicks
from benchmarks.on_kafka import measure_faust, measure_quix, measure_worker
from benchmarks.process import BenchmarkError
from benchmarks.replay import measure_replay
from benchmarks.report import Result, Row, machine, progress, table

BENCHMARKS = ("kafka", "replay", "counts")
POSITIVE = click.IntRange(min=1)


@click.command(context_settings={"show_default": True})
@click.argument("names", nargs=-1, type=click.Choice(BENCHMARKS))
@click.option("--kafka-events", type=POSITIVE, default=2_000_000, help="Events for `clickwake run`.")
@click.option("--replay-events", type=POSITIVE, default=10_000_000, help="Events for `clickwake replay`.")
@click.option("--quix-events", type=POSITIVE, default=300_000, help="Events for Quix Streams: the same log's start.")
@click.option("--faust-events", type=POSITIVE, default=50_000, help="Events for Faust: the same log's start.")
@click.option("--runs", type=POSITIVE, default=7, help="Runs behind each median of `counts`.")
def main(
    names: tuple[str, ...], kafka_events: int, replay_events: int, quix_events: int, faust_events: int, runs: int
) -> None:
    """Measure Clickwake beside its peers and print a Markdown table. By default every benchmark runs."""
    # Unwind as on Ctrl-C, so that no broker or contender is left running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    names = names or BENCHMARKS
    rows: list[Row] = []
    try:
        if "kafka" in names or "replay" in names:
            quix = measure_quix(quix_events)
            rows.append(Row("kafka", quix))
            if "kafka" in names:
                rows.append(_against_quix("kafka", measure_faust(faust_events), quix))
                rows.append(_against_quix("kafka", measure_worker(kafka_events), quix))
            if "replay" in names:
                rows.append(_against_quix("replay", measure_replay(replay_events), quix))
        if "counts" in names:
            rows.extend(_count_rows(runs))
    except BenchmarkError as error:
        raise click.ClickException(str(error)) from error
    finally:
        # What was measured before a failure took minutes, and still stands.
        if rows:
            broker = "external" if os.environ.get("CLICKWAKE_TEST_BROKER") else f"noida-db {version('noida-db')}"
            click.echo(f"{table(rows)}\n\nMachine: {machine()}. Broker: {broker}.")


def _against_quix(benchmark: str, result: Result, quix: Result) -> Row:
    return Row(benchmark, result, f"{result.rate / quix.rate:.2f}x Quix's rate")


def _count_rows(runs: int) -> Iterator[Row]:
    log = real_clicks()
    if not log.exists():
        progress(f"Skipping counts: {log} is missing. Set CLICKWAKE_DATA to the folder that holds yoochoose/.")
        return
    events = check_agreement(log)
    for benchmark, options in (("counts, writing Parquet", ("--out", "out")), ("counts, no files", ())):
        polars, clickwake = measure_counts(log, events, runs, *options)
        yield Row(benchmark, polars)
        yield Row(benchmark, clickwake, f"{clickwake.seconds / polars.seconds:.2f}x Polars' time")


if __name__ == "__main__":
    main()
