PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-windows lint

# The examples are faulty on purpose, so status 1 is the expected one.
demo: .venv/installed
	$(BIN)/piclint check --link shared examples; test $$? -eq 1

test: .venv/installed-dev
	$(BIN)/pytest -n auto --dist worksteal

test-windows:
	.ci/windows

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32
	$(BIN)/mypy --platform darwin
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
