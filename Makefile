# Needs Python 3.11 or later and a C compiler; everything else is installed into .venv.
PYTHON ?= python3
# Options for the benchmark, as in: make bench BENCH="--scale 0.1 --only G"
BENCH ?=
# Options for the fuzzer, as in: make fuzz FUZZ="--seconds 60 --seed 7"
FUZZ ?= --seconds 900

BIN := .venv/bin
KERNELS := $(shell find genarray -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi' -o -name '*.h')
SOURCES := $(KERNELS) $(shell find genarray -name '*.py')

.PHONY: demo test lint docs reference bench fuzz clean

demo: .venv/built
	rm -rf demo
	$(BIN)/python -m benchmarks.simulate gvcf demo/gvcfs --samples 12 --length 50000
	$(BIN)/mpirun -n 4 $(BIN)/genarray add demo/cohort --file-list demo/gvcfs/files.txt
	$(BIN)/mpirun -n 4 $(BIN)/genarray genotype demo/cohort -o demo/joint.vcf.gz -W --hard-filters
	@echo "The first records of demo/joint.vcf.gz, for three of its samples:"
	@gzip -dc demo/joint.vcf.gz | grep -v '^##' | cut -f 1-12 | sed -n 1,6p

# Compiled first, since the tests start many processes, which may not be allowed to cache that.
test: .venv/built
	$(BIN)/python -m compileall -q genarray benchmarks
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

lint: .venv/built
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# The manual as a site, in build/site. A broken link, or a page that is not in the menu, fails.
docs: .venv/built
	$(BIN)/mkdocs build --strict

# Writes docs/commands.md from the help texts.
reference: .venv/built
	PYTHONPATH=tests $(BIN)/python -m support.command_reference

bench: .venv/built .venv/extra-bench
	$(BIN)/python -m benchmarks $(BENCH)

# Needs gcc on Linux. ASan sees Python's objects only if they come from malloc, and -P keeps the
# ordinary kernels in this folder from being found first.
fuzz: build/asan/built
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so.6)" \
	ASAN_OPTIONS=detect_leaks=0:malloc_context_size=2:quarantine_size_mb=64:hard_rss_limit_mb=4096 \
	PYTHONMALLOC=malloc PYTHONPATH=build/asan/lib:. $(BIN)/python -P -m fuzz --need-asan $(FUZZ)

clean:
	rm -rf .venv build dist demo benchmarks/work *.egg-info .mypy_cache .pytest_cache .ruff_cache
	find genarray benchmarks fuzz tests \( -name '*.so' -o -name __pycache__ \) -prune -exec rm -r {} +

.venv/created:
	$(PYTHON) -m venv .venv
	touch $@

.venv/built: .venv/created pyproject.toml setup.py $(KERNELS)
	$(BIN)/python -m pip install --quiet --editable '.[docs,lint,mpich,test]'
	touch $@

# From a copy, so that no object file is shared with the ordinary build.
build/asan/built: pyproject.toml setup.py $(SOURCES) | .venv/built
	rm -rf build/asan
	mkdir -p build/asan/source
	tar -c --exclude='*.so' genarray pyproject.toml setup.py README.md | tar -x -C build/asan/source
	CC=gcc CFLAGS="-fsanitize=address -fno-omit-frame-pointer" LDFLAGS=-fsanitize=address \
	$(BIN)/python -m pip install --quiet --no-deps --target build/asan/lib build/asan/source
	touch $@

.venv/extra-%: pyproject.toml | .venv/built
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
