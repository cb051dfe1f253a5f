"""Open sessions, global pair counts, daily popularity and one output an event, in Quix Streams.

Quix scopes state to the message key, so counts across sessions go through a `group_by` topic. State is in RocksDB with
changelogs, at least once. Prints the seconds from the first event to the end of the last checkpoint.

    python quix_job.py BROKER TOPIC EVENTS PARTITIONS
"""

import sys
import time
from typing import Any

from quixstreams import Application, State  # type: ignore[import-not-found]
from quixstreams.models import TopicConfig  # type: ignore[import-not-found]

DAY_MS = 86_400_000


class Job:
    def __init__(self, app: Application, events: int) -> None:
        self.app = app
        self.events_left = events
        self.keys_in_flight = 0
        self.started = 0.0

    def track_session(self, event: dict[str, Any], state: State) -> dict[str, Any]:
        self.started = self.started or time.perf_counter()
        item, basket = event["item"], state.get("basket", [])
        keys = [f"d{event['time'] // DAY_MS}:{item}"]
        if item not in basket:
            keys.extend([f"p{item}:{other}" if item < other else f"p{other}:{item}" for other in basket])
            basket.append(item)
        state.set("basket", basket)
        self.events_left -= 1
        self.keys_in_flight += len(keys)
        return {"output": {"session": event["session"], "item": item, "n": len(basket)}, "keys": keys}

    def count_key(self, _key: str, state: State) -> None:
        state.set("count", state.get("count", 0) + 1)
        self.keys_in_flight -= 1
        if self.events_left == 0 and self.keys_in_flight == 0:
            self.app.stop()


def main(broker: str, topic: str, events: int, partitions: int) -> None:
    app = Application(
        broker_address=broker,
        consumer_group=f"{topic}-quix",
        auto_offset_reset="earliest",
        processing_guarantee="at-least-once",
        state_dir="quix-state",
        loglevel="ERROR",
        # The default pauses fetching for a second whenever the local queue is full.
        consumer_extra_config={"fetch.queue.backoff.ms": 10},
    )
    job = Job(app, events)
    tracked = app.dataframe(app.topic(topic)).apply(job.track_session, stateful=True)
    tracked.apply(lambda row: row["output"]).to_topic(app.topic(f"{topic}-out", config=TopicConfig(partitions, 1)))
    keys = tracked.apply(lambda row: row["keys"], expand=True)
    keys.group_by(lambda key: key, name="counts").update(job.count_key, stateful=True)
    app.run()
    if job.events_left or job.keys_in_flight:
        sys.exit("stopped before the end of the topic")
    print(time.perf_counter() - job.started)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
