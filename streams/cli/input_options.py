"""The options that say how events are read."""

import codecs
import zoneinfo
from collections.abc import Iterable

import click

from streams.cli.options import FILE, Parsed, group_of, setting


def _timezone(text: str) -> str:
    if text.upper() == "UTC":
        return "UTC"
    names = {name.lower(): name for name in zoneinfo.available_timezones() - {"localtime", "Factory"}}
    if text.lower() not in names:
        raise ValueError(f"{text!r} is not a time zone such as UTC or Europe/Berlin")
    return names[text.lower()]


def _encoding(text: str) -> str:
    try:
        "".encode(text)
        return codecs.lookup(text).name
    except LookupError:
        raise ValueError(f"{text!r} is not an encoding such as utf-8, cp1252 or utf-16") from None


def _type_meaning(text: str) -> tuple[str, str]:
    name, _, meaning = text.rpartition("=")
    if not name or meaning.lower() not in ("click", "cart", "buy", "skip"):
        raise ValueError(f"{text!r} is not NAME=click, NAME=cart, NAME=buy or NAME=skip")
    return name, meaning.lower()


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
)
log_options = group_of(
    click.argument("files", nargs=-1, type=FILE),
    click.option("--buys", multiple=True, type=FILE, help="A log whose rows are buys unless they name a type."),
    setting("--encoding", type=Parsed(_encoding), default="utf-8", help="The encoding of the files."),
    setting("--time-format", metavar="FORMAT", help="A strftime format for their times, such as '%d/%m/%Y %H:%M'."),
)
