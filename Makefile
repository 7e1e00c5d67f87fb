PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

# Python compiles the few modules that the tests import, which is sooner than pip compiles them all.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint pytest

demo: .venv/.demo
	$(BIN)/sparring train simple_tag

# The linters run while the tests compile their kernels.
test: .venv/.test
	$(MAKE) --no-print-directory -j2 lint pytest

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# In the files' own order, the slow tests of Ray start early, and no worker is left waiting for them.
pytest: .venv/.test
	$(BIN)/pytest -n auto --dist loadfile --no-loadscope-reorder

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -c constraints.txt -e .
	touch $@

.venv/.test: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --no-compile -c constraints.txt -e ".[dev]"
	touch $@
