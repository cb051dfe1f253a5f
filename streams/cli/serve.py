"""`clickwake serve`."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from streams.cli import kafka_options as kafka
from streams.cli.http_options import access_from, access_options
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
from streams.cli.serving import announce, serve_with_engine


@click.command()
@setting("--state", type=DIRECTORY, help="Run the pipeline on this state, which may be new or a replay's.")
@items_option
@encoding_option
@kafka.optional_connection_options
@kafka.prefix_option
@kafka.input_topic_options
@kafka.items_topic_option
@access_options
@setting("--log-format", type=click.Choice(["text", "json"]), default="text")
@setting("--verbose", is_flag=True, help="Log the libraries' warnings too.")
@event_options
@counting_options
@list_options
def serve(state: Path | None, **options: Any) -> None:
    """Serve the HTTP API and the dashboard.

    With --state it runs the pipeline itself, and takes events by POST. With --broker it follows the workers' topics,
    and forwards posted events to them.
    """
    settings, access, follows = take_settings(options), access_from(options), _follows_kafka(state, options["broker"])
    set_up_logging(as_json=options["log_format"] == "json", verbose=options["verbose"])
    if state and not follows:
        from streams.http.engine.messages import TakePosts

        serve_with_engine(TakePosts(settings, state, options["items"], options["encoding"]), access, "Posted events")
        return
    if click.get_current_context().get_parameter_source("items") == ParameterSource.COMMANDLINE:
        raise click.UsageError(
            "With --broker the catalogue comes from its topic. `clickwake produce --items` sends it."
        )
    connection, topics = kafka.connection_from(options), kafka.topics_from(options)
    from streams.http import server
    from streams.http.backends.following import Following
    from streams.http.view.view import View
    from streams.kafka.admin import Admin

    with access.listen() as listener, kafka.explaining_kafka_errors(connection), Admin(connection) as admin:
        backend = Following(View(f"Kafka, prefix {topics.prefix}"), connection, admin, topics, settings)
        server.serve(backend, access, listener, announce)


def _follows_kafka(state: Path | None, broker: str | None) -> bool:
    """A worker's settings name both, so there the flag decides."""
    if bool(state) != bool(broker):
        return bool(broker)
    source_of = click.get_current_context().get_parameter_source
    flags = [name for name in ("state", "broker") if source_of(name) == ParameterSource.COMMANDLINE]
    if len(flags) != 1:
        raise click.UsageError("Pass either --state, to run the pipeline here, or --broker, to follow Kafka workers.")
    return flags == ["broker"]
