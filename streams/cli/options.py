"""The options that commands share. Each is a setting: a flag, a CLICKWAKE_ variable or a key in clickwake.toml."""

import codecs
import dataclasses
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from streams.settings import DAY_US, Settings, format_duration, parse_duration

_Command = TypeVar("_Command", bound=Callable[..., Any])
_DEFAULTS = Settings()
_MAX_ITEMS_IN_A_SESSION = 1000


class Setting(click.Option):
    def __init__(self, declarations: list[str], **attributes: Any) -> None:
        self.key = declarations[0].removeprefix("--").partition("/")[0]
        variable = "CLICKWAKE_" + self.key.upper().replace("-", "_")
        super().__init__(declarations, envvar=variable, show_default=True, **attributes)


class Parsed(click.ParamType):
    """Unlike a plain function given as a type, this shows the parser's own message."""

    name = "text"

    def __init__(self, parse: Callable[[str], Any]) -> None:
        self._parse = parse

    def convert(self, value: Any, parameter: click.Parameter | None, context: click.Context | None) -> Any:
        try:
            return self._parse(str(value))
        except ValueError as error:
            self.fail(str(error), parameter, context)


class _Share(click.FloatRange):
    def convert(self, value: Any, parameter: click.Parameter | None, context: click.Context | None) -> Any:
        if math.isnan(share := super().convert(value, parameter, context)):
            self.fail(f"{value!r} is not a number.", parameter, context)
        return share


def setting(*declarations: str, **attributes: Any) -> Callable[[_Command], _Command]:
    return click.option(*declarations, cls=Setting, **attributes)


def group_of(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def take_settings(options: dict[str, Any]) -> Settings:
    """Remove the engine's settings from a command's options."""
    names = [field.name for field in dataclasses.fields(Settings) if field.name in options]
    settings = Settings(**{name: options.pop(name) for name in names})
    if settings.learner != _DEFAULTS.learner:
        from models.learners.extra import check_installed

        check_installed(settings.learner)
    return settings


def _encoding(text: str) -> str:
    try:
        "".encode(text)
        return codecs.lookup(text).name
    except LookupError:
        raise ValueError(f"{text!r} is not an encoding such as utf-8, cp1252 or utf-16") from None


def _duration(flag: str, name: str, description: str) -> Callable[[Any], Any]:
    default = format_duration(getattr(_DEFAULTS, name))
    return setting(flag, name, type=Parsed(parse_duration), metavar="DURATION", default=default, help=description)


def _window_days(text: str) -> int:
    if text.strip().lower() == "all":
        return 0
    days, rest = divmod(parse_duration(text), DAY_US)
    if rest or not days:
        raise ValueError(f"{text!r} is neither `all` nor whole days, such as 90d")
    return days


ID = Parsed(lambda text: text.encode().decode())  # a shell can pass bytes that are not UTF-8
DIRECTORY = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)
_ITEM_LIMIT = click.IntRange(1, _MAX_ITEMS_IN_A_SESSION)

counting_options = group_of(
    _duration("--gap", "gap_us", "The silence that ends a session."),
    _duration("--grace", "grace_us", "How far out of order events may come, with counts still exact."),
    _duration("--buy-delay", "buy_delay_us", "How far the buys may lag behind the clicks."),
    _duration("--max-jump", "max_jump_us", "An event further ahead of the clock needs another session's confirmation."),
    setting(
        "--window",
        "window_days",
        type=Parsed(_window_days),
        callback=lambda _context, _parameter, days: days or None,
        default="all",
        metavar="all|DAYS",
        help="How many days of counts to keep, such as 90d.",
    ),
    setting("--max-viewed", type=_ITEM_LIMIT, default=_DEFAULTS.max_viewed, help="More clicked items add no pairs."),
    setting("--max-bought", type=_ITEM_LIMIT, default=_DEFAULTS.max_bought, help="More bought items add no pairs."),
    setting("--learner", type=click.Choice(["xgboost", "logistic", "fm"]), default=_DEFAULTS.learner),
    setting("--counts-only", is_flag=True, help="Leave out scores and training."),
)
list_options = group_of(
    setting("--cutoff", type=click.IntRange(1, 3), default=_DEFAULTS.cutoff, help="1 is the strictest cut-off."),
    setting(
        "--trim", type=_Share(0, 0.5), default=_DEFAULTS.trim, help="The share of high counts that the fit ignores."
    ),
    setting("--alpha", type=_Share(0, 1, True, True), default=_DEFAULTS.alpha, help="The level of the test of fit."),
    setting("--min-neighbours", type=click.IntRange(2), default=_DEFAULTS.min_neighbours, help="Fewer get no fit."),
    setting("--strict", is_flag=True, help="List only the items whose counts pass the test of fit."),
    setting("--list-size", type=click.IntRange(1, 200), default=_DEFAULTS.list_size, help="The longest list."),
)
items_option = setting("--items", type=FILE, help="The catalogue: titles, categories and availability.")
encoding_option = setting("--encoding", type=Parsed(_encoding), default="utf-8", help="The encoding of the files.")
