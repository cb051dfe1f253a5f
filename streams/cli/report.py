"""`clickwake report`."""

from pathlib import Path
from typing import Any

import click

from streams.cli.options import (
    DIRECTORY,
    ID,
    OUTPUT,
    encoding_option,
    items_option,
    list_options,
    setting,
    take_settings,
)
from streams.cli.terminal import printable
from streams.files import refuse_bad_outputs, write_text


@click.command()
@setting("--state", type=DIRECTORY, required=True, help="The state of a replay or of a worker.")
@click.option("--out", type=OUTPUT, required=True, metavar="FILE.html", help="The page to write.")
@click.option(
    "--item", "chosen", type=ID, multiple=True, metavar="ID", help="Analyse this item, not the leading. Repeatable."
)
@click.option(
    "--period",
    type=click.IntRange(1, 3650),
    metavar="DAYS",
    help="The length of the panel's two periods. Default: half of the item's life.",
)
@items_option
@encoding_option
@list_options
def report(state: Path, out: Path, chosen: tuple[str, ...], period: int | None, **options: Any) -> None:
    """One offline page on a state: how many items get a list, observed against chance, panel figures and the lists."""
    settings = take_settings(options)
    refuse_bad_outputs([out], list(filter(None, [options["items"]])))
    from state.store import Store
    from streams.evaluation.page import page
    from streams.lookup import held_shards, stored_catalogue
    from streams.report.analysis import analysis
    from streams.report.stored import read_counts

    with Store(state, read_only=True) as store:
        catalogue = stored_catalogue(store, options["items"], options["encoding"])
        kinds, shards = read_counts(store, settings, catalogue, chosen), list(held_shards(store))
    found = analysis(kinds, shards, catalogue, settings, period)
    write_text(out, page(found, [printable(state.resolve().name)]))
    click.echo(f"{found.text()}\n\nWrote {printable(str(out))}")
