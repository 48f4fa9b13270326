PYTHON ?= python3
BIN := .venv/bin

# The tests start hundreds of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install dev agents demo test test-all bench chaos gate lint docs lock

# What Fanboard needs to run.
install: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --require-hashes --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

# That, and the tools of the tests and the linters.
dev: .venv/dev-installed

.venv/dev-installed: requirements-dev.lock .venv/installed
	$(BIN)/pip install --quiet --require-hashes --requirement requirements-dev.lock
	touch $@

# The real Claude Code and Codex, which need npm. Without them, the tests in tests/agents skip.
agents: tests/agents/node_modules/installed

tests/agents/node_modules/installed: tests/agents/package-lock.json
	cd tests/agents && npm ci --ignore-scripts --no-audit --no-fund --loglevel error
	touch $@

demo: install
	$(BIN)/fanboard demo

# Each process has its own servers and stack. Tests often wait, so two would leave two cores partly idle.
PYTEST := $(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder

test: dev
	$(PYTEST) -m "not long"

# Also the tests marked `long`: the fault run, the cluster, the browser, the real agents and the like.
test-all: test
	$(PYTEST) -m long

bench: dev
	$(BIN)/python -m bench.board --plot docs/images/throughput.svg
	$(BIN)/python -m bench.prechecks
	$(BIN)/python -m bench.provider
	$(BIN)/python -m bench.turns
	$(BIN)/python -m bench.pace
	$(BIN)/python -m bench.flood
	$(BIN)/python -m bench.subtasks
	$(BIN)/python -m bench.job
	$(BIN)/python -m bench.job_size
	$(BIN)/python -m bench.policy
	$(BIN)/python -m bench.landing
	$(BIN)/python -m bench.lessons
	$(BIN)/python -m bench.workspace
	$(BIN)/python -m bench.doubts
	$(BIN)/python -m bench.relevance
	$(BIN)/python -m bench.ledger
	$(BIN)/python -m bench.soak
	$(BIN)/python -m bench.startup

FAULTS ?= 200
OVERLOADED_FAULTS ?= 60
SEED ?= 1

chaos: dev
	$(BIN)/python -m bench.chaos --faults $(FAULTS) --seed $(SEED)
	$(BIN)/python -m bench.chaos --faults $(OVERLOADED_FAULTS) --seed $(SEED) --overload --no-partitions

# Trains the small gate again, and measures it. torch goes into an environment of its own.
gate: dev
	$(PYTHON) -m venv .venv/training
	.venv/training/bin/pip install --quiet "pip>=25.1"
	.venv/training/bin/pip install --quiet --group training --editable .
	.venv/training/bin/python -m training
	$(BIN)/python -m training.report

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: dev
	$(BIN)/python -m tests.docs.reference

# Needs uv. Versions already in the locks are kept where the ranges allow, and the two locks agree.
LOCK := uv pip compile pyproject.toml --universal --python-version 3.11 --generate-hashes --no-header --no-annotate --quiet

lock:
	$(LOCK) --group build --group dev --output-file requirements-dev.lock
	$(LOCK) --group build --constraints requirements-dev.lock --output-file requirements.lock
