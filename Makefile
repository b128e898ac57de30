PYTHON ?= python3
VENV ?= .venv
DEMO_VENV ?= .venv-demo
BIN := $(VENV)/bin
NPM := npm --prefix frontend

# Without bytecode, each of the many processes that tests and benchmarks start would compile TensorFlow anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo test test-stacks lint bench bundle build-programs test-programs
.NOTPARALLEL:

help:
	@echo 'make demo         serve the example logs in TensorBoard   ARGS="--port 6007"'
	@echo 'make test         install what the tests need, run them   ARGS="tests/cli -x"'
	@echo 'make test-stacks  test on other versions and tools       ARGS="pytorch jax -- -x"'
	@echo 'make lint         linters, type checkers and the import check'
	@echo 'make bench        measure against the baselines           ARGS="rewrite-pb --repeats 1"'

demo: $(DEMO_VENV)/.installed bundle
	$(DEMO_VENV)/bin/tb-varhide demo $(ARGS)

test: test-programs bundle
	$(NPM) run --silent test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 -m 'not slow' $(ARGS)

test-stacks: test-programs bundle
	$(BIN)/python -m tests.stacks $(ARGS)

lint: $(VENV)/.installed frontend/node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(NPM) run lint
	$(NPM) run typecheck

bench: test-programs bundle
	$(BIN)/python -m benchmarks $(ARGS)

build-programs:
	@PYTHON=$(PYTHON) scripts/install-programs.sh venv node

test-programs: $(VENV)/.installed
	@PYTHON=$(BIN)/python scripts/install-programs.sh chromium dot zsh git

bundle: frontend/node_modules/.package-lock.json
	$(NPM) run --silent build

frontend/node_modules/.package-lock.json: frontend/package-lock.json | build-programs
	$(NPM) ci --include=dev --no-audit --no-fund

# The demo has an environment of its own, which spares it the download of TensorFlow.
$(DEMO_VENV)/.installed: pyproject.toml | build-programs
	$(PYTHON) -m venv $(DEMO_VENV)
	$(DEMO_VENV)/bin/python -m pip install --editable .
	touch $@

$(VENV)/.installed: pyproject.toml | build-programs
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'uv==0.13.*'
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --editable . --group dev
	touch $@
