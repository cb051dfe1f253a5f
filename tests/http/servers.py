"""Servers as real processes on loopback, and a small client."""

import json
import os
import re
import signal
import subprocess
import time
from http.client import HTTPConnection
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from tests.kafka.harness import CLICKWAKE, PATIENCE_S, ROOT

HOST = "127.0.0.1"


class Answer(NamedTuple):
    status: int
    body: Any
    headers: Any


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def click(session, second, item="tea", **more):
    """At so many seconds after noon on 1 May 2014."""
    return {"session": session, "time": 1_398_945_600 + second, "item": item} | more


class Server:
    def __init__(self, *arguments, env=None, program=CLICKWAKE, port=0):
        env = os.environ | {"PYTHONPATH": str(ROOT)} | (env or {})
        self.token = env.get("CLICKWAKE_TOKEN")
        command = [*program, *map(str, arguments), *([] if port is None else ["--port", str(port)])]
        self.process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.printed = ""
        while not (address := re.search(r"http://127\.0\.0\.1:(\d+)", self.printed)):
            line = self.process.stdout.readline()
            assert line, self.process.communicate()[1]
            self.printed += line
        self.address, self.port = address[0], int(address[1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def ready(self):
        def is_ready():
            assert self.process.poll() is None, self.process.communicate()[1]
            return self.get("/readyz").status == 200

        wait_until(is_ready)
        return self

    def request(self, method, path, body=None, headers=None):
        """The server's own token is sent unless `headers` has another. A header of None is left out."""
        headers = {"Authorization": self.token and f"Bearer {self.token}"} | (headers or {})
        connection = HTTPConnection(HOST, self.port, timeout=PATIENCE_S)
        try:
            connection.request(method, path, body, {name: value for name, value in headers.items() if value})
            response = connection.getresponse()
            data = response.read()
        finally:
            connection.close()
        is_json = response.headers["Content-Type"] == "application/json"
        return Answer(response.status, json.loads(data) if is_json and data else data.decode(), response.headers)

    def get(self, path, headers=None, **query):
        return self.request("GET", f"{path}?{urlencode(query, doseq=True)}", headers=headers)

    def post(self, events, key=None, headers=None):
        body = events if isinstance(events, bytes) else json.dumps(events)
        return self.request("POST", "/v1/events", body, {"Idempotency-Key": key} | (headers or {}))

    def session(self, session):
        return self.get(f"/v1/sessions/{quote(session, safe='')}")

    def lists(self, item, **query):
        return self.get(f"/v1/items/{quote(item, safe='')}/recommendations", **query).body

    def open_stream(self):
        connection = HTTPConnection(HOST, self.port, timeout=PATIENCE_S)
        connection.request(
            "GET", "/v1/stream", headers={"Authorization": f"Bearer {self.token}", "Connection": "close"}
        )
        return connection.getresponse()

    def overview(self):
        with self.open_stream() as stream:
            return json.loads(next(line for line in stream if line.startswith(b"data: ")).removeprefix(b"data: "))

    def stop(self, stop_signal=signal.SIGTERM):
        """Returns the exit status and the log, once the engine's process has gone too: it shares the pipes."""
        self.process.send_signal(stop_signal)
        log = self.process.communicate(timeout=PATIENCE_S)[1]
        return self.process.returncode, log

    def kill(self):
        if self.process.returncode is None:
            self.stop(signal.SIGKILL)
