"""`clickwake evaluate`."""

from typing import cast

import click

from streams.cli.evaluate_next import next_click
from streams.cli.evaluate_purchases import purchases
from streams.cli.evaluate_together import together
from streams.cli.settings_file import read_defaults


@click.group(commands=[next_click, purchases, together])
@click.pass_context
def evaluate(context: click.Context) -> None:
    """Measure quality on your own log."""
    # The settings file has been applied to the top-level commands only.
    context.default_map = read_defaults(
        {**cast(click.Group, context.find_root().command).commands, **evaluate.commands}
    )
