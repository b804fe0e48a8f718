"""Optional libraries, imported inside the tests that use them, so that collecting the tests stays quick."""

import importlib
import importlib.util
import os
import sys

import pytest

os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="true", RAY_USAGE_STATS_ENABLED="0")


def library(name):
    package = name.partition(".")[0]
    if package not in sys.modules and not importlib.util.find_spec(package):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return importlib.import_module(name)


@pytest.fixture(name="optuna")
def quiet_optuna():
    optuna = library("optuna")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna
