"""The producer and the consumer of the manual."""

import asyncio
import signal
import subprocess
import sys

from aiokafka import AIOKafkaProducer

from tests.kafka.harness import PATIENCE_S, ROOT

EXAMPLES = ROOT / "docs" / "examples"


async def leave_an_aborted_score(address, topic):
    async with AIOKafkaProducer(bootstrap_servers=address, transactional_id=topic) as producer:
        await producer.begin_transaction()
        await producer.send_and_wait(topic, b'{"session": "aborted", "type": "click", "item": "a", "score": 0}')
        await producer.abort_transaction()


def test_the_consumer_prints_the_committed_scores_of_the_producers_visit(site, tmp_path):
    address, scores, printed = site.broker.address, site.topics.output("scores"), tmp_path / "printed"
    site.create_inputs()
    site.create_topic(scores)
    asyncio.run(leave_an_aborted_score(address, scores))
    producer = [sys.executable, EXAMPLES / "producer.py", address, *site.topics.inputs]
    session = subprocess.check_output(producer, text=True, timeout=PATIENCE_S).strip()
    site.drain()
    with printed.open("wb") as output:
        consumer = subprocess.Popen([sys.executable, EXAMPLES / "consumer.py", address, scores], stdout=output)
    try:
        site.wait_until(lambda: printed.read_text().count("\n") >= 3 or consumer.poll() is not None)
        consumer.send_signal(signal.SIGINT)
        assert consumer.wait(PATIENCE_S) == 0
    finally:
        consumer.kill()
        consumer.wait()
    lines = [line.split() for line in printed.read_text().splitlines()]
    assert sorted(line[:3] for line in lines) == [
        [session, "buy", "teapot"],
        [session, "click", "kettle"],
        [session, "click", "teapot"],
    ]
    assert [score for _, kind, _, score in lines if kind == "buy"] == ["1.000"]
    assert [(visit["user"], visit["purchased"]) for visit in site.records("sessions")] == [("u-7", True)]
