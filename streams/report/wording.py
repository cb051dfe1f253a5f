"""How the page writes items, days and figures."""

from datetime import date, timedelta

from streams.engine.catalogue import NO_ENTRY, Catalogue

_LONGEST_NAME = 100


def name_of(item: str, catalogue: Catalogue) -> str:
    entry = catalogue.entries.get(item, NO_ENTRY)
    name = f"{_short(entry.title)} [{_short(item)}]" if entry.title and entry.title != item else _short(item)
    return name if entry.available else f"{name} (unavailable)"


def days_from(first: int, last: int) -> str:
    """
    >>> days_from(0, 0), days_from(0, 31)
    ('1970-01-01', '1970-01-01 to 1970-02-01')
    """
    return " to ".join(str(date(1970, 1, 1) + timedelta(day)) for day in sorted({first, last}))


def percent(part: float, whole: float) -> str:
    return f"{part / whole:.1%}" if whole else "-"


def expected(number: float) -> str:
    """
    >>> expected(1234.56), expected(0.0123), expected(1e-9)
    ('1,234.6', '0.012', '< 0.001')
    """
    return f"{number:,.1f}" if number >= 1 else f"{number:.3f}" if number >= 0.001 else "< 0.001"


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "…"
