"""One deployment under topic names of its own, with its workers as real processes."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

import msgspec
from kafka import TopicPartition
from kafka.admin import KafkaAdminClient, OffsetSpec
from prometheus_client.parser import text_string_to_metric_families

from streams.kafka import blocks
from streams.kafka.topics import Topics
from tests.broker import HOST, unique_name
from tests.commands import invoke
from tests.kafka import clients
from tests.kafka.forking import Forked

ROOT = Path(__file__).resolve().parents[2]
CLICKWAKE = [str(Path(sys.executable).with_name("clickwake"))]
LAUNCHER = [sys.executable, "-m", "tests.kafka.launcher"]
HURRIED = [sys.executable, "-m", "tests.kafka.hurried"]
PATIENCE_S = 150


class Worker:
    def __init__(self, command, log, state):
        self.state, self._log, self.port = state, log, _free_port()
        command = [*map(str, command), "--metrics-port", str(self.port)]
        with log.open("wb") as output:
            # Forking after these imports is safe only on Linux.
            if command[1] == "-m" and sys.platform == "linux":
                self.process = Forked(command[2], command[3:], log)
            else:
                environment = os.environ | {"PYTHONPATH": str(ROOT)}
                self.process = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment
                )
        self.watched = True  # whether its exit is a surprise

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def get(self, path):
        """The status and the body, or (None, "") while it does not listen."""
        connection = HTTPConnection(HOST, self.port, timeout=30)
        try:
            connection.request("GET", path)
            answer = connection.getresponse()
            return answer.status, answer.read().decode()
        except OSError:
            return None, ""
        finally:
            connection.close()

    def is_ready(self):
        return self.get("/readyz")[0] == 200

    def samples(self):
        return [s for family in text_string_to_metric_families(self.get("/metrics")[1]) for s in family.samples]

    def metric(self, name, **labels):
        """The sum over its partitions."""
        wanted = (s for s in self.samples() if s.name == f"clickwake_{name}" and labels.items() <= s.labels.items())
        return sum(sample.value for sample in wanted)

    def watermarks(self):
        """Of its session shards, in epoch seconds and a moment too late."""
        return [time.time() - s.value for s in self.samples() if s.name == "clickwake_watermark_delay_seconds"]

    def partitions(self):
        return {s.labels["partition"] for s in self.samples() if s.name == "clickwake_lag"}

    def exit_code(self):
        self.watched = False
        try:
            return self.process.wait(PATIENCE_S)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"the worker did not exit:\n{self.log}") from None

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.exit_code() == 0, self.log

    def kill(self, *, wipe=False):
        self.process.kill()
        self.exit_code()
        if wipe:
            shutil.rmtree(self.state, ignore_errors=True)


class Site:
    def __init__(self, broker, folder, *options):
        """`options` go to every worker."""
        self.broker, self.folder, self.options = broker, Path(folder), list(options)
        prefix = unique_name("test")
        self.topics = Topics(prefix, f"{prefix}.clicks", f"{prefix}.buys", f"{prefix}.items")
        self.input_options = ["--clicks-topic", self.topics.clicks, "--buys-topic", self.topics.buys]
        self.workers = []
        self._admin = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
        # The test broker keeps everything in memory, and a shared one should be left as it was found.
        with suppress(Exception):
            self.admin.delete_topics([name for name in self.admin.list_topics() if name.startswith(self.topics.prefix)])
        self.disconnect()

    @property
    def admin(self):
        self._admin = self._admin or KafkaAdminClient(bootstrap_servers=self.broker.address)
        return self._admin

    def disconnect(self):
        if self._admin:
            self._admin.close()
        self._admin = None

    def create_topic(self, name, partitions=1, configs=None):
        self.admin.create_topics({name: {"num_partitions": partitions, "configs": configs or {}}})
        self.wait_until(lambda: self.partition_count(name) == partitions)

    def create_inputs(self, clicks=1, buys=1):
        self.create_topic(self.topics.clicks, clicks)
        self.create_topic(self.topics.buys, buys)

    def start(self, *options, name="a", static=True, program=LAUNCHER):
        """A worker of a name takes up the state directory of the last one. If static, also its place in the group."""
        state = self.folder / f"state-{name}"
        command = [*program, "run", "--broker", self.broker.address, "--prefix", self.topics.prefix, "--state", state]
        command += [
            *self.input_options,
            "--items-topic",
            self.topics.items,
            "--shards",
            2,
            *(["--instance-id", name] if static else []),
        ]
        log = self.folder / f"worker-{len(self.workers)}-{name}.log"
        self.workers.append(Worker([*command, *self.options, *options], log, state))
        return self.workers[-1]

    def start_ready(self, *options, **how):
        worker = self.start(*options, **how)
        self.wait_until(worker.is_ready)
        return worker

    def drain(self, *options, **how):
        worker = self.start("--drain", *options, **how)
        assert worker.exit_code() == 0, worker.log
        return worker

    def refusal(self, *options, **how):
        """The last line of a worker that refuses to run."""
        worker = self.start(*options, **how)
        assert worker.exit_code() == 2, worker.log
        assert "Traceback" not in worker.log
        assert "Ready" not in worker.log
        return worker.log.splitlines()[-1]

    def command(self, name, *arguments, exit_code=0):
        """The output of another command that talks to the broker, or its complaint."""
        done = invoke(name, "--broker", self.broker.address, *arguments)
        assert done.exit_code == exit_code, done.stderr
        return done.stderr if exit_code else done.stdout

    def produce(self, *arguments):
        return self.command("produce", *arguments, *self.input_options)

    def status(self):
        return self.command("status", "--prefix", self.topics.prefix)

    def send(self, values, *, topic=None, partition=0, **producer_options):
        """Each value is an event as a dict, or what to send as it is."""
        encoded = [msgspec.json.encode(value) if isinstance(value, dict) else value for value in values]
        # aiokafka sends no message that has neither key nor value.
        messages = [(topic or self.topics.clicks, partition, None if value else b"key", value) for value in encoded]
        clients.send(self.broker.address, messages, **producer_options)

    def spread(self, events):
        """Send events without keys, each to the next partition of its topic, so that sessions are torn apart."""
        counts = {topic: self.partition_count(topic) for topic in self.topics.inputs}
        topics = (self.topics.buys if event.get("type") == "buy" else self.topics.clicks for event in events)
        messages = [
            (topic, number % counts[topic], None, msgspec.json.encode(event))
            for number, (topic, event) in enumerate(zip(topics, events, strict=True))
        ]
        clients.send(self.broker.address, messages)

    def partition_count(self, topic):
        return len(self.admin.describe_topics([topic])[0]["partitions"])

    def offsets(self, topic, which=OffsetSpec.LATEST):
        wanted = [TopicPartition(topic, number) for number in range(self.partition_count(topic))]
        found = self.admin.list_partition_offsets(dict.fromkeys(wanted, which))
        return [found[partition].offset for partition in wanted]

    def trim(self, topic):
        """As retention would, of every record."""
        self.admin.delete_records({TopicPartition(topic, n): end for n, end in enumerate(self.offsets(topic))})

    def delete_topic(self, name):
        self.admin.delete_topics([name])
        self.wait_until(lambda: name not in self.admin.list_topics())

    def messages(self, topic):
        """All that is committed."""
        return clients.read_committed(self.broker.address, topic)

    def values(self, topic):
        return [msgspec.json.decode(message.value) for message in self.messages(topic)]

    def records(self, output):
        return self.values(self.topics.output(output))

    def latest(self, output):
        """What compaction leaves."""
        values = {message.key.decode(): message.value for message in self.messages(self.topics.output(output))}
        return {key: msgspec.json.decode(value) for key, value in values.items() if value is not None}

    def members(self):
        return len(self.admin.describe_groups([self.topics.prefix])[self.topics.prefix]["members"])

    def wait_until(self, condition):
        """Returns the condition's value. A worker that exits meanwhile fails the test at once."""
        deadline = time.monotonic() + PATIENCE_S
        while not (value := condition()):
            for worker in self.workers:
                assert not worker.watched or worker.process.poll() is None, f"a worker exited:\n{worker.log}"
            assert time.monotonic() < deadline, "waited in vain:\n" + "\n".join(w.log for w in self.workers)
            time.sleep(0.1)
        return value

    def wait_until_idle(self):
        """Until every router's latest word is that its partition is silent."""

        def all_idle():
            heard = (blocks.decode(message.value) for message in self.messages(self.topics.inbox("sessions")))
            idle = {status.source: status.idle for status in heard if isinstance(status, blocks.SourceStatus)}
            return sum(idle.values()) == sum(map(self.partition_count, self.topics.inputs))

        self.wait_until(all_idle)

    def wait_for(self, output, count):
        """The records of an output, once there are at least so many."""
        return self.wait_until(lambda: len(found := self.records(output)) >= count and found)


def _free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]
