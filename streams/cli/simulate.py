"""`clickwake simulate`."""

from datetime import datetime
from pathlib import Path

import click

from models.shop.shape import ITEMS_PER_BUNDLE, ShopShape
from streams.errors import InputError

OUTPUT_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.option("--events", type=click.IntRange(min=1), default=1_000_000, help="Rows to write.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="The same seed gives the same file.")
@click.option("--out", type=OUTPUT_FILE, required=True, help="The CSV log, gzipped if the name ends in .gz.")
@click.option("--truth", type=OUTPUT_FILE, help="Also write the planted bundles and promotions, as JSON.")
@click.option("--items", default=ShopShape.items, help="Size of the catalogue.")
@click.option("--clicks-per-day", default=ShopShape.clicks_per_day, help="Average over a week.")
@click.option(
    "--bundles",
    type=int,
    show_default=f"one for every {ITEMS_PER_BUNDLE} items",
    help="Groups of items that are viewed and bought together; 0 for none.",
)
@click.option("--same-shelf", default=ShopShape.same_shelf, help="Chance that a visitor stays among similar items.")
@click.option("--start", type=click.DateTime(["%Y-%m-%d"]), default=str(ShopShape.start), help="First day, in UTC.")
def simulate(
    events: int,
    seed: int,
    out: Path,
    truth: Path | None,
    items: int,
    clicks_per_day: int,
    bundles: int | None,
    same_shelf: float,
    start: datetime,
) -> None:
    """Write the log of a simulated shop, with planted truth."""
    try:
        shape = ShopShape(items, clicks_per_day, bundles, same_shelf, start.date())
    except ValueError as error:
        raise click.UsageError(str(error)) from error

    from streams.simulation import write_log

    try:
        write_log(out, events, seed, shape, truth=truth)
    except InputError as error:
        raise click.UsageError(str(error)) from error
    except OSError as error:
        raise click.UsageError(f"cannot write {error.filename or out}: {error.strerror or error}") from error
    click.echo(f"Wrote {events:,} events to {out}", err=True)
