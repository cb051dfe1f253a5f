import click


@click.command("report", hidden=True)
def report() -> None:
    raise click.UsageError("Not built yet.")
