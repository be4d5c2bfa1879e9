PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
TORCH := $(shell grep '^torch==' constraints.txt)
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu
# On Linux, PyPI's PyTorch brings 2 GB of CUDA libraries, of no use without an NVIDIA card.
TORCH_BUILD ?= $(shell [ "$$(uname)" = Linux ] && ! nvidia-smi -L > /dev/null 2>&1 && echo cpu)
INSTALL_CPU_TORCH := $(BIN)/python -m pip install --quiet --no-deps --retries 1 '$(TORCH)+cpu'

.PHONY: demo test test-quick lint

demo: $(VENV)/.installed
	$(BIN)/groundling demo

test: $(VENV)/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test-quick: $(VENV)/.installed-dev
	$(BIN)/pytest --quiet @tests/quick.txt

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Groundling needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

# pip's own sources come first. An installed PyTorch of the right version is kept, whatever its build.
$(VENV)/.torch: constraints.txt | $(BIN)/python
	@[ "$(TORCH_BUILD)" != cpu ] \
		|| $(BIN)/python -m pip install --quiet --no-deps --no-index '$(TORCH)' 2> /dev/null \
		|| $(INSTALL_CPU_TORCH) 2> /dev/null \
		|| $(INSTALL_CPU_TORCH) --timeout 10 --index-url $(TORCH_CPU_INDEX) 2> /dev/null \
		|| echo "PyTorch's CPU build cannot be fetched, so the usual, larger one will be installed"
	@touch $@

$(VENV)/.installed: pyproject.toml constraints.txt | $(VENV)/.torch
	$(INSTALL) .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(VENV)/.torch
	$(INSTALL) ".[dev]"
	touch $@ $(VENV)/.installed
