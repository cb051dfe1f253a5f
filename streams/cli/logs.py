"""The worker's log, on standard error."""

import json
import logging
from datetime import UTC, datetime

from streams.cli.terminal import printable

# Faust logs under the name of the module that subclasses it.
_FAUST = "streams.kafka.app"


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        fields = {"time": time, "level": record.levelname.lower(), "message": record.getMessage()}
        if record.exc_info:
            fields["error"] = repr(record.exc_info[1])
        return json.dumps(fields | {"logger": record.name}) if self._as_json else printable(" ".join(fields.values()))


def set_up_logging(*, as_json: bool = False, verbose: bool = False) -> None:
    """The Kafka clients log every retry as an error. Clickwake says once what it is waiting for."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=as_json))
    handler.addFilter(lambda record: verbose or (record.name.startswith("streams.") and record.name != _FAUST))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("streams").setLevel(logging.DEBUG if verbose else logging.INFO)
    logging.getLogger(_FAUST).setLevel(logging.WARNING)
