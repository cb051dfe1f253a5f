"""clickwake.toml in the working directory, as defaults for the commands' options."""

import difflib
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
        raise InputError(f"{SETTINGS_FILE} is not TOML in UTF-8: {error}") from error
    values = {key.lower().replace("_", "-"): value for key, value in written.items()}
    settings = {name: [p for p in command.params if isinstance(p, Setting)] for name, command in commands.items()}
    known = {setting.key for of_command in settings.values() for setting in of_command}
    for key in values.keys() - known:
        hint = "".join(f" Did you mean `{close}`?" for close in difflib.get_close_matches(key, known, 1))
        raise InputError(f"{SETTINGS_FILE} has the unknown key `{key}`.{hint}")
    return {
        name: {str(setting.name): _as_typed(values[setting.key], setting) for setting in found if setting.key in values}
        for name, found in settings.items()
    }


def _as_typed(value: Any, setting: Setting) -> str | list[str]:
    """As text, so that a value passes the same checks as on the command line."""
    if not setting.multiple:
        return str(value)
    if isinstance(value, dict):
        return [f"{name}={meaning}" for name, meaning in value.items()]
    return list(map(str, value)) if isinstance(value, list) else [str(value)]
