PYTHON ?= python3
BIN := .venv/bin
DEMO := dist/california-housing

.PHONY: demo test lint verify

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

verify: lint test
	$(BIN)/pytest -m slow

.venv/installed: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
