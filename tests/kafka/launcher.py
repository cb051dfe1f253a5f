"""`python -m tests.kafka.launcher ...` is `clickwake ...`, in a form that can be forked."""

from streams.cli.main import start

if __name__ == "__main__":
    start()
