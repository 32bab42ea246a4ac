# Needs Python 3.11 or later and a C compiler; everything else is installed into .venv.
PYTHON ?= python3
# Options for the benchmark, as in: make bench BENCH="--scale 0.1 --only G"
BENCH ?=

BIN := .venv/bin
KERNELS := $(shell find genarray -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi' -o -name '*.h')

.PHONY: demo test lint bench clean

demo: .venv/built
	rm -rf demo
	$(BIN)/python -m benchmarks.simulate gvcf demo/gvcfs --samples 12 --length 50000
	$(BIN)/genarray init demo/cohort --file-list demo/gvcfs/files.txt --partitions 4
	$(BIN)/mpirun -n 4 $(BIN)/genarray load demo/cohort/loader.json
	$(BIN)/genarray view demo/cohort -r chr20:20000-23000 -s S00000,S00001,S00002 > demo/slice.vcf
	@grep -v '^##' demo/slice.vcf

test: .venv/built
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

lint: .venv/built
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: .venv/built .venv/extra-bench
	$(BIN)/python -m benchmarks $(BENCH)

clean:
	rm -rf .venv build dist demo benchmarks/work *.egg-info .mypy_cache .pytest_cache .ruff_cache
	find genarray benchmarks tests \( -name '*.so' -o -name __pycache__ \) -prune -exec rm -r {} +

.venv/created:
	$(PYTHON) -m venv .venv
	touch $@

.venv/built: .venv/created pyproject.toml setup.py $(KERNELS)
	$(BIN)/python -m pip install --quiet --editable '.[lint,mpich,test]'
	touch $@

.venv/extra-%: pyproject.toml | .venv/built
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
