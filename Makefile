# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv/oldest
PIP := -m pip install --quiet --constraint constraints.txt
# One thread a process, since the tests themselves run in parallel.
TESTING := OMP_NUM_THREADS=1 MPLBACKEND=Agg
PYTEST := -m pytest -n auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-oldest test-install lint docs bench

demo: .venv/has-package
	$(BIN)/egoheight demo

test: .venv/has-test
	$(TESTING) $(BIN)/python $(PYTEST)

# The same tests on the lower bounds in pyproject.toml. Two versions of numba cannot share a cache.
test-oldest: $(OLDEST)/has-test
	$(TESTING) NUMBA_CACHE_DIR=$(CURDIR)/$(OLDEST)/kernels $(OLDEST)/bin/python $(PYTEST)

test-install:
	PYTHON=$(PYTHON) bash .ci/check-installs

lint: .venv/has-lint .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/has-docs
	$(BIN)/sphinx-build --fail-on-warning --quiet docs docs/_build/html

bench: .venv/has-bench
	$(BIN)/python -m benchmarks.speed

.venv/has-package: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(PIP) --editable .
	touch $@

.venv/has-%: .venv/has-package
	$(BIN)/python $(PIP) --editable '.[$*]'
	touch $@

$(OLDEST)/has-test: pyproject.toml constraints.txt .ci/lower-bounds.py
	$(PYTHON) -m venv --clear $(OLDEST)
	$(PYTHON) .ci/lower-bounds.py > $(OLDEST)/pins.txt
	$(OLDEST)/bin/python $(PIP) --no-compile --constraint $(OLDEST)/pins.txt --editable '.[test]'
	touch $@
