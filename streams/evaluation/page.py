"""A report as one HTML page that fetches nothing."""

from html import escape

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from streams.evaluation.report import Chart, Report, Table

_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2933; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.1rem; margin: 2rem 0 .5rem }
p { white-space: pre-line; color: #52606d }
section { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .6rem; text-align: right; border-bottom: 1px solid #e4e7eb; white-space: nowrap }
th:first-child, td:first-child { text-align: left }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(28rem, 100%), 1fr)); column-gap: 2rem }
"""
_MOST_MARKERS = 20


def page(report: Report, sources: list[str]) -> str:
    charts = "".join(_chart(chart, number) for number, chart in enumerate(report.charts))
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(report.title)}</title>
<style>{_STYLE}</style>
<script>{get_plotlyjs() if charts else ""}</script>
<h1>{escape(report.title)}</h1>
<p>{escape(", ".join(sources))}\n{escape(report.summary)}</p>
{"".join(map(_table, report.tables))}
<div class="charts">{charts}</div>
</html>
"""


def _table(table: Table) -> str:
    headings, *rows = table.cells()
    body = _row("th", headings) + "".join(_row("td", row) for row in rows)
    return f"<section><h2>{escape(table.title)}</h2><table>{body}</table><p>{escape(table.note)}</p></section>"


def _row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _chart(chart: Chart, number: int) -> str:
    figure = go.Figure()
    for name, x, y in chart.lines:
        figure.add_scatter(x=x, y=y, name=name, mode="lines" if len(x) > _MOST_MARKERS else "lines+markers")
    if chart.diagonal:
        end = max((max(line.x) for line in chart.lines), default=1)
        figure.add_shape(type="line", x0=0, y0=0, x1=end, y1=end, line={"color": "#9aa5b1", "dash": "dot", "width": 1})
    axes = {"type": "log", "dtick": "D2"} if chart.logarithmic else {"rangemode": "tozero"}
    figure.update_layout(
        template="plotly_white",
        margin={"l": 60, "r": 10, "t": 30, "b": 50},
        legend={"orientation": "h", "y": 1.1},
        xaxis={"title": chart.x_title} | axes,
        yaxis={"title": chart.y_title} | axes,
    )
    drawn = figure.to_html(
        {"displayModeBar": False}, include_plotlyjs=False, full_html=False, default_height=380, div_id=f"chart-{number}"
    )
    return f"<div><h2>{escape(chart.title)}</h2>{drawn}</div>"
