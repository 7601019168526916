PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: demo test lint generate

demo: $(VENV)/.installed
	$(BIN)/tflower-opt examples/adagrad_step.mlir --tf-decompose

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n 2 --dist worksteal
	$(BIN)/lit -sv tests/lit
	$(BIN)/tflower check

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: $(VENV)/.installed
	$(BIN)/python tools/generate_families.py
	$(BIN)/python tools/generate_reference.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.installed
