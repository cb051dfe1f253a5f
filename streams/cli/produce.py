"""`clickwake produce`."""

from typing import Any

import click

from streams.cli import kafka_options as kafka
from streams.cli.input_options import event_options, log_options
from streams.cli.log_files import start_reading
from streams.cli.logs import set_up_logging
from streams.cli.options import take_settings
from streams.cli.terminal import breakdown, counted, printable
from streams.kafka.topics import DEFAULT_PARTITIONS

_REJECTIONS_SHOWN = 10


@click.command()
@log_options
@kafka.connection_options
@click.option("--speed", type=click.FloatRange(0, min_open=True), help="Pace the events: 60 sends an hour a minute.")
@kafka.input_topic_options
@click.option("--partitions", type=click.IntRange(1), default=DEFAULT_PARTITIONS, help="Of the topics that it creates.")
@event_options
def produce(speed: float | None, partitions: int, **options: Any) -> None:
    """Send recorded logs to the input topics, in time order."""
    connection, logs = kafka.connection_from(options), start_reading(options, take_settings(options))
    set_up_logging()
    import asyncio

    from streams.kafka import produce
    from streams.logs.timeline import Timeline, without_repeats

    distinct, repeated = without_repeats(logs())
    timeline = Timeline(distinct)
    timeline.refuse_if_empty()
    with kafka.explaining_kafka_errors(connection):
        asyncio.run(produce.produce(timeline, connection, kafka.topics_from(options), partitions, speed))
    for name in repeated:
        click.echo(f"{printable(name)} repeats another file, and was left out.")
    click.echo(f"Sent {counted(len(timeline), 'event')}.")
    if timeline.skipped:
        click.echo(breakdown(timeline.skipped, "row", "skipped"))
    if len(timeline.rejected):
        click.echo(f"{counted(len(timeline.rejected), 'row')} rejected; `clickwake replay --out` lists them all:")
        for row in timeline.rejected.slice(0, _REJECTIONS_SHOWN).to_pylist():
            click.echo(printable(f"  {row['source']}, line {row['position']}: {row['detail']}"))
