"""`python -m benchmarks [NAME]...`."""

import os
import signal
from collections.abc import Iterator
from importlib.metadata import version

import click

from benchmarks.counts import check_agreement, measure_counts, real_clicks
from benchmarks.features import LOGS, measure_features
from benchmarks.formats import measure_formats
from benchmarks.latency import Latency, measure_latencies
from benchmarks.on_kafka import measure_cpu, measure_faust, measure_quix, measure_worker
from benchmarks.process import BenchmarkError
from benchmarks.replay import measure_replay
from benchmarks.report import Result, Row, machine, markdown, progress, table
from benchmarks.scale import measure_scale
from benchmarks.serving import measure_serving

BENCHMARKS = ("kafka", "replay", "counts", "workers", "scale", "latency", "serving", "formats", "features")
POSITIVE = click.IntRange(min=1)


@click.command(context_settings={"show_default": True})
@click.argument("names", nargs=-1, type=click.Choice(BENCHMARKS))
@click.option("--kafka-events", type=POSITIVE, default=5_000_000, help="Events for `clickwake run`.")
@click.option("--replay-events", type=POSITIVE, default=10_000_000, help="Events for `clickwake replay`.")
@click.option("--quix-events", type=POSITIVE, default=300_000, help="Events for Quix Streams: the same log's start.")
@click.option("--faust-events", type=POSITIVE, default=50_000, help="Events for Faust: the same log's start.")
@click.option("--format-events", type=POSITIVE, default=500_000, help="Events in each file of `formats`.")
@click.option("--feature-events", type=POSITIVE, default=1_000_000, help="Events in each large log of `features`.")
@click.option("--log", "logs", type=click.Choice(LOGS), multiple=True, default=LOGS, help="The logs of `features`.")
@click.option("--scale-events", type=POSITIVE, default=35_000_000, help="Events for `scale`: 33 million clicks.")
@click.option("--runs", type=POSITIVE, default=7, help="Runs behind each median of `counts`.")
def main(names: tuple[str, ...], logs: tuple[str, ...], **sizes: int) -> None:
    """Measure Clickwake beside its peers and print Markdown tables. By default every benchmark runs."""
    # Unwind as on Ctrl-C, so that no broker or contender is left running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    chosen, rows, tables = set(names or BENCHMARKS), list[Row](), list[str]()
    try:
        if chosen & {"kafka", "latency"}:
            worker = measure_worker(sizes["kafka_events"])
        if chosen & {"kafka", "replay"}:
            quix = measure_quix(sizes["quix_events"])
            rows.append(Row("kafka", quix))
        if "kafka" in chosen:
            rows += [_against_quix("kafka", result, quix) for result in (measure_faust(sizes["faust_events"]), worker)]
        if "replay" in chosen:
            rows.append(_against_quix("replay", measure_replay(sizes["replay_events"]), quix))
        if "counts" in chosen:
            rows.extend(_count_rows(sizes["runs"]))
        if "workers" in chosen:
            one, four = (measure_cpu(sizes["kafka_events"], workers) for workers in (1, 4))
            ratio = f"{four.seconds / one.seconds:.2f}x one worker's CPU time"
            rows += [Row("workers, CPU time", one), Row("workers, CPU time", four, ratio)]
        if "scale" in chosen:
            replays, memory = measure_scale(sizes["scale_events"])
            rows, tables = rows + replays, [memory]
        if "latency" in chosen:
            tables.append(_latency_table(measure_latencies(int(round(worker.rate / 4, -2)))))
        if "serving" in chosen:
            tables += measure_serving()
        if "formats" in chosen:
            tables.append(measure_formats(sizes["format_events"]))
        if "features" in chosen:
            tables.append(measure_features(sizes["feature_events"], logs))
    except BenchmarkError as error:
        raise click.ClickException(str(error)) from error
    finally:
        # What was measured before a failure took minutes, and still stands.
        if tables := ([table(rows)] if rows else []) + tables:
            broker = "external" if os.environ.get("CLICKWAKE_TEST_BROKER") else f"noida-db {version('noida-db')}"
            click.echo("\n\n".join([*tables, f"Machine: {machine()}. Broker: {broker}."]))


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


def _latency_table(latencies: list[Latency]) -> str:
    lines: list[tuple[str, ...]] = [
        ("Contender", "Events/s", "Median ms", "p99 ms", "p99 against the first"),
        ("---", "--:", "--:", "--:", "--:"),
    ]
    for name, rate, median_ms, p99_ms in latencies:
        lines.append((name, f"{rate:,}", f"{median_ms:.0f}", f"{p99_ms:.0f}", f"{p99_ms / latencies[0].p99_ms:.2f}x"))
    return markdown(lines)


if __name__ == "__main__":
    main()
