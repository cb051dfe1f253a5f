"""The settings that decide what is counted and listed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from streams.errors import InputError

if TYPE_CHECKING:
    from models.repeat_buying import FitRule

SECOND_US = 1_000_000
MINUTE_US = 60 * SECOND_US
HOUR_US = 60 * MINUTE_US
DAY_US = 24 * HOUR_US
_UNITS_US = {"d": DAY_US, "h": HOUR_US, "m": MINUTE_US, "s": SECOND_US, "ms": 1000}
_LONGEST_DURATION_US = 36_500 * DAY_US


@dataclass(frozen=True)
class Settings:
    gap_us: int = 30 * MINUTE_US
    grace_us: int = MINUTE_US
    buy_delay_us: int = 0
    max_jump_us: int = 30 * DAY_US
    window_days: int | None = None
    max_viewed: int = 30
    max_bought: int = 100
    timezone: str = "UTC"
    counts_only: bool = False
    learner: str = "xgboost"
    cutoff: int = 1
    trim: float = 0.025
    alpha: float = 0.01
    min_neighbours: int = 10
    strict: bool = False
    list_size: int = 20
    types: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    format: str | None = None

    @property
    def fit_rule(self) -> "FitRule":
        from models.repeat_buying import FitRule

        return FitRule(self.cutoff, self.trim, self.alpha, self.min_neighbours)

    @property
    def lateness_us(self) -> int:
        return self.gap_us + self.grace_us

    @property
    def close_after_us(self) -> int:
        """A late buy can label a session, lengthen it or join two, so nothing of it is final any sooner."""
        return self.lateness_us + self.buy_delay_us

    def counting(self) -> dict[str, str]:
        """The options that a state is bound to, as a user would type them."""
        return {
            "--gap": format_duration(self.gap_us),
            "--max-viewed": str(self.max_viewed),
            "--max-bought": str(self.max_bought),
            "--timezone": self.timezone,
            "--counts-only": "on" if self.counts_only else "off",
        }

    def check_counting(self, stored: Mapping[str, str], place: str, remedy: str) -> None:
        for option, value in self.counting().items():
            if stored[option] != value:
                raise InputError(
                    f"{place} was counted with {option} {stored[option]}, not {value}, and the two do not add up. "
                    f"Use that setting, or {remedy}."
                )


def parse_duration(text: str) -> int:
    """Microseconds.

    >>> parse_duration("1.5h") == parse_duration("1h30m") == 90 * MINUTE_US
    True
    """
    part = r"(\d+(?:\.\d+)?)\s*(ms|[dhms])"
    spelled = text.strip().lower()
    if spelled != "0" and not re.fullmatch(rf"(?:{part}\s*)+", spelled):
        raise ValueError(f"{text!r} is not a duration such as 45s, 30m, 12h or 90d")
    duration_us = sum(float(number) * _UNITS_US[unit] for number, unit in re.findall(part, spelled))
    if duration_us > _LONGEST_DURATION_US:
        raise ValueError(f"{text!r} is more than 100 years")
    return round(duration_us)


def format_duration(duration_us: int) -> str:
    """
    >>> format_duration(90 * MINUTE_US)
    '90m'
    """
    for unit, unit_us in _UNITS_US.items():
        if duration_us and duration_us % unit_us == 0:
            return f"{duration_us // unit_us}{unit}"
    return f"{duration_us / SECOND_US:g}s"
