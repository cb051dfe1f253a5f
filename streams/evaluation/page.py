"""A report as one HTML page that fetches nothing."""

from collections.abc import Sequence
from html import escape
from typing import Any

from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from streams.evaluation.report import Chart, Report, Section, Table

_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2933; max-width: 78rem; margin: 2rem auto; padding: 0 1rem }
h1, h2, h3, p, summary { overflow-wrap: anywhere }
h2 { margin: 3rem 0 .5rem; border-bottom: 2px solid #1f2933 }
h3 { font-size: 1.05rem; margin: 1.5rem 0 .5rem }
p { white-space: pre-line; color: #52606d }
nav a { margin-right: 1.5rem }
section { overflow-x: auto; min-width: 0 }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .6rem; text-align: right; vertical-align: top; border-bottom: 1px solid #e4e7eb }
td { white-space: nowrap }
th:first-child, td:first-child, .prose { text-align: left }
td.prose { white-space: pre-line; overflow-wrap: anywhere; min-width: 12rem }
details { border: 1px solid #cbd2d9; border-radius: 6px; margin: .5rem 0; padding: .5rem 1rem }
summary { cursor: pointer; font-weight: 600 }
input { font: inherit; padding: .3rem .6rem; margin-bottom: .5rem }
.long { max-height: 85vh; overflow-y: auto; font-size: 13px }
.long .prose { width: 34% }
.long .prose:first-child { width: 20% }
.long th { position: sticky; top: 0; background: white }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(28rem, 100%), 1fr)); column-gap: 2rem }
[data-figure] { height: 400px }
"""
# A chart is drawn once it has a size, which in a folded section is when that opens.
_SCRIPT = """
const sized = new ResizeObserver(entries => entries.forEach(({target}) => {
  if (!target.clientWidth) return;
  sized.unobserve(target);
  Plotly.newPlot(target, JSON.parse(target.dataset.figure));
}));
document.querySelectorAll("[data-figure]").forEach(chart => sized.observe(chart));
document.querySelectorAll("input").forEach(input => input.addEventListener("input", () => {
  const wanted = input.value.toLowerCase();
  for (const row of input.nextElementSibling.querySelectorAll("tbody tr"))
    row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
}));
"""
_MOST_MARKERS = 20
_LONG_TABLE = 50


def page(report: Report, sources: list[str]) -> str:
    places = list(enumerate(report.sections))
    links = "".join(f'<a href="#part-{number}">{escape(section.title)}</a>' for number, section in places)
    parts = "".join(f'<h2 id="part-{number}">{escape(part.title)}</h2>{_section(part)}' for number, part in places)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(report.title)}</title>
<style>{_STYLE}</style>
<h1>{escape(report.title)}</h1>
<p>{escape(", ".join(sources))}\n{escape(report.summary)}</p>
<nav>{links}</nav>
{"".join(map(_table, report.tables))}{_charts(report.charts)}{parts}
<script>{get_plotlyjs() if report.charts or _has_charts(report.sections) else ""}</script>
<script>{_SCRIPT}</script>
</html>
"""


def _has_charts(sections: Sequence[Section]) -> bool:
    return any(section.charts or _has_charts(section.sections) for section in sections)


def _section(section: Section) -> str:
    folded = "".join(
        f"<details{'' if number else ' open'}><summary>{escape(part.title)}</summary>{_section(part)}</details>"
        for number, part in enumerate(section.sections)
    )
    return f"<p>{escape(section.text)}</p>{_charts(section.charts)}{''.join(map(_table, section.tables))}{folded}"


def _table(table: Table) -> str:
    classes = [' class="prose"' if key in table.prose else "" for key in table.columns]

    def row(tag: str, cells: list[str]) -> str:
        marked = (f"<{tag}{kind}>{escape(cell)}</{tag}>" for kind, cell in zip(classes, cells, strict=True))
        return f"<tr>{''.join(marked)}</tr>"

    headings, *rows = table.cells()
    drawn = f"<table><thead>{row('th', headings)}</thead><tbody>{''.join(row('td', cells) for cells in rows)}</table>"
    if len(rows) > _LONG_TABLE:
        label = escape(f"Find by {headings[0].lower()}")
        drawn = f'<input type="search" placeholder="{label}" aria-label="{label}"><div class="long">{drawn}</div>'
    return f"<section><h3>{escape(table.title)}</h3>{drawn}<p>{escape(table.note)}</p></section>"


def _charts(charts: Sequence[Chart]) -> str:
    return f'<div class="charts">{"".join(map(_chart, charts))}</div>'


def _chart(chart: Chart) -> str:
    traces = [
        {"x": x, "y": y, "name": name, "mode": "lines" if len(x) > _MOST_MARKERS else "lines+markers"} | (style or {})
        for name, x, y, style in chart.lines
    ]
    layout = {
        "margin": {"l": 60, "r": 10, "t": 30, "b": 50},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        "xaxis": _axis(chart, chart.x_title, [x for line in chart.lines for x in line.x]),
        "yaxis": _axis(chart, chart.y_title, [y for line in chart.lines for y in line.y]),
    }
    shapes = []
    if chart.diagonal:
        end = max((max(line.x) for line in chart.lines), default=1)
        dotted = {"color": "#9aa5b1", "dash": "dot", "width": 1}
        shapes.append({"type": "line", "x0": 0, "y0": 0, "x1": end, "y1": end, "line": dotted})
    config = {"displayModeBar": False, "responsive": True}
    figure = to_json_plotly({"data": traces, "layout": layout | {"shapes": shapes}, "config": config})
    place = f'<div class="plotly-graph-div" data-figure="{escape(figure)}"></div>'
    return f"<section><h3>{escape(chart.title)}</h3>{place}</section>"


def _axis(chart: Chart, title: str, values: list[Any]) -> dict[str, Any]:
    axis = {"title": {"text": title}, "gridcolor": "#e4e7eb", "zeroline": False, "automargin": True}
    if any(isinstance(value, str) for value in values):
        return axis | {"type": "category"}
    if not chart.logarithmic:
        return axis | {"rangemode": "tozero"}
    span = max(values, default=1) / (min(values, default=1) or 1)
    ticks = "D1" if span < 10 else "D2" if span <= 1000 else 1  # every digit; 1, 2 and 5; powers of ten
    return axis | {"type": "log", "dtick": ticks, "minorloglabels": "complete"}
