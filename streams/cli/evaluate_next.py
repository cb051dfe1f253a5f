import click


@click.command("next", hidden=True)
def next_click() -> None:
    raise click.UsageError("Not built yet.")
