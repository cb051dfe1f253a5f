"""An item's record, explained for a terminal."""

from typing import Any

from models.repeat_buying import by_chance
from streams.cli.terminal import counted, printable
from streams.engine.catalogue import NO_ENTRY, Catalogue
from streams.settings import Settings

_FIT_VERDICTS = {
    "untested": "too few items to test the fit",
    "fits": "the test accepts that fit",
    "rejected": "the test rejects that fit",
}


def explained(record: dict[str, Any], catalogue: Catalogue, settings: Settings) -> str:
    lines = _outliers(record, catalogue, settings)
    if record["suggestions"]:
        lines.append("Suggestions for a storefront:")
        lines += [f"{entry['source']:>10}  {_named(entry['item'], catalogue)}" for entry in record["suggestions"]]
    return "\n".join(lines)


def _outliers(record: dict[str, Any], catalogue: Catalogue, settings: Settings) -> list[str]:
    item, fit, threshold = _named(record["item"], catalogue), record["fit"], record["threshold"]
    if not record["n"]:
        return [f"{item} has no list: in this state no session {record['kind']} it with another item."]
    opening = f"{item} was {record['kind']} together with {counted(record['n'], 'other item')}."
    if fit == "too_few":
        needs = f"{settings.min_neighbours} items, with counts that differ"
        return [f"{opening} No list yet (too_few): a fit needs {needs}."]
    if fit == "no_repeats":
        return [f"{opening} No list yet (no_repeats): next to none of them shared more than one session with it."]
    chi2 = "" if record["chi2"] is None else f", chi2 = {record['chi2']:.2f}"
    lines = [
        opening,
        f"Chance is a logarithmic series with w = {record['w']:.4f} and q = {record['q']:.4f}; "
        f"{_FIT_VERDICTS[fit]} ({fit}{chi2}).",
    ]
    if threshold is None:
        return [*lines, "No list: no count is higher than chance would give."]
    if not record["items"]:
        return [*lines, "No list: --strict needs a fit that the test accepts."]
    lines.append(f"Counts from {threshold} up are more than chance would give (cut-off {settings.cutoff}):")
    lines.append("     count  by chance")
    _, expected = by_chance(record["n"], record["q"], [entry["count"] for entry in record["items"]])
    for entry, as_high in zip(record["items"], expected, strict=True):
        chance = f"{as_high:.3f}" if as_high >= 0.001 else "<0.001"
        lines.append(f"{entry['count']:>10,}  {chance:>9}  {_named(entry['item'], catalogue)}")
    return [*lines, "By chance: how many of its neighbours would reach that count if visitors chose independently."]


def _named(item: str, catalogue: Catalogue) -> str:
    entry = catalogue.entries.get(item, NO_ENTRY)
    notes = [*([entry.title] if entry.title else []), *([] if entry.available else ["unavailable"])]
    return printable(f"{item} ({'; '.join(notes)})" if notes else item)
