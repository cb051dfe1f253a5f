import click


@click.command("inspect", hidden=True)
def inspect() -> None:
    raise click.UsageError("Not built yet.")
