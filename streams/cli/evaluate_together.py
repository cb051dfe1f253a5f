import click


@click.command("together", hidden=True)
def together() -> None:
    raise click.UsageError("Not built yet.")
