"""Send one visit to Clickwake: python producer.py HOST:PORT [CLICKS_TOPIC BUYS_TOPIC]"""

import json
import sys
import uuid
from datetime import UTC, datetime

from kafka import KafkaProducer

broker = sys.argv[1]
clicks, buys = sys.argv[2:] or ("clicks", "buys")
session = str(uuid.uuid4())

producer = KafkaProducer(bootstrap_servers=broker, acks="all")
for topic, item in [(clicks, "kettle"), (clicks, "teapot"), (buys, "teapot")]:
    # The topic tells a buy from a click. No key is needed: the workers bring a session's events together.
    event = {"session": session, "time": datetime.now(UTC).isoformat(), "item": item, "user": "u-7"}
    # Waiting for each event shows a failure at once. A busy shop would attach an error callback instead.
    producer.send(topic, json.dumps(event).encode()).get(timeout=30)
producer.close()
print(session)
