PYTHON ?= python3
BIN := .venv/bin
PROTOC = PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -I proto \
	--python_out=$(1) --grpc_python_out=$(1) --mypy_out=quiet:$(1) --mypy_grpc_out=quiet:$(1) \
	proto/alsobought/v1/*.proto

.PHONY: demo test lint proto check-proto check-wheel

demo: .venv/demo.installed
	@$(BIN)/alsobought demo

test: .venv/test.installed
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile

lint: .venv/lint.installed .venv/test.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

proto: .venv/lint.installed
	$(call PROTOC,proto)

# Needs buf on the PATH.
check-proto: .venv/lint.installed
	buf lint
	fresh=$$(mktemp -d) && $(call PROTOC,$$fresh) && \
	diff -r -x '*.proto' -x __init__.py -x py.typed -x __pycache__ $$fresh proto && rm -r $$fresh

check-wheel: .venv/lint.installed
	$(BIN)/python tests/try_installed.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON")'
	$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@
