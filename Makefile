# Every target sets up what it needs in .venv, at the versions of constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo cpu-torch test lint check-pins bench gpu-check

demo: .venv/base
	$(BIN)/hf-mrc answer --question "Where does Sarah live?" --context "Wolfgang lives in Berlin. Sarah lives in London."

# Before any other target, this saves Linux the download of CUDA's libraries.
cpu-torch: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --constraint constraints.txt --index-url https://download.pytorch.org/whl/cpu torch

test: .venv/dev
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

check-pins: .venv/dev
	$(BIN)/python .ci/check_pins.py

# Options go in ARGS: make bench ARGS="--dev dev-v1.1.json --only answering"
bench: .venv/bench
	$(BIN)/python -m benchmarks $(ARGS)

# Installs and downloads nothing: it uses the torch, transformers, accelerate and pytest of $(PYTHON).
gpu-check:
	HF_HUB_OFFLINE=1 $(PYTHON) -m pytest tests/test_devices.py tests/kernels/test_triton.py -rs -k "not compile"
	HF_HUB_OFFLINE=1 $(PYTHON) -m benchmarks.gpu

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/dev .venv/bench: .venv/%: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	@touch $@ .venv/base
