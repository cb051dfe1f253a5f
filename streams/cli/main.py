"""The `clickwake` command."""

import click


@click.group()
def main() -> None:
    """Recommendations and live purchase scores from click and buy events."""
