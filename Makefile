PYTHON ?= python3

.PHONY: demo test lint

demo: .venv-demo/.ready
	.venv-demo/bin/python -m trimtab.demo

test: .venv-test/.ready
	.venv-test/bin/python -m pytest

lint: .venv-lint/.ready
	.venv-lint/bin/ruff check
	.venv-lint/bin/ruff format --check
	.venv-lint/bin/mypy
	.venv-lint/bin/lint-imports

INSTALL_demo = -e .
INSTALL_test = -e '.[all]' --group test
INSTALL_lint = -e '.[all]' --group lint

# The marker is written last, so an install that was cut short starts again.
.venv-%/.ready: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("trimtab needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv --clear .venv-$*
	.venv-$*/bin/python -m pip install --quiet --upgrade 'pip>=25.1'
	.venv-$*/bin/python -m pip install --quiet $(INSTALL_$*)
	touch $@
