PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
KERNELS := .venv/kernels

.PHONY: install demo test lint bench clean

install: $(INSTALLED) $(KERNELS)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# Numba's cache does not notice a change in a kernel that is called from another file.
$(KERNELS): $(INSTALLED) $(shell grep -rl --include='*.py' 'kernel$$' models state streams)
	find models state streams -name '*.nb[ic]' -delete
	touch $@

demo: install
	$(BIN)/clickwake demo

test: $(INSTALLED)
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks

clean:
	rm -rf .venv .bench
