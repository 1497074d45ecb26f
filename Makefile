PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
# Bytecode is compiled on first use, and kept. Compiling every installed module would take a minute.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test types quick-tests format api benchmarks
setup: $(READY)

# PyTorch goes in first, at the tested version, or the newest CUDA build would be taken. uv installs the rest in a
# fraction of pip's time.
$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile --no-deps torch==2.13.0 uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[neural,lm,hdf5,tiff,cluster,quimb,qiskit,dev]"
	touch $@

demo: $(READY)
	$(BIN)/infocut scan field:neighbor-strong --report demo.html

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(MAKE) --jobs 2 types quick-tests

types: $(READY)
	$(BIN)/mypy

# Idle BLAS and OpenMP threads would spin on the core that the other test process needs.
quick-tests: $(READY)
	OMP_WAIT_POLICY=PASSIVE OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest -m "not long" --numprocesses 2 --dist worksteal

format: $(READY)
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .

api: $(READY)
	$(BIN)/python docs/build_api.py > docs/api.md

benchmarks: $(READY)
	$(BIN)/pytest -m long
	$(BIN)/python -m benchmarks
