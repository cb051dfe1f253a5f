"""`clickwake demo`."""

import click

from streams.cli.http_options import free_port_option, speed_option
from streams.cli.logs import set_up_logging
from streams.cli.serving import serve_with_engine
from streams.http.access import Access
from streams.settings import Settings


@click.command()
@free_port_option
@speed_option
def demo(port: int, speed: float) -> None:
    """Watch a simulated shop run through the pipeline, on the dashboard. Nothing is stored."""
    click.echo("All of this data is simulated. The first run takes ten to twenty seconds, to compile.", err=True)
    from streams.http.engine.messages import PlayDemo

    set_up_logging()
    serve_with_engine(PlayDemo(Settings(), speed), Access(port=port), f"A made-up shop at {speed:g} times real speed")
