# uv is fetched into .tools/ when it is not on the PATH.
UV := $(shell command -v uv 2>/dev/null || echo .tools/bin/uv)
PYTHON ?= python3

# uv installs no bytecode, so with this set every command would compile MLflow anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test quick lint lowest node bench

run: $(UV)
	@git rev-parse --git-dir >/dev/null 2>&1 || git init --quiet
	@test -s .dvc/tmp/rwlock || rm -f .dvc/tmp/rwlock
	$(UV) run --locked dvc repro

# Two test processes fill two cores, so more threads would only wait on each other.
test quick: export OPENBLAS_NUM_THREADS = 1
test quick: export OMP_WAIT_POLICY = passive

# In order of their names the longest files come first, and so the two processes end together.
test: $(UV)
	$(UV) run --locked pytest -n 2 --dist loadfile --no-loadscope-reorder

quick: $(UV)
	$(UV) run --locked pytest -n 2 --dist loadfile -m "not slow"

lint: $(UV)
	$(UV) run --locked ruff check .
	$(UV) run --locked ruff format --check .
	$(UV) run --locked mypy
	$(UV) run --locked lint-imports

lowest: $(UV)
	UV=$(UV) .ci/lowest

node: $(UV)
	$(UV) run --locked .ci/node

bench: $(UV)
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(UV) run --locked --group bench --group torch python -m benchmarks $(ONLY)

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet uv
