PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --editable

# Python then compiles, once, just the modules that are used: far fewer than are installed.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint

demo: .venv/.installed
	@sh scripts/system-packages.sh pango
	$(BIN)/auditor demo

# Each core has a worker, so the libraries' own threads would only wait on each other.
test: .venv/.installed-dev
	@sh scripts/system-packages.sh pango noto openmp postgres chromium nginx
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal

test-slow: .venv/.installed-dev .venv-optbinning/.installed
	@sh scripts/system-packages.sh pango noto openmp postgres
	$(BIN)/pytest -q -m slow
	.venv-optbinning/bin/pytest -q -m slow tests/models/test_scorecard.py

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "auditor needs Python 3.11 or later. Name one: make $(MAKECMDGOALS) PYTHON=python3.11" >&2; \
		exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.installed: pyproject.toml | $(BIN)/uv
	$(INSTALL) .
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/uv
	$(INSTALL) '.[dev]'
	@touch $@ .venv/.installed

# Apart, because its solver would hold protobuf back for all the other tests.
.venv-optbinning/.installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-optbinning
	$(BIN)/uv pip install --quiet --python .venv-optbinning/bin/python --editable '.[dev]' optbinning
	@touch $@
