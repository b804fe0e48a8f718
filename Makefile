PYTHON ?= python3

.PHONY: demo docs test test-oldest lint

demo: .venv-demo/.ready
	.venv-demo/bin/python -m trimtab.demo

docs: .venv-test/.ready
	.venv-test/bin/python docs/make_api.py

test: .venv-test/.ready
	.venv-test/bin/python -m pytest -n 2

# The parts that lean most on other libraries, with the oldest versions that we declare. Needs Python 3.11 or 3.12.
test-oldest: .venv-oldest/.ready
	.venv-oldest/bin/python -m pytest -n 2 tests/sklearn_search tests/numerics tests/samplers tests/analysis

lint: .venv-lint/.ready
	.venv-lint/bin/ruff check
	.venv-lint/bin/ruff format --check
	.venv-lint/bin/mypy
	.venv-lint/bin/lint-imports

INSTALL_demo = -e .
INSTALL_test = -e '.[all]' --group test
INSTALL_oldest = -e . $$($(PYTHON) .ci/oldest.py) lightgbm pytest pytest-xdist xgboost-cpu
INSTALL_lint = -e '.[all]' --group lint

# The marker is written last, so an install that was cut short starts again.
.venv-%/.ready: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("trimtab needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv --clear .venv-$*
	.venv-$*/bin/python -m pip install --quiet --upgrade 'pip>=25.1'
	.venv-$*/bin/python -m pip install --quiet $(INSTALL_$*)
	touch $@
