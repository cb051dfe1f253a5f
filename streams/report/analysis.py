"""The whole page: for each kind the funnel, the featured items and the lists."""

from typing import Any

from state.item_tables import Shard
from streams.engine.catalogue import Catalogue
from streams.evaluation.report import Report, Section, Table
from streams.report.one_item import item_section
from streams.report.stored import Counted
from streams.report.wording import days_from, name_of, percent
from streams.settings import Settings

_ENTRIES_SHOWN = 5
_METHOD = (
    "If visitors chose independently, the numbers of sessions that an item shares with its neighbours would follow a "
    "logarithmic series. Its list has the neighbours whose counts exceed that: its true companions, but also "
    "bestsellers, which meet every item often. The method is that of Böhm, Geyer-Schulz, Hahsler and Jahn, "
    "Repeat-Buying Theory and Its Application for Recommender Services."
)


def analysis(
    kinds: list[Counted], shards: list[Shard], catalogue: Catalogue, settings: Settings, period_days: int | None
) -> Report:
    days = [day for counted in kinds for day in counted.daily["day"].unique()]
    summary = [
        f"Sessions of {days_from(min(days), max(days))}. Cut-off {settings.cutoff}{', strict' * settings.strict}, "
        f"trim {settings.trim:g}, alpha {settings.alpha:g}, at least {settings.min_neighbours} neighbours.",
        _METHOD,
    ]
    if shards[0].of > 1:
        numbers = ", ".join(str(shard.number) for shard in shards)
        extent = "every item" if len(shards) == shards[0].of else "only their items: other workers have the rest"
        summary.insert(1, f"This worker's state holds shards {numbers} of {shards[0].of}, so the page covers {extent}.")
    sections = []
    for counted in kinds:
        title = f"{counted.kind.capitalize()} together"
        if items := [item_section(item, counted, catalogue, settings, period_days) for item in counted.featured]:
            sections.append(Section(f"{title}: single items", sections=items))
        if counted.records:
            sections.append(Section(f"{title}: the lists", tables=[_lists(counted, catalogue)]))
    return Report("Repeat-buying report", "\n".join(summary), {}, [_funnel(kinds, settings)], [], sections)


def _funnel(kinds: list[Counted], settings: Settings) -> Table:
    steps = {
        "Items in a session": "100.0%",
        "With another item in a session": "75.3%",
        f"With {settings.min_neighbours} or more neighbours, whose counts differ": "48.2%",
        "With enough repeats for a series and its χ² test": "13.7%",
        "\N{EM SPACE}The test accepts the series (fits)": "7.1%",
        "\N{EM SPACE}The test rejects it (rejected)": "6.6%",
        "With a series, but too few repeats for the test (untested)": "7.4%",
        "With a list": None,
    }
    rows: list[dict[str, Any]] = [{"step": step, "paper": share} for step, share in steps.items()]
    columns = {"step": "Step"}
    for counted in kinds:
        kind, items, verdicts = counted.kind, len(counted.sessions), counted.verdicts
        paired, tested = verdicts.total(), [verdicts["fits"], verdicts["rejected"]]
        numbers = items, paired, paired - verdicts["too_few"], sum(tested), *tested, verdicts["untested"], counted.lists
        for row, number in zip(rows, numbers, strict=True):
            row |= {kind: number, f"{kind} share": percent(number, items)}
        columns |= {kind: kind.capitalize(), f"{kind} share": "Share"}
    note = "The last column is the paper's Table 1: 9,498 entries of a university's information broker."
    return Table("From items to lists", rows, columns | {"paper": "In the paper"}, note)


def _lists(counted: Counted, catalogue: Catalogue) -> Table:
    def entries(listed: list[dict[str, Any]], remark: str) -> str:
        lines = [f"{name_of(entry['item'], catalogue)} · {entry[remark]}" for entry in listed[:_ENTRIES_SHOWN]]
        rest = len(listed) - len(lines)
        return "\n".join(f"• {line}" for line in lines) + (f"\nand {rest} more" if rest else "")

    rows = [
        {
            "item": name_of(item, catalogue),
            "sessions": sessions,
            "fit": record["fit"],
            "items": entries(record["items"], "count") or "No list",
            "suggestions": entries(record["suggestions"], "source"),
        }
        for item, sessions in counted.sessions.items()
        if (record := counted.records.get(item))
    ]
    columns = {
        "item": "Item",
        "sessions": "Sessions",
        "fit": "Fit",
        "items": "Beyond chance · shared sessions",
        "suggestions": "Suggestions · source",
    }
    paired = counted.verdicts.total()
    extent = "All" if len(rows) == paired else f"{len(rows):,} of the"
    title = f"{extent} {paired:,} items with a neighbour, the most {counted.kind} first"
    note = "`clickwake recommend --all --csv` writes every list in full."
    return Table(title, rows, columns, note, prose=("item", "items", "suggestions"))
