PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: setup demo test format api benchmarks
setup: $(READY)

# PyTorch goes in first, at the tested version. Left to itself, pip takes the newest CUDA build.
$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet torch==2.13.0
	$(BIN)/python -m pip install --quiet --editable ".[neural,cluster,quimb,dev]"
	touch $@

demo: $(READY)
	$(BIN)/infocut scan field:neighbor-strong --report demo.html

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

format: $(READY)
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .

api: $(READY)
	$(BIN)/python docs/build_api.py > docs/api.md

benchmarks: $(READY)
	$(BIN)/python -m benchmarks
