PYTHON ?= python3
BIN := .venv/bin
DEMO := dist/california-housing
# A file's tests share fixtures that take long to make, so each file stays in one process.
IN_PARALLEL := --numprocesses 2 --dist loadfile
# The path that users take: new, build, check, grade, review and export.
MAIN_JOB := \
	tests/authoring/test_build.py \
	tests/local/test_live_check.py \
	tests/local/test_clean_runs.py \
	tests/runtime/test_wire.py \
	tests/grading/fairness/test_submissions.py \
	tests/classroom/test_real_runs.py \
	tests/classroom/test_export.py \
	tests/classroom/test_pull_push.py \
	tests/cluster \
	tests/reports \
	tests/review/test_app.py

.PHONY: demo lint verify test test-browser test-machines test-peers test-lowest test-slow test-gpu

demo: .venv/installed
	$(BIN)/autograder build assignments/california-housing
	$(BIN)/autograder grade assignments/california-housing $(DEMO)/samples --out $(DEMO)/graded --no-sandbox

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

verify: lint test test-browser test-machines test-peers test-lowest test-slow

test: .venv/installed
	$(BIN)/pytest $(IN_PARALLEL)

test-browser: .venv/installed
	$(BIN)/pytest -m browser

test-machines: .venv/installed
	$(BIN)/pytest -m machines

test-peers: .venv/installed
	$(BIN)/pytest -m peers

test-lowest: .venv/lowest/installed
	.venv/lowest/bin/pytest $(IN_PARALLEL) -m "not slow" $(MAIN_JOB)

test-slow: .venv/installed .venv/tpot/installed
	TPOT_PYTHON=$(CURDIR)/.venv/tpot/bin/python $(BIN)/pytest -m "slow and not (browser or machines or peers)"

test-gpu: .venv/installed
	$(BIN)/pytest -m gpu tests/gpu

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# pandas behaves differently beside pyarrow, which the usual environment lacks. Its latest
# releases need a later NumPy.
.venv/lowest/installed: pyproject.toml constraints.txt scripts/lower_bounds.py
	$(PYTHON) -m venv --clear .venv/lowest
	$(PYTHON) scripts/lower_bounds.py > .venv/lowest/bounds.txt
	.venv/lowest/bin/pip install --quiet --constraint .venv/lowest/bounds.txt --editable ".[test]" pyarrow==18.1.0
	touch $@

# TPOT pins libraries of its own, so it searches in a separate environment.
.venv/tpot/installed: .venv/installed
	$(PYTHON) -m venv .venv/tpot
	.venv/tpot/bin/pip install --quiet tpot==1.1.0 "setuptools<81" $$(grep '^scikit-learn==' constraints.txt)
	touch $@
