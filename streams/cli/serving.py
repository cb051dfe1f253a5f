"""Starting a server, for the commands that do."""

from typing import TYPE_CHECKING

import click

from streams.http.access import Access

if TYPE_CHECKING:
    from streams.http.engine.messages import Job


def announce(address: str) -> None:
    click.echo(f"Dashboard and API: {address}  (Ctrl-C stops it)")


def serve_with_engine(job: "Job", access: Access, source: str) -> None:
    """`source` tells the dashboard's reader where the events come from."""
    from streams.http.engine.messages import PlayDemo, TakePosts
    from streams.http.engine.process import running_engine

    with access.listen() as listener, running_engine(job) as link:
        from streams.http.backends.embedded import Embedded
        from streams.http.server import serve
        from streams.http.view.view import View

        view = View(source, simulated=isinstance(job, PlayDemo), takes_posts=isinstance(job, TakePosts))
        serve(Embedded(view, link), access, listener, announce)
