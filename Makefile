PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test lint test-gpu reproduce reproduce-quick experiments experiments-quick bench proto soak

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/gensearch demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest

test-gpu: install
	$(BIN)/python -c "from gensearch.devices import gpu_count; raise SystemExit(0 if gpu_count() else 'No usable GPU')"
	$(BIN)/pytest -m gpu

proto: install
	$(BIN)/python proto/generate.py

reproduce: install
	$(BIN)/python -m benchmarks.reproduce

reproduce-quick: install
	$(BIN)/python -m benchmarks.reproduce --quick

experiments: install
	$(BIN)/python -m benchmarks.experiments

experiments-quick: install
	$(BIN)/python -m benchmarks.experiments --quick

bench: install
	$(BIN)/python -m benchmarks.speed

soak: install
	$(BIN)/python -m benchmarks.soak $(PARTS)
