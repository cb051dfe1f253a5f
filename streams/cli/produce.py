"""`clickwake produce`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streams.cli import kafka_options as kafka
from streams.cli.input_options import event_options, log_options
from streams.cli.log_files import start_reading
from streams.cli.logs import set_up_logging
from streams.cli.options import items_option, take_settings
from streams.cli.terminal import breakdown, counted, printable
from streams.kafka.topics import DEFAULT_PARTITIONS

if TYPE_CHECKING:
    from streams.logs.timeline import Timeline

_REJECTIONS_SHOWN = 10


@click.command()
@log_options
@kafka.connection_options
@click.option("--speed", type=click.FloatRange(0, min_open=True), help="Pace the events: 60 sends an hour a minute.")
@kafka.input_topic_options
@click.option("--partitions", type=click.IntRange(1), default=DEFAULT_PARTITIONS, help="Of the topics that it creates.")
@items_option
@kafka.items_topic_option
@event_options
def produce(speed: float | None, partitions: int, items: Path | None, **options: Any) -> None:
    """Send recorded logs to the input topics, in time order, and a catalogue to its topic."""
    connection, topics, settings = kafka.connection_from(options), kafka.topics_from(options), take_settings(options)
    logs = start_reading(options, settings) if options["files"] or options["buys"] or not items else None
    set_up_logging()
    import asyncio

    from streams.kafka import produce
    from streams.logs.catalogue_file import read_catalogue
    from streams.logs.timeline import Timeline, without_repeats

    distinct, repeated = without_repeats(logs() if logs else [])
    timeline = Timeline(distinct)
    if logs:
        timeline.refuse_if_empty()
    with kafka.explaining_kafka_errors(connection):
        if items:
            entries = read_catalogue(items, options["encoding"])
            asyncio.run(produce.produce_catalogue(entries, connection, topics.items))
            click.echo(f"Sent {counted(len(entries), 'item')}.")
        if logs:
            asyncio.run(produce.produce(timeline, connection, topics, partitions, speed))
            _report(timeline, repeated)


def _report(timeline: "Timeline", repeated: list[str]) -> None:
    for name in repeated:
        click.echo(f"{printable(name)} repeats another file, and was left out.")
    click.echo(f"Sent {counted(len(timeline), 'event')}.")
    if timeline.skipped:
        click.echo(breakdown(timeline.skipped, "row", "skipped"))
    if len(timeline.rejected):
        click.echo(f"{counted(len(timeline.rejected), 'row')} rejected; `clickwake replay --out` lists them all:")
        for row in timeline.rejected.slice(0, _REJECTIONS_SHOWN).to_pylist():
            click.echo(printable(f"  {row['source']}, line {row['position']}: {row['detail']}"))
