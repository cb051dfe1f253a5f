"""`clickwake recommend`."""

import json
from pathlib import Path
from typing import Any

import click

from streams.cli.options import DIRECTORY, list_options, setting, take_settings
from streams.cli.terminal import counted, printable

_FIT_VERDICTS = {
    "untested": "too few items to test the fit",
    "fits": "the test accepts that fit",
    "rejected": "the test rejects that fit",
}


@click.command()
@click.argument("item")
@setting("--state", type=DIRECTORY, required=True, help="The state of a replay or of a worker.")
@click.option("--kind", type=click.Choice(["viewed", "bought"]), help="Default: both, and `viewed` with --json.")
@click.option("--json", "as_json", is_flag=True, help="Print the record as it is published.")
@list_options
def recommend(item: str, state: Path, kind: str | None, as_json: bool, **options: Any) -> None:
    """One item's list, and why."""
    if not item:
        raise click.UsageError("ITEM is empty.")
    from streams.lookup import look_up

    records = look_up(item, state, take_settings(options))
    if as_json:
        click.echo(json.dumps(records[kind or "viewed"]))
    else:
        shown = [records[kind]] if kind else [record for record in records.values() if record["n"]]
        click.echo("\n\n".join(map(explained, shown or [records["viewed"]])))


def explained(record: dict[str, Any]) -> str:
    item, fit, threshold = printable(record["item"]), record["fit"], record["threshold"]
    if not record["n"]:
        return f"{item} has no list: in this state no session {record['kind']} it with another item."
    lines = [f"{item} was {record['kind']} together with {counted(record['n'], 'other item')}."]
    if fit == "too_few":
        return f"{lines[0]} No list yet (too_few): a fit needs 10 items, with counts that differ."
    if fit == "no_repeats":
        return f"{lines[0]} No list yet (no_repeats): next to none of them shared more than one session with it."
    chi2 = "" if record["chi2"] is None else f", chi2 = {record['chi2']:.2f}"
    lines.append(
        f"Chance is a logarithmic series with w = {record['w']:.4f} and q = {record['q']:.4f}; "
        f"{_FIT_VERDICTS[fit]} ({fit}{chi2})."
    )
    if threshold is None:
        lines.append("No list: no count is higher than chance would give.")
    elif not record["items"]:
        lines.append("No list: --strict needs a fit that the test accepts.")
    else:
        lines.append(f"Counts from {threshold} up are more than chance would give:")
        lines += [f"{entry['count']:>8,}  {printable(entry['item'])}" for entry in record["items"]]
    return "\n".join(lines)
