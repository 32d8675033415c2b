# uv is used if it is installed, and is otherwise put in .tools. It finds or fetches Python 3.12.
UV := $(shell command -v uv || echo .tools/bin/uv)
BIN := .venv/bin
export UV_SYSTEM_CERTS ?= true

.PHONY: run test lint lock screenshots

run: .venv/.run
	$(BIN)/triage demo $(if $(PORT),--port $(PORT))

test: .venv/.test
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

screenshots: .venv/.test
	TRIAGE_SCREENSHOTS=1 $(BIN)/pytest tests/browser

LOCK = $(UV) pip compile -q pyproject.toml --universal --python-version 3.12 --no-header --no-annotate
lock: | $(UV)
	$(LOCK) -o requirements.txt
	$(LOCK) --all-extras --group dev -c requirements.txt -o requirements-dev.txt

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install -q uv

.venv/pyvenv.cfg: | $(UV)
	$(UV) venv -q --python '>=3.12' .venv

.venv/.run: requirements.txt pyproject.toml | .venv/pyvenv.cfg $(UV)
	$(UV) pip install --python .venv --compile-bytecode -r requirements.txt -e .
	touch $@

.venv/.test: requirements-dev.txt pyproject.toml | .venv/pyvenv.cfg $(UV)
	$(UV) pip install -q --python .venv --compile-bytecode -r requirements-dev.txt -e .
	touch $@ .venv/.run
