# Each target sets up what it needs. The demo's environment has no torch, so it is ready much sooner.
PYTHON ?= $(shell python3.11 -V >/dev/null 2>&1 && echo python3.11 || echo python3)
VENV ?= .venv
DEMO_VENV ?= .venv-demo
PIP_INSTALL = -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint format setup

demo: $(DEMO_VENV)/.ready
	$(DEMO_VENV)/bin/hemoscope demo --out demo-report

test: setup
	$(VENV)/bin/python -m pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile $(PYTEST_ARGS)

lint: setup
	$(VENV)/bin/ruff check src tests
	$(VENV)/bin/ruff format --check src tests
	$(VENV)/bin/lint-imports
	$(VENV)/bin/mypy

format: setup
	$(VENV)/bin/ruff format src tests
	$(VENV)/bin/ruff check --fix src tests

setup: $(VENV)/.ready

$(VENV)/.ready: pyproject.toml
	@echo "Setting up $(VENV) with torch; this takes a few minutes."
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python $(PIP_INSTALL) --no-compile torch==2.14.1 torchvision==0.29.1 --editable ".[lab,heic,dev]"
	@touch $@

$(DEMO_VENV)/.ready: pyproject.toml
	@echo "Setting up $(DEMO_VENV)."
	test -x $(DEMO_VENV)/bin/pip || $(PYTHON) -m venv $(DEMO_VENV)
	$(DEMO_VENV)/bin/python $(PIP_INSTALL) --no-compile --editable .
	@touch $@
