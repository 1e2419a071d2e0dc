PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BENCHMARKS ?= cleaning reading rules transforming slimming matching pipelines repairing outliers archiving pseudonymizing shapes memory workbench spark
PARSERS ?= delimited logs rules recipe step
SECONDS_EACH ?= 60
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test lint bench fuzz

demo: $(INSTALLED)
	$(BIN)/pumice clean examples/orders.csv -o demo --key order --force

test: $(INSTALLED)
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --requirement benchmarks/peers.txt
	for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py || exit; done

fuzz: $(INSTALLED)
	$(BIN)/python -m pip install --quiet atheris
	for name in $(PARSERS); do $(BIN)/python fuzz/run.py $$name -max_total_time=$(SECONDS_EACH) || exit; done

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "Pumice needs Python 3.14 or later: set PYTHON.")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
