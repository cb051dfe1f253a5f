"""`clickwake demo`."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from streams.cli.recommend import recommend
from streams.cli.replay import summary_lines
from streams.settings import Settings

_EVENTS = 400_000
_SETTINGS = Settings(list_size=5)


@click.command()
def demo() -> None:
    """Replay a simulated shop, and print some of its lists and scores."""
    click.echo("Simulating a shop and replaying it. The first run also compiles the engine.", err=True)
    from streams.logs.reader import LogFile, read_log
    from streams.replay.run import replay
    from streams.simulation import write_log

    with TemporaryDirectory(prefix="clickwake-demo-") as folder:
        log, state, out = Path(folder, "shop.csv"), Path(folder, "state"), Path(folder, "out")
        write_log(log, _EVENTS, seed=1)
        started = time.monotonic()
        replayed = replay([read_log(LogFile(log), _SETTINGS)], _SETTINGS, state, out, keep_open=False, started=started)
        click.echo("All of this data is simulated.")
        click.echo("\n".join(summary_lines(replayed, time.monotonic() - started, None)))
        for item in _most_popular(out):
            click.echo()
            recommend([item, "--state", str(state), "--kind", "viewed", "--list-size", "5"], standalone_mode=False)
        click.echo("\nA late buyer's purchase score, event by event:\n" + "\n".join(_scores_of_a_buyer(out)))


def _most_popular(out: Path) -> list[str]:
    import polars as pl

    totals = pl.read_parquet(out / "popularity.parquet").group_by("item").agg(pl.sum("sessions"))
    return totals.sort("sessions", "item", descending=True)["item"].head(3).to_list()


def _scores_of_a_buyer(out: Path) -> list[str]:
    import polars as pl

    buyers = pl.read_parquet(out / "sessions.parquet").filter("purchased", pl.col("clicks").is_between(6, 9))
    scores = pl.read_parquet(out / "scores.parquet").filter(session=buyers["session"][-1])
    return [
        f"  {row['time']:%H:%M:%S}  {row['type']:<5}  {row['item']}  {row['score']:.3f}{'  likely' * row['likely']}"
        for row in scores.iter_rows(named=True)
    ]
