# scikit-image has no wheel for a later Python, and takes minutes to compile.
PYTHON ?= $(or $(shell command -v python$(file <.python-version)),python3)
BIN := .venv/bin
# Any folder of photographs. Without one, the benchmarks use the demo's.
PHOTOS ?= $(wildcard ../shared/data/photos/images)
# Any table of text, label and split.
TEXTS ?= $(wildcard ../shared/data/sst/sst_dataset.csv)

.PHONY: run install test lint bench bench-saliency gpu lock schema

run: install
	$(BIN)/explainee run

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("This needs Python 3.14 or later. Name one: make PYTHON=/path/to/python $(MAKECMDGOALS)")'
	@echo 'Installing into .venv: a few minutes, and 6 GB with CUDA.'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[test]'
	touch $@

test: lint
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

bench: bench-saliency
	$(BIN)/python benchmarks/shard.py $(PHOTOS)
	$(BIN)/python benchmarks/fits.py
	$(BIN)/python benchmarks/calibration.py
	$(BIN)/python benchmarks/features.py $(PHOTOS)
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/serving.py
	$(if $(TEXTS),$(BIN)/python benchmarks/attention.py $(TEXTS))

bench-saliency: install
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[bench]'
	$(BIN)/python benchmarks/saliency.py $(PHOTOS)
	$(BIN)/python benchmarks/estimators.py $(PHOTOS)
	$(BIN)/python benchmarks/deletion.py $(PHOTOS)

gpu: install
	$(BIN)/python -c 'import sys, torch; torch.cuda.is_available() or sys.exit("torch finds no GPU.")'
	$(BIN)/pytest tests/library/test_gpu.py
	$(MAKE) bench-saliency

lock:
	sed -i '/^[^#]/d' requirements.lock
	$(BIN)/pip freeze --exclude-editable >> requirements.lock

schema: install
	$(BIN)/python -c 'import json, explainee.config.reading as c; print(json.dumps(c.schema(), indent=2))' > config/schema.json
