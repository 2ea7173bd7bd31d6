ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
# pip installs only uv, which installs the rest in a fraction of pip's time.
INSTALL := $(BIN)/uv pip install --python .venv --constraint constraints.txt
unexport PYTHONDONTWRITEBYTECODE  # the tests start many processes, and each would compile its imports again
QUICK := tests/core tests/proto tests/released tests/solver

.PHONY: reference demo install lock lint kernels test test-quick test-installs test-gpu proto
.PHONY: accuracy reproduce reproduce-quick experiments experiments-quick bench soak

demo: .venv/.product
	$(BIN)/gensearch demo

install: .venv/.tools

# With TORCH=cpu, torch comes from PyTorch's own builds for the CPU, and no CUDA library is downloaded for it.
# Later installs keep the torch that they find.
.venv/.base: constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
ifdef TORCH
	$(INSTALL) --torch-backend $(TORCH) torch
endif
	touch $@

.venv/.product: pyproject.toml .venv/.base
	$(INSTALL) --editable .
	touch $@

.venv/.tools: pyproject.toml .venv/.base
	$(INSTALL) --quiet --editable ".[dev]"
	touch .venv/.product $@

# It keeps the versions that still fit. `make lock UPGRADE=--upgrade` takes the newest.
# Unlike pylock.toml, the file holds no download addresses, so it also works with a mirror or torch's build for the CPU.
lock:
	$(PYTHON) -m venv build/uv
	$(BIN:.venv%=build/uv%)/python -m pip install --quiet uv
	$(BIN:.venv%=build/uv%)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 $(UPGRADE) \
		--no-annotate --custom-compile-command "make lock" --output-file constraints.txt --quiet

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Compiled once, beside the linters, or each of the tests' processes and servers would compile them at the same time.
kernels: install
	$(BIN)/python -c "import gensearch as g; [g.Solver('cpu').solve(g.samples()[0], preset=p, population=8, generations=1, warm_start=100) for p in ('default', 'paper')]"

# Three processes keep two cores busy, since the server's tests often wait.
test: install
	$(MAKE) --jobs 2 lint kernels
	$(BIN)/pytest --numprocesses 3

test-quick: install
	$(BIN)/ruff check .
	$(BIN)/pytest --numprocesses 2 -m "not slow" $(QUICK)

test-installs: install
	$(BIN)/pytest -m installs

test-gpu: install
	$(BIN)/python -c "from gensearch.devices import gpu_count; raise SystemExit(0 if gpu_count() else 'No usable GPU')"
	$(BIN)/pytest -m gpu

reference: install
	$(BIN)/python docs/make_reference.py

proto: install
	$(BIN)/python proto/generate.py

accuracy: install
	$(BIN)/python -m benchmarks.accuracy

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
