"""The `clickwake` command."""

import sys
from io import TextIOWrapper
from typing import Any, cast

import click

from streams.cli.demo import demo
from streams.cli.evaluate import evaluate
from streams.cli.explain import explain
from streams.cli.inspect import inspect
from streams.cli.produce import produce
from streams.cli.recommend import recommend
from streams.cli.replay import replay
from streams.cli.report import report
from streams.cli.run import run
from streams.cli.serve import serve
from streams.cli.settings_file import read_defaults
from streams.cli.simulate import simulate
from streams.cli.status import status
from streams.cli.terminal import printable
from streams.errors import InputError
from streams.runtime import tune_process


class _Refusal(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            context.default_map = read_defaults(self.commands)
            return super().invoke(context)
        except BrokenPipeError:
            raise
        except (InputError, ModuleNotFoundError, OSError) as error:
            raise _Refusal(printable(str(error))) from error


@click.group(
    cls=_Commands,
    commands=[demo, evaluate, explain, inspect, produce, recommend, replay, report, run, serve, simulate, status],
    context_settings={"max_content_width": 120},
)
@click.version_option(package_name="clickwake")
def main() -> None:
    """Recommendations and live purchase scores from click and buy events.

    Settings come from flags, then CLICKWAKE_* variables, then ./clickwake.toml.
    """


def start() -> None:
    """Run `main` as a process of its own."""
    tune_process()
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    main()
