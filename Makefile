PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PAPER := configs/solar.yaml configs/electricity.yaml configs/cancer.yaml

.PHONY: study test lint bench

study: $(VENV)/with-core
	$(BIN)/varsel run $(PAPER)
	$(BIN)/varsel stats results

test: $(VENV)/with-dev
	$(BIN)/python -m pytest -n auto

lint: $(VENV)/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/with-bench
	$(BIN)/python -m benchmarks.$(or $(NAME),interfaces)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/with-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter core,$*),,[$*])"
	touch $@
