"""Count the earlier part of a log, and hold each method's lists against the sessions of the later part."""

from collections.abc import Callable

import polars as pl

from streams.engine.item_stage import ItemStage
from streams.errors import InputError
from streams.evaluation.report import Chart, Line, Report, Table
from streams.evaluation.together.drift import first_lists, window_effect
from streams.evaluation.together.history import Step, members, replay_split
from streams.evaluation.together.measures import Judged
from streams.evaluation.together.rankings import CUTOFF_NAMES, STRICT, SUGGESTIONS, Lists, published_lists, rival_lists
from streams.evaluation.together.truth import Truth, against_truth
from streams.events.times import format_time
from streams.logs.timeline import Timeline
from streams.settings import Settings

_CUT = (*CUTOFF_NAMES.values(), STRICT)
_COLUMNS = {
    "method": "Method",
    "lists": "Lists",
    "coverage": "Coverage",
    "length": "Length",
    "precision": "Precision",
    "precision_at_5": "Precision@5",
    "hit_rate_at_5": "Hit rate@5",
}
_MEANINGS = """\
Coverage is the share of cases with a list, and length the mean of those lists. Precision is the share of the entries
shown that the session also had. A hit is a case with such an entry among its first 5; one without a list is a miss."""


def evaluate_together(
    timeline: Timeline, settings: Settings, kind: str, test_share: float, truth: Truth | None
) -> Report:
    def at_split(stage: ItemStage, steps: list[Step]) -> tuple[pl.DataFrame, dict[str, Lists]]:
        if not len(stage.pairs[kind].filled_rows()):
            raise InputError(_no_pairs("before", kind))
        counted = members(steps)
        if settings.window_days:
            counted = counted.filter(pl.col("day") > stage.today - settings.window_days)
        return counted, rival_lists(stage, kind, counted, settings) | {
            SUGGESTIONS: published_lists(stage, kind, "suggestions")
        }

    history, (counted, lists) = replay_split(timeline, settings, kind, test_share, at_split)
    cases = members(history.later).filter(pl.len().over("session") > 1).drop("day")
    if not len(cases):
        raise InputError(_no_pairs("after", kind))
    judged = {method: Judged(entries, cases) for method, entries in lists.items()}
    rows = [{"method": method, **entries.figures()} for method, entries in judged.items()]
    tables = {
        "methods": Table(f"Lists of up to {settings.list_size}", rows, _COLUMNS, _MEANINGS),
        "equal_mean_length": _at_equal_lengths(
            "Precision with one length for all items, as many entries as each cut-off shows",
            judged,
            Judged.precision_at_mean_length_of,
        ),
        "equal_lengths": _at_equal_lengths(
            "Precision with each item's list as long as under each cut-off", judged, Judged.precision_at_lengths_of
        ),
        **({"truth": against_truth(lists, counted, truth)} if truth else {}),
        "windows": window_effect(history, cases, settings),
        "first_lists": first_lists(history, settings),
    }
    split = format_time(history.earlier[-1].clock_us)
    sizes = {"earlier_sessions": counted["session"].n_unique(), "later_sessions": cases["session"].n_unique()}
    summary = (
        f"Lists of items {kind} together, from {sizes['earlier_sessions']:,} sessions up to {split}.\n"
        f"The {len(cases):,} cases are the items of the {sizes['later_sessions']:,} later sessions with two or more."
    )
    figures = {"kind": kind, "split": split, **sizes, "cases": len(cases)}
    figures |= {name: table.rows for name, table in tables.items()}
    return Report(f"Items {kind} together", summary, figures, list(tables.values()), [_precision_chart(judged)])


def _no_pairs(side: str, kind: str) -> str:
    return (
        f"No session {side} the split has {kind} two items without being oversized. "
        f"Try another --kind, --test-share or --max-{kind}, or a longer log."
    )


def _at_equal_lengths(
    title: str, judged: dict[str, Judged], precision: Callable[[Judged, Judged], float | None]
) -> Table:
    rows = [{"method": "the cut-off itself"} | {cut: judged[cut].figures()["precision"] for cut in _CUT}]
    for method, entries in judged.items():
        if method not in _CUT:
            rows.append({"method": method} | {cut: precision(entries, judged[cut]) for cut in _CUT})
    return Table(title, rows, {"method": "Method"} | {cut: cut for cut in _CUT})


def _precision_chart(judged: dict[str, Judged]) -> Chart:
    lines = []
    for method, entries in judged.items():
        shown, right = entries.by_length()
        lines.append(Line(method, shown.round(4).tolist(), (right / shown).round(5).tolist()))
    return Chart("Precision as the lists are cut after 1, 2, ... entries", "Entries shown a case", "Precision", lines)
