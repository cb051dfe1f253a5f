"""Open sessions, pair counts, daily popularity and one output an event, in idiomatic Faust: Tables, an event at a time.

Counts stay within a partition, which is Faust's cheapest form, and it gets uvloop and large producer batches. State is
in RocksDB with changelogs, at least once. Prints the seconds from the first event to the flush after the last.

    python faust_job.py BROKER TOPIC EVENTS PARTITIONS
"""

import asyncio
import logging
import os
import sys
import time
from typing import Any

import faust
import uvloop  # type: ignore[import-not-found]

DAY_MS = 86_400_000


def build_app(broker: str, topic: str, events: int, partitions: int) -> faust.App:
    app = faust.App(
        f"{topic}-faust",
        broker=f"kafka://{broker}",
        store="rocksdb://",
        datadir="faust-state",
        topic_partitions=partitions,
        processing_guarantee="at_least_once",
        producer_linger=0.05,
        producer_max_batch_size=500_000,
        web_enabled=False,
    )
    output = app.topic(f"{topic}-out", internal=True, partitions=partitions)
    baskets = app.Table("baskets", default=list)
    pairs = app.Table("pairs", default=int)
    popularity = app.Table("popularity", default=int)

    async def count(stream: Any) -> None:
        await output.maybe_declare()
        events_left, started = events, 0.0
        async for event in stream:
            started = started or time.perf_counter()
            session, item = event["session"], event["item"]
            basket = baskets[session]
            if item not in basket:
                for other in basket:
                    pairs[f"{item}:{other}" if item < other else f"{other}:{item}"] += 1
                basket.append(item)
            baskets[session] = basket
            popularity[f"{event['time'] // DAY_MS}:{item}"] += 1
            await output.send(key=session, value={"session": session, "item": item, "n": len(basket)})
            events_left -= 1
            if events_left == 0:
                await app.producer.flush()
                # On a line of its own, after the control codes of Faust's spinner.
                print(f"\n{time.perf_counter() - started}", flush=True)
                # An orderly shutdown takes long and is not part of the measurement.
                os._exit(0)

    app.agent(app.topic(topic))(count)
    return app


def main(broker: str, topic: str, events: int, partitions: int) -> None:
    loop = uvloop.new_event_loop()
    asyncio.set_event_loop(loop)
    app = build_app(broker, topic, events, partitions)
    faust.Worker(app, loop=loop, loglevel=logging.ERROR, quiet=True, redirect_stdouts=False).execute_from_commandline()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
