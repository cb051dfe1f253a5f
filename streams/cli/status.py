"""`clickwake status`."""

from typing import TYPE_CHECKING, Any

import click

from streams.cli import kafka_options as kafka
from streams.cli.logs import set_up_logging
from streams.cli.terminal import breakdown, counted

if TYPE_CHECKING:
    from streams.kafka.status import Status


@click.command()
@kafka.connection_options
@kafka.prefix_option
def status(prefix: str, **options: Any) -> None:
    """Say whether the workers are keeping up. It watches them for three seconds."""
    connection = kafka.connection_from(options)
    set_up_logging()
    import asyncio

    from streams.kafka.status import read_status

    with kafka.explaining_kafka_errors(connection):
        click.echo("\n".join(_lines(asyncio.run(read_status(connection, prefix)))))


def _lines(found: "Status") -> list[str]:
    from streams.engine.clock import NEVER
    from streams.events.times import format_time
    from streams.kafka.buy_lag import advice, is_serious

    clock = "" if found.clock_us == NEVER else f", up to {format_time(found.clock_us)}"
    lines = [_verdict(found), f"{counted(found.events, 'event')} accepted{clock}."]
    for counts, verb in ((found.rejected, "rejected"), (found.skipped, "skipped")):
        lines += [breakdown(counts, "message", verb)] if counts else []
    if found.model:
        lines.append(f"Model {found.model.version}, trained at {format_time(max(found.model.trained_at_us, 0))}.")
    else:
        lines.append("No purchase model yet.")
    return lines + ([advice(found.buy_lag)] if is_serious(found.buy_lag) else [])


def _verdict(found: "Status") -> str:
    waiting = f"{counted(found.unread, 'input message')} and {counted(found.unread_blocks, 'internal block')} waiting"
    if not found.workers:
        return f"Not running: no workers, {counted(found.unread, 'input message')} waiting."
    workers = counted(found.workers, "worker")
    if not found.is_moving:
        return f"Not running: {workers} in the group but stopped, stuck or restoring, {waiting}."
    rates = f"reading {found.read_a_second:,.0f} messages a second of {found.arriving_a_second:,.0f} arriving"
    if not found.unread and not found.unread_blocks:
        return f"Keeping up: {workers}, {found.arriving_a_second:,.0f} messages a second."
    is_gaining = found.read_a_second > found.arriving_a_second
    return f"{'Catching up' if is_gaining else 'Behind'}: {workers} {rates}, {waiting}."
