import click


@click.command("serve", hidden=True)
def serve() -> None:
    raise click.UsageError("Not built yet.")
