PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark

demo: .venv/installed .venv/kernels
	$(BIN)/bnnsolve cpsat --batch 400 --time 30
	$(BIN)/bnnsolve verify results/best.txt

test: .venv/installed-dev .venv/kernels
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/installed-benchmark .venv/kernels
	$(BIN)/python -m benchmarks $(ARGS)

# Numba's cache misses a change to a kernel that is called from another file.
.venv/kernels: bnnsolve/jit.py $(wildcard bnnsolve/search/*.py bnnsolve/study/*.py) | .venv/installed
	find bnnsolve -name '*.nb?' -delete
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
