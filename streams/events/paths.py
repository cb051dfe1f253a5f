"""Where a field is in a record: the little language of `--column` and of the named formats."""

import re
from typing import NamedTuple


class Where(NamedTuple):
    """The elements of a list whose `key` has this value. A final * stands for any ending."""

    key: str
    value: str


EACH = Where("", "")
Path = tuple[str | Where, ...]
Joined = tuple[Path, ...]
Alternatives = tuple[Joined, ...]

_PATH = re.compile(r"[^.\[\]]+(\.[^.\[\]]+|\[([^=\[\]]+=[^\[\]]+)?\])*\.?")
_STEP = re.compile(r"([^.\[\]]+)|\[([^=\]]*)=?([^\]]*)\]")


def split_source(source: str) -> list[list[str]]:
    """Alternatives, of which the first with a value counts, and in each the parts to join.

    >>> split_source("visitor + params[key=a+b].value | visitor")
    [['visitor', 'params[key=a+b].value'], ['visitor']]
    """
    outside_brackets = r"(?![^\[]*\])"
    alternatives = re.split(rf"\|{outside_brackets}", source) if source.strip() else []
    return [[part.strip() for part in re.split(rf"\+{outside_brackets}", joined)] for joined in alternatives]


def parse_path(text: str) -> Path:
    """
    >>> parse_path("order.lines[kind=product][].sku") == ("order", "lines", Where("kind", "product"), EACH, "sku")
    True
    """
    if not _PATH.fullmatch(text) or text.count("[]") > 1:
        raise ValueError(f"{text!r} is not a name, a position or a path such as order.lines[].sku")
    return tuple(name or Where(key, value) for name, key, value in _STEP.findall(text))


def spell(alternatives: Alternatives) -> str:
    return " | ".join("+".join("".join(map(_spelled, path))[1:] for path in joined) for joined in alternatives)


def _spelled(step: str | Where) -> str:
    if isinstance(step, str):
        return f".{step}"
    return "[]" if step == EACH else f"[{step.key}={step.value}]"
