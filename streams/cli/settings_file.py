"""clickwake.toml in the working directory, as defaults for the commands' options."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from streams.cli.options import Setting
from streams.errors import InputError

SETTINGS_FILE = Path("clickwake.toml")


def read_defaults(commands: Mapping[str, click.Command]) -> dict[str, dict[str, Any]]:
    if not SETTINGS_FILE.exists():
        return {}
    try:
        written = tomllib.loads(SETTINGS_FILE.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(
            f"{SETTINGS_FILE} is not {'UTF-8' if isinstance(error, UnicodeError) else 'TOML'}: {error}"
        ) from error
    values: dict[str, Any] = {}
    for spelling, value in written.items():
        if (key := spelling.lower().replace("_", "-")) in values:
            raise InputError(f"{SETTINGS_FILE} sets `{key}` twice.")
        values[key] = value
    settings = {name: [p for p in command.params if isinstance(p, Setting)] for name, command in commands.items()}
    known = {setting.key for of_command in settings.values() for setting in of_command}
    for key in values.keys() - known:
        hint = "".join(f" Did you mean `{close}`?" for close in difflib.get_close_matches(key, known, 1))
        raise InputError(f"{SETTINGS_FILE} has the unknown key `{key}`.{hint}")
    # An empty value sets nothing, as with a variable.
    given = {key: value for key, value in values.items() if value != ""}
    return {
        name: {str(setting.name): _as_typed(given[setting.key], setting) for setting in found if setting.key in given}
        for name, found in settings.items()
    }


def _as_typed(value: Any, setting: Setting) -> str | list[str]:
    """As text, so that a value passes the same checks as on the command line."""
    if not setting.multiple:
        if isinstance(value, dict | list):
            raise InputError(f"In {SETTINGS_FILE}, `{setting.key}` takes one value, not a list or a table.")
        return _checked(str(value), setting)
    if isinstance(value, dict):
        value = [f"{name}={meaning}" for name, meaning in value.items()]
    return [_checked(str(part), setting) for part in (value if isinstance(value, list) else [value])]


def _checked(text: str, setting: Setting) -> str:
    """Click would blame a bad value on a flag that the user never typed."""
    if isinstance(setting.type, click.Path):
        # Only the command that uses a path needs it to exist. No shell has expanded its tilde.
        return os.path.expanduser(text)  # noqa: PTH111 - Path.expanduser raises for an unknown user
    try:
        setting.type.convert(text, setting, None)
    except click.BadParameter as error:
        raise InputError(f"In {SETTINGS_FILE}, `{setting.key}`: {error.message}") from error
    return text
