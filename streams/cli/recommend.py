"""`clickwake recommend`."""

import json
from pathlib import Path
from typing import Any

import click

from streams.cli.options import DIRECTORY, ID, encoding_option, items_option, list_options, setting, take_settings


@click.command()
@click.argument("item", type=ID, required=False)
@setting("--state", type=DIRECTORY, required=True, help="The state of a replay or of a worker.")
@click.option("--all", "of_all", is_flag=True, help="Every item's lists, with --csv or --json.")
@click.option("--kind", type=click.Choice(["viewed", "bought"]), help="Default: both, but `viewed` for ITEM --json.")
@click.option("--json", "as_json", is_flag=True, help="Print records as they are published, one a line.")
@click.option("--csv", "as_csv", is_flag=True, help="Print a row for each entry, with titles, for a spreadsheet.")
@items_option
@encoding_option
@list_options
def recommend(
    item: str | None, state: Path, of_all: bool, kind: str | None, as_json: bool, as_csv: bool, **options: Any
) -> None:
    """One item's list, and why; or all lists."""
    if of_all == (item is not None) or item == "":
        raise click.UsageError("Name one ITEM, or pass --all.")
    if as_json + as_csv not in ((1,) if of_all else (0, 1)):
        raise click.UsageError("Choose either --csv or --json.")
    from state.store import Store
    from streams import lookup
    from streams.cli.list_sheet import write_sheet
    from streams.cli.list_wording import explained
    from streams.events.messages import encode_records

    settings = take_settings(options)
    kinds = [kind] if kind else ["viewed"] if item and as_json else ["viewed", "bought"]
    with Store(state, read_only=True) as store:
        catalogue = lookup.stored_catalogue(store, options["items"], options["encoding"])
        tables = (
            lookup.look_up(item, kinds, store, settings, catalogue)
            if item
            else lookup.all_lists(kinds, store, settings, catalogue)
        )
        if as_csv:
            write_sheet(tables, catalogue, click.get_binary_stream("stdout"))
        elif as_json:
            for table in tables:
                click.echo(b"\n".join(encode_records(table)))
        else:
            records = [json.loads(encode_records(table)[0]) for table in tables]
            shown = [record for record in records if record["n"]] or records[:1]
            click.echo("\n\n".join(explained(record, catalogue, settings) for record in shown))
