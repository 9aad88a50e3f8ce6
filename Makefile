PYTHON ?= python3
BIN := .venv/bin
# uv does not read pip's settings, so hand it pip's index and let it trust the system's certificates.
PIP_INDEX = $(or $(PIP_INDEX_URL),$(shell $(BIN)/pip config get global.index-url 2>/dev/null))
INSTALL = $(BIN)/uv pip install --quiet --system-certs --python $(BIN)/python --compile-bytecode \
	$(addprefix --default-index ,$(PIP_INDEX)) --constraints constraints.txt --editable '.[demo]'

.PHONY: demo start test lint drills bench lock install tools

demo: install
	$(BIN)/daybook demo

start: install
	$(BIN)/daybook start $(ARGS)

test: .venv/with-test tools
	$(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: .venv/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo --no-cache

drills: .venv/with-test tools
	$(BIN)/python -m tests.drills $(ARGS)

bench: .venv/with-test .venv/with-bench tools
	$(BIN)/python -m bench $(ARGS)

lock: $(BIN)/uv
	$(BIN)/python scripts/lock.py $(ARGS)

install: .venv/installed

tools:
	@sh scripts/fetch_test_tools.sh

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or \
		sys.exit("Daybook needs Python 3.11 to 3.14. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'uv>=0.14'

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing Daybook and Airflow into .venv"
	@$(INSTALL)
	@touch $@

.venv/with-%: .venv/installed
	@echo "Installing the $* tools into .venv"
	@$(INSTALL) --group $*
	@touch $@
