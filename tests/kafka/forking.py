"""Starts `python -m MODULE ...` by forking a process that has done the imports, which are most of a worker's start."""

import multiprocessing
import os
import runpy
import subprocess
import sys
from contextlib import suppress
from signal import SIGKILL

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["streams.cli.main", "streams.kafka.monitoring", "models.learners.boosting", "pytest"])


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, module, arguments, log):
        self._process = _CONTEXT.Process(target=_run, args=(module, arguments, log, dict(os.environ)), daemon=True)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self._process.name, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(SIGKILL)


def _run(module, arguments, log, environment):
    os.environ.clear()
    os.environ.update(environment)
    with log.open("ab") as output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__")
