"""The server's Prometheus metrics."""

from collections.abc import Iterator, Mapping

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from streams.http.stream import Stream
from streams.http.view.view import View


class ServerCollector:
    """The names differ from a worker's, so that a sum over the workers counts nothing twice."""

    def __init__(self, view: View, stream: Stream, answered: Mapping[int, int]) -> None:
        self._view, self._stream, self._answered = view, stream, answered

    def collect(self) -> Iterator[Metric]:
        view, progress = self._view, self._view.activity.progress
        yield _counter("requests", "Requests answered.", "status", {str(k): n for k, n in self._answered.items()})
        yield _counter("rejected", "Messages rejected, ever.", "reason", progress.rejected)
        yield CounterMetricFamily("clickwake_serve_events", "Events accepted, ever.", progress.events)
        for name, text, value in (
            ("ready", "1 once the server has loaded what it answers from.", not view.starting),
            ("lag", "Messages that wait to be counted.", view.activity.lag),
            ("open_sessions", "Sessions that have not closed yet.", view.open_sessions or 0),
            ("model_version", "The number of the purchase model in use.", progress.model),
            ("training", "1 while this server trains a model.", progress.training),
            ("stream_clients", "Clients of /v1/stream.", self._stream.clients),
        ):
            yield GaugeMetricFamily(f"clickwake_serve_{name}", text, value)


def _counter(name: str, text: str, label: str, counts: Mapping[str, int]) -> Metric:
    family = CounterMetricFamily(f"clickwake_serve_{name}", text, labels=[label])
    for value, count in counts.items():
        family.add_metric([value], count)
    return family
