# Each target makes its own environment from a lock file in requirements/. Only `make lock` needs uv.
# ARGS goes to the command: make run ARGS=sessions, make test ARGS="-k crash", make bench ARGS=--help

ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := Scripts
else
PYTHON ?= python3
BIN := bin
endif

# EXTRAS=sandbox, cluster, azure, bedrock or vertex: one larger environment has the libraries of them all.
RUN_ENV := $(if $(filter sandbox cluster azure bedrock vertex,$(EXTRAS)),cluster,run)
RUN := .venv-$(RUN_ENV)/$(BIN)
IS_SERVE := $(if $(filter-out serve,$(firstword $(ARGS))),,yes)
DEV := .venv-dev/$(BIN)
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate $(ARGS)
SERVER_EXTRAS := --extra sandbox --extra cluster --extra azure --extra bedrock --extra vertex
LOCK_INPUTS := $(wildcard requirements/*.in)

.PHONY: run test test-quick lint docs test-real bench bench-server bench-endurance bench-chat bench-alerts bench-ui bench-cluster bench-scale bench-history bench-workflows bench-triggers bench-replay bench-knowledge chaos fuzz lock env-run env-cluster env-dev env-node env-web ui-if-node web-types mcp-conformance toolkit-conformance $(LOCK_INPUTS)

# With this, choosing a local model installs its packages.
run: export RETINUE_LOCAL_LOCK := $(CURDIR)/requirements/local.txt
run: export PYTHONDONTWRITEBYTECODE :=
run:
	@$(MAKE) --no-print-directory -j2 env-$(RUN_ENV) $(if $(IS_SERVE),ui-if-node)
	@$(if $(IS_SERVE),$(RUN)/python web/build.py --get-node)
	@$(RUN)/retinue $(or $(ARGS),serve)

# The tests import a small part of what is installed. So pip compiles nothing, and Python keeps what it compiles.
test test-quick: export PIP_COMPILE := false
test test-quick: export PYTHONDONTWRITEBYTECODE :=

# mypy uses one core for a minute or more, so it runs beside the tests.
test:
	@$(MAKE) --no-print-directory -j3 env-dev env-web env-node
	@$(MAKE) --no-print-directory -j2 lint pytest || { echo "If all tests passed, make lint shows what failed."; exit 1; }

.PHONY: pytest
pytest: .venv-dev/collected
	$(DEV)/python -m pytest -n auto --dist worksteal $(ARGS)

# Once for a new environment, or each of pytest's workers would compile the same modules.
.venv-dev/collected: | env-dev
	@$(DEV)/python -m pytest --collect-only >$@ || true

test-quick: env-dev
	$(DEV)/python -m pytest --quick -n auto --dist worksteal $(ARGS)

lint: env-dev
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy
	$(DEV)/lint-imports

docs: env-dev
	$(DEV)/python docs/generate.py
	$(DEV)/python docs/build_site.py

test-real: env-dev
	$(DEV)/python -m pytest -m real -s tests/real $(ARGS)

bench: env-dev
	@$(DEV)/python -m bench $(ARGS)

mcp-conformance: env-dev env-node
	$(DEV)/python tests/tools/mcp/conformance.py $(ARGS)

toolkit-conformance: env-dev
	$(DEV)/python -m tests.toolkits.conformance $(ARGS)

env-node:
	@$(PYTHON) tests/tools/mcp/node/install.py

ui-if-node:
	@$(PYTHON) web/build.py --if-node

env-web:
	@$(PYTHON) web/build.py --packages

# After a change to a native route or an event.
web-types: env-dev env-web
	cd web && npm run --silent types

bench-server: env-$(RUN_ENV)
	@$(RUN)/python -m bench.serving $(ARGS)

bench-endurance: env-$(RUN_ENV)
	@$(RUN)/python -m bench.endurance $(ARGS)

bench-cluster: env-dev
	@$(DEV)/python -m bench.cluster $(ARGS)

bench-scale: env-dev
	@$(DEV)/python -m bench.scale $(ARGS)

bench-workflows: env-dev
	@$(DEV)/python -m bench.workflows $(ARGS)

chaos: env-dev
	@$(DEV)/python -m tests.chaos $(ARGS)

fuzz: env-dev
	@cmp -s requirements/fuzz.txt .fuzz/packages/made-from || { \
		$(DEV)/python -m pip install --quiet --disable-pip-version-check --no-deps --upgrade --target .fuzz/packages -r requirements/fuzz.txt && \
		cp requirements/fuzz.txt .fuzz/packages/made-from; }
	@PYTHONPATH=.fuzz/packages $(DEV)/python -m tests.fuzz $(ARGS)

bench-knowledge: env-dev
	@$(DEV)/python -m bench.knowledge "$(DATA)" $(ARGS)

bench-history: env-dev
	@$(DEV)/python -m bench.history $(ARGS)

bench-triggers: env-dev
	@$(DEV)/python -m bench.triggers $(ARGS)

bench-replay: env-dev
	@$(DEV)/python -m bench.replay $(ARGS)

bench-alerts: env-$(RUN_ENV)
	@$(RUN)/python -m bench.alerts $(ARGS)

bench-chat: env-$(RUN_ENV)
	@$(RUN)/python -m bench.chat $(ARGS)

bench-ui: env-dev env-web
	@$(DEV)/python -m bench.ui $(ARGS)

env-run env-dev env-cluster: env-%:
	@$(PYTHON) requirements/env.py $*

# Versions that are already locked stay, unless ARGS=--upgrade.
lock: $(LOCK_INPUTS)
	$(COMPILE) pyproject.toml -o requirements/run.txt
	$(COMPILE) pyproject.toml --extra local -c requirements/run.txt -o requirements/local.txt
	$(COMPILE) pyproject.toml $(SERVER_EXTRAS) -c requirements/run.txt -o requirements/cluster.txt
	$(COMPILE) pyproject.toml $(SERVER_EXTRAS) --extra embeddings --group dev -c requirements/local.txt -c requirements/cluster.txt -o requirements/dev.txt

$(LOCK_INPUTS):
	$(COMPILE) $@ -o $(@:.in=.txt)
