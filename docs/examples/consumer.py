"""Print purchase scores as they come: python consumer.py HOST:PORT [SCORES_TOPIC]"""

import json
import sys
from contextlib import closing, suppress

from kafka import KafkaConsumer

broker = sys.argv[1]
topic = sys.argv[2] if sys.argv[2:] else "clickwake.scores"

consumer = KafkaConsumer(
    topic,
    bootstrap_servers=broker,
    # The default also returns what a crashed worker wrote and never committed, so scores would come twice.
    isolation_level="read_committed",
    # The workers create their topics, with the settings that they need.
    allow_auto_create_topics=False,
    auto_offset_reset="earliest",
)
with closing(consumer), suppress(KeyboardInterrupt):
    for message in consumer:
        record = json.loads(message.value)
        print(record["session"], record["type"], record["item"], f"{record['score']:.3f}", flush=True)
