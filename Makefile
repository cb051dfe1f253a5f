PYTHON ?= python3
BIN := .venv/bin
RUNNABLE := .venv/runnable
INSTALLED := .venv/installed
PYTEST := $(BIN)/pytest --numprocesses 4 --dist worksteal

.PHONY: install demo test test-all lint bench clean

install: $(INSTALLED)

# The demo needs none of the tools for development, and is installed and started sooner without them.
$(RUNNABLE): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(INSTALLED): $(RUNNABLE)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: $(RUNNABLE)
	$(BIN)/clickwake demo

test: $(INSTALLED)
	$(PYTEST) -m "not slow"

test-all: $(INSTALLED)
	$(PYTEST)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# In the default install: with the `paper` extra there, PyArrow and XGBoost import pandas and scikit-learn as they start.
bench: install
	$(PYTHON) -m venv .bench/venv
	.bench/venv/bin/pip install --quiet --constraint constraints.txt --editable . noida-db
	.bench/venv/bin/python -m benchmarks $(BENCHMARKS)

clean:
	rm -rf .venv .bench
