"""`clickwake run`."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from streams.cli import kafka_options as kafka
from streams.cli.input_options import event_options
from streams.cli.logs import set_up_logging
from streams.cli.options import (
    DIRECTORY,
    counting_options,
    encoding_option,
    items_option,
    list_options,
    setting,
    take_settings,
)


@click.command()
@kafka.connection_options
@setting("--state", type=DIRECTORY, help="Keep a local copy of the state here, so that a restart is quick.")
@click.option("--drain", is_flag=True, help="Process all that is in the topics, close every session, and exit.")
@setting("--warm-start", type=DIRECTORY, help="A replay's state, for a new deployment to start from.")
@kafka.prefix_option
@kafka.input_topic_options
@kafka.items_topic_option
@items_option
@encoding_option
@setting("--instance-id", type=kafka.NAME, help="A name of this worker's own, for static group membership.")
@setting("--shards", type=click.IntRange(1, 1024), help="Fixed when the topics are created.  [default: 4]")
@click.option("--skip-lost-input", is_flag=True, help="Go on although an input topic was trimmed or recreated.")
@setting("--metrics-port", type=click.IntRange(1, 65_535), help="Serve /metrics, /healthz and /readyz here.")
@setting("--metrics-host", default="127.0.0.1")
@setting("--log-format", type=click.Choice(["text", "json"]), default="text")
@setting("--verbose", is_flag=True, help="Log the Kafka clients' warnings too.")
@event_options
@counting_options
@list_options
def run(state: Path | None, **options: Any) -> None:
    """Run a Kafka worker. Start more to scale out."""
    settings, connection, topics = take_settings(options), kafka.connection_from(options), kafka.topics_from(options)
    set_up_logging(as_json=options["log_format"] == "json", verbose=options["verbose"])
    import asyncio

    from state.store import Store
    from streams.kafka.monitoring import monitoring
    from streams.kafka.worker import Worker, WorkerOptions
    from streams.lookup import stored_catalogue

    catalogue = stored_catalogue(None, options["items"], options["encoding"])
    chosen = WorkerOptions(**{name: options[name] for name in WorkerOptions.__dataclass_fields__})
    worker = Worker(connection, topics, settings, chosen)
    with kafka.explaining_kafka_errors(connection), ExitStack() as resources:
        directory = state or Path(resources.enter_context(TemporaryDirectory(prefix="clickwake-state-")))
        store = resources.enter_context(Store(directory))
        if options["metrics_port"]:
            resources.enter_context(monitoring(worker, options["metrics_host"], options["metrics_port"]))
        asyncio.run(worker.run(store, catalogue))
    if worker.drained:
        click.echo("Drained: every session is closed and every list is published.")
    elif chosen.drain:
        raise click.ClickException("Stopped before the drain had finished. Run it again to finish.")
