"""What an evaluation or a report found, in a form that the terminal, JSON and the page all draw from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from models.kernels import Array

_POINTS_OF_A_CURVE = 200


class Table(NamedTuple):
    title: str
    rows: list[dict[str, Any]]
    columns: dict[str, str]  # the key in a row, and its heading
    note: str = ""
    prose: tuple[str, ...] = ()  # the keys of further columns of text, which a page wraps

    def cells(self) -> list[list[str]]:
        """The headings, then each row."""
        return [list(self.columns.values()), *([_cell(row.get(key)) for key in self.columns] for row in self.rows)]


class Line(NamedTuple):
    name: str
    x: Sequence[float] | Sequence[str]
    y: list[float]
    style: dict[str, Any] | None = None  # Plotly's attributes of a scatter trace


class Chart(NamedTuple):
    title: str
    x_title: str
    y_title: str
    lines: list[Line]
    diagonal: bool = False
    logarithmic: bool = False


class Section(NamedTuple):
    """A part of a page. One inside another starts folded, unless it is the first."""

    title: str
    text: str = ""
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()
    sections: Sequence["Section"] = ()


class Report(NamedTuple):
    title: str
    summary: str
    figures: dict[str, Any]  # for JSON
    tables: list[Table]
    charts: list[Chart]
    sections: Sequence[Section] = ()

    def text(self) -> str:
        return "\n\n".join([self.summary, *map(_aligned, self.tables)])


def curve(name: str, x: Array, y: Array) -> Line:
    """At most a few hundred points, evenly along its length."""
    length = np.cumsum(np.hypot(np.diff(x, prepend=x[0]), np.diff(y, prepend=y[0])))
    kept = np.unique(np.searchsorted(length, np.linspace(0, length[-1], _POINTS_OF_A_CURVE)))
    return Line(name, x[kept].round(5).tolist(), y[kept].round(5).tolist())


def _cell(value: Any) -> str:
    """
    >>> _cell(12345), _cell(0.123456), _cell(None)
    ('12,345', '0.1235', '-')
    """
    if isinstance(value, float):
        return f"{value:.4f}" if value <= 1 else f"{value:.2f}"
    return f"{value:,}" if isinstance(value, int) else str(value or "-")


def _aligned(table: Table) -> str:
    cells = table.cells()
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells]
    return "\n".join([table.title, *lines, table.note]).rstrip()
