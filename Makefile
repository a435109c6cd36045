PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs site pictures

demo: .venv/base
	$(BIN)/mindload run --dataset simulated --model multiband --model stack

test: .venv/dev
	$(BIN)/pytest -n auto

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev
	$(BIN)/python docs/reference.py

pictures: .venv/dev
	$(BIN)/python tests/manual.py
	$(BIN)/python tests/app/pictures.py

site: .venv/docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . site

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q core plugins
	touch $@

.venv/docs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[docs]'
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[deep,live,cluster,docs,dev]' --editable examples/mindload-sam40
	touch $@
