PYTHON ?= python3
BIN := .venv/bin

# The tests start Surefoot hundreds of times, and each start would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test test-quick lint docs bench demo test-pages test-agents test-ray test-slurm test-projects test-readme test-lowest

# The environment is built on first use, and again whenever the dependencies change.
.venv/.installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable ".[all]" --group dev
	touch $@

# The demo needs none of the optional parts, so it has a small environment of its own.
.venv-demo/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install --quiet --editable .
	touch $@

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The reference for commands and settings. A test fails when it is stale.
docs: .venv/.installed
	$(BIN)/python docs/reference/generate.py

test: lint
	$(BIN)/pytest -n auto

# The pure parts, the stored studies, and ask and tell.
test-quick: .venv/.installed
	$(BIN)/pytest -n auto tests/gate tests/metrics tests/logs tests/search tests/briefs tests/test_docs.py \
		tests/test_compatibility.py tests/study/test_ask_and_tell.py

# The report and the dashboard, in headless Chromium.
test-pages: .venv/.installed
	$(BIN)/pytest -n 2 --dist loadfile -m pages tests/report

# The real coding-agent programs, against a scripted model server, in a network namespace with only loopback.
test-agents: .venv/.installed
	npm install --prefix tests/programs --no-package-lock --no-audit --no-fund
	tests/programs/run

# Ray listens on every interface, so these run in a network namespace with only loopback.
test-ray: .venv/.installed
	tests/cluster/run

# So does Slurm. These need Debian's slurm-wlm and munge, and root or sudo.
test-slurm: .venv/.installed
	tests/slurm/run -n 3 --dist worksteal

# Small projects of each common kind, with their real libraries. Their environment takes about 7 GB.
.venv-projects/.installed: tests/projects/requirements.txt
	$(PYTHON) -m venv .venv-projects
	.venv-projects/bin/pip install --quiet --no-compile --requirement $<
	touch $@

test-projects: .venv/.installed .venv-projects/.installed
	tests/projects/run -n 2 --durations 6

# The lowest versions that pyproject.toml allows: first without the extras, which would lift some of them.
# Debian 12's Python is 3.11.2, which has faults in `re` that later releases of 3.11 lack.
OLDEST_PYTHON := $(firstword $(wildcard /usr/bin/python3.11) $(BIN)/python)
LOWEST := $(BIN)/uv pip install --quiet --python .venv-lowest/bin/python
test-lowest: .venv/.installed
	rm -rf .venv-lowest
	$(BIN)/uv venv --quiet --python $(OLDEST_PYTHON) .venv-lowest
	$(LOWEST) --resolution lowest-direct --requirement pyproject.toml
	$(LOWEST) --editable . hypothesis pytest pytest-timeout pytest-xdist
	.venv-lowest/bin/pytest -n auto tests/test_compatibility.py tests/cli/test_flags.py tests/agents/tuner \
		tests/study/test_configuration.py tests/runs/test_supervision.py tests/source/test_settings.py \
		tests/store/test_study_folders.py tests/report/test_page_of_a_study.py tests/report/test_progress.py \
		tests/streams/test_cards.py tests/test_docs.py tests/metrics
	$(LOWEST) --resolution lowest-direct --requirement pyproject.toml --all-extras
	.venv-lowest/bin/pytest -n auto tests/agents/test_model_services.py tests/methods/test_precedents.py \
		tests/report/test_mlflow_export.py tests/report/test_own_agent.py tests/runs/test_trackers.py
	VENV=.venv-lowest tests/cluster/run -k test_a_run_gives_its_score

# The README's commands, as written, in a fresh environment.
test-readme:
	$(PYTHON) tests/readme/run

# Run it on a quiet machine. It takes about an hour on 2 cores, and needs Debian's dataset-fashion-mnist.
bench: .venv/.installed
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --group bench
	$(BIN)/python -m compileall -q src
	for script in overhead growth peers search endurance; do \
		echo "== $$script"; $(BIN)/python benchmarks/$$script.py || exit; done

demo: .venv-demo/.installed
	.venv-demo/bin/surefoot demo --dir "$$(mktemp -d)/demo"
