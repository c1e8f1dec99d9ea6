PYTHON ?= python3
BIN := .venv/bin
DEMO := dist/california-housing

.PHONY: demo test lint verify test-gpu

demo: .venv/installed
	$(BIN)/autograder build assignments/california-housing
	$(BIN)/autograder grade assignments/california-housing $(DEMO)/samples --out $(DEMO)/graded --no-sandbox

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

verify: lint test .venv/tpot/installed
	TPOT_PYTHON=$(CURDIR)/.venv/tpot/bin/python $(BIN)/pytest -m slow

test-gpu: .venv/installed
	$(BIN)/pytest -m gpu tests/gpu

# TPOT pins libraries of its own, so it searches in a separate environment.
.venv/tpot/installed: .venv/installed
	$(PYTHON) -m venv .venv/tpot
	.venv/tpot/bin/pip install --quiet tpot==1.1.0 "setuptools<81" $$(grep '^scikit-learn==' constraints.txt)
	touch $@

.venv/installed: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
