"""The options that say how events are read."""

import zoneinfo
from collections.abc import Iterable
from pathlib import Path

import click

from streams.cli.log_files import expand
from streams.cli.options import Parsed, encoding_option, group_of, setting
from streams.events.formats import FORMATS, MAPPED_FIELDS
from streams.events.paths import parse_path, split_source

_LOGS = click.Path(path_type=Path)


def _timezone(text: str) -> str:
    if text.upper() == "UTC":
        return "UTC"
    names = {name.lower(): name for name in zoneinfo.available_timezones() - {"localtime", "Factory"}}
    if text.lower() not in names:
        raise ValueError(f"{text!r} is not a time zone such as UTC or Europe/Berlin")
    return names[text.lower()]


def _type_meaning(text: str) -> tuple[str, str]:
    name, _, meaning = text.rpartition("=")
    if not name or meaning.lower() not in ("click", "cart", "buy", "skip"):
        raise ValueError(f"{text!r} is not NAME=click, NAME=cart, NAME=buy or NAME=skip")
    return name, meaning.lower()


def _column(text: str) -> tuple[str, str]:
    field, is_assigned, source = (part.strip() for part in text.partition("="))
    if not is_assigned or field.lower() not in MAPPED_FIELDS:
        raise ValueError(f"{text!r} is not FIELD=COLUMN, with one of the fields {', '.join(MAPPED_FIELDS)}")
    for joined in split_source(source):
        for part in joined:
            parse_path(part)
    return field.lower(), source


def _as_dict(_context: click.Context, _parameter: click.Parameter, pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    return dict(pairs)


event_options = group_of(
    setting("--timezone", type=Parsed(_timezone), default="UTC", help="The zone of days, and of times without one."),
    setting(
        "--type",
        "types",
        type=Parsed(_type_meaning),
        multiple=True,
        callback=_as_dict,
        metavar="NAME=click|cart|buy|skip",
        help="What an event type means. Repeatable.",
    ),
    setting(
        "--column",
        "columns",
        type=Parsed(_column),
        multiple=True,
        callback=_as_dict,
        metavar="FIELD=COLUMN",
        help="Where a field is: a name, a position, a path such as items[].sku, or several joined by +. Repeatable.",
    ),
    setting("--format", type=click.Choice(list(FORMATS), case_sensitive=False), help="If it is not recognised."),
)
log_options = group_of(
    click.argument("files", nargs=-1, type=_LOGS, callback=expand),
    click.option("--buys", multiple=True, type=_LOGS, callback=expand, help="Logs whose rows are buys by default."),
    click.option("--unrelated-buys", is_flag=True, help="Go on although no buy is in a session that has a click."),
    encoding_option,
    setting("--time-format", metavar="FORMAT", help="A strftime format for their times, such as '%d/%m/%Y %H:%M'."),
)
