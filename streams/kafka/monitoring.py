"""/metrics, /healthz and /readyz, on a thread of their own so that they answer while the worker is busy."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, SummaryMetricFamily

from streams.errors import InputError
from streams.kafka.topics import source_name
from streams.kafka.worker import Worker

_DEAD_AFTER_S = 120
_COUNTERS = {
    "events": "Events accepted from an input partition, ever.",
    "rejected": "Messages of an input partition sent to the rejected topic, ever.",
    "skipped": "Messages of an input partition that are of another type or already replayed, ever.",
}
_GAUGES = {
    "lag": "Offsets between a task and the end of its partition.",
    "open_sessions": "Sessions that have not closed yet.",
    "held_events": "Events that wait for a slower input partition.",
    "watermark_delay_seconds": "Wall time minus the clock by which sessions close.",
    "state_bytes": "Size of a shard's stored state, at its latest snapshot or restore.",
    "model_version": "The number of the purchase model in use.",
    "model_age_seconds": "Event time since the purchase model was trained.",
    "missed_buys_ratio": "Share of recent buys that came after their session had closed.",
}


class _WorkerCollector:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def collect(self) -> Iterator[Metric]:
        labels = ["role", "partition"]
        families: dict[str, CounterMetricFamily | GaugeMetricFamily] = {
            name: GaugeMetricFamily(f"clickwake_{name}", text, labels=labels) for name, text in _GAUGES.items()
        }
        for name, text in _COUNTERS.items():
            extra = ["reason"] if name == "rejected" else []
            families[name] = CounterMetricFamily(f"clickwake_{name}", text, labels=labels + extra)
        commits = SummaryMetricFamily("clickwake_commit_seconds", "Time that commits took.", labels=labels)
        for runner in list(self._worker.assignment.runners.values()):
            place = [runner.role, source_name(*runner.partition)]
            commits.add_metric(place, runner.commit_times.count, runner.commit_times.seconds)
            for (name, label), value in runner.readings.items():
                families[name].add_metric([*place, label], value)
        yield from families.values()
        yield commits
        yield GaugeMetricFamily(
            "clickwake_ready", "1 if every partition is running.", not self._worker.assignment.waiting_for()
        )


@contextmanager
def monitoring(worker: Worker, host: str, port: int) -> Iterator[None]:
    registry = CollectorRegistry()
    registry.register(_WorkerCollector(worker))
    ProcessCollector(registry=registry)

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, body = _answer(self.path.partition("?")[0], worker, registry)
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """A line for each probe would drown the worker's log."""

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}.") from error
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _answer(path: str, worker: Worker, registry: CollectorRegistry) -> tuple[HTTPStatus, bytes]:
    if path == "/metrics":
        return HTTPStatus.OK, generate_latest(registry)
    if path == "/healthz":
        is_alive = worker.looped_at is None or time.monotonic() - worker.looped_at < _DEAD_AFTER_S
        return (HTTPStatus.OK, b"alive\n") if is_alive else (HTTPStatus.SERVICE_UNAVAILABLE, b"stuck\n")
    if path == "/readyz":
        if waiting := worker.assignment.waiting_for():
            return HTTPStatus.SERVICE_UNAVAILABLE, f"waiting for {', '.join(waiting)}\n".encode()
        return HTTPStatus.OK, b"ready\n"
    return HTTPStatus.NOT_FOUND, b"try /metrics, /healthz or /readyz\n"
