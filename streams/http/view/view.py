"""All that requests are answered from."""

from collections.abc import Sequence
from typing import cast

from streams.http.view.activity import Activity
from streams.http.view.items import Items
from streams.http.view.quality import Quality
from streams.http.view.trending import Trending
from streams.http.view.visits import Visits


class View:
    def __init__(self, source: str, *, simulated: bool = False, takes_posts: bool = True) -> None:
        self.source, self.simulated, self.takes_posts = source, simulated, takes_posts
        self.starting: str | None = "Starting."  # what it is busy with, until it is ready
        self.activity, self.visits, self.quality = Activity(), Visits(), Quality()
        self.trending = Trending()
        self.items = Items(self.trending)

    @property
    def open_sessions(self) -> int | None:
        """Unknown on Kafka with --counts-only, where nothing is published of a session until it closes."""
        progress = self.activity.progress
        return len(self.visits.open) if progress.open_sessions is None and progress.scoring else progress.open_sessions

    def take(self, topic: str, keys: Sequence[str], values: Sequence[bytes | None]) -> None:
        """Only the compacted topics have tombstones."""
        records = cast(Sequence[bytes], values)
        match topic:
            case "scores":
                self.visits.add(records)
            case "sessions":
                self.quality.add(self.visits.close(records))
            case "features":
                self.visits.note_features(keys, records)
            case "trails":
                self.visits.note_trails(keys, records)
            case "rejected":
                self.activity.note_rejections(records)
            case "recommendations":
                self.items.put_lists(keys, values)
            case "next":
                self.items.put_next(keys, values)
            case "trending":
                self.trending.put(keys, values)
