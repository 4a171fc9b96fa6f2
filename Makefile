PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint stubs benchmarks clean

demo: .venv/installed
	$(BIN)/redair demo

test: .venv/installed-dev
	$(MAKE) --jobs 2 --output-sync=target lint pytest

.PHONY: pytest
pytest: .venv/installed-dev
	$(BIN)/pytest --quiet --numprocesses 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/python tools/typecheck.py

stubs:
	PYTHON=$(PYTHON) tools/generate_stubs.sh

benchmarks: .venv/installed-dev
	benchmarks/against_peers.sh

# Also empties Numba's cache, which lives in __pycache__.
clean:
	rm -rf build dist
	find . -path ./.venv -prune -o -name __pycache__ -prune -exec rm -rf {} +

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed
