import importlib.util
import os
import re
import signal
from pathlib import Path

import pytest
from postgres_server import PostgresServer, find_programs
from support import random_study

import trimtab as tt


def pytest_configure():
    # A shell starts a background job with Ctrl-C ignored, which the programs under test would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


@pytest.fixture(autouse=True)
def default_verbosity():
    yield
    tt.logging.set_verbosity(tt.logging.INFO)


@pytest.fixture(scope="session")
def postgres():
    require(importlib.util.find_spec("psycopg"), "psycopg")
    require(find_programs(), "A PostgreSQL server")
    with PostgresServer() as server:
        yield server


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs.db"


@pytest.fixture(params=["sqlite", "postgresql"])
def address(request, path):
    """Where programs can share studies."""
    return str(path) if request.param == "sqlite" else request.getfixturevalue("postgres").fresh_url()


@pytest.fixture(scope="session")
def dask_client():
    require(importlib.util.find_spec("distributed"), "Dask")
    from distributed import Client, LocalCluster

    where = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **where) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(params=["memory", "sqlite"])
def reopen(request, tmp_path):
    """Opens the same study anew on each call, with random sampling unless told otherwise."""
    storage = tt.storage.InMemoryStorage() if request.param == "memory" else tmp_path / "study.db"

    def reopen(**options):
        return random_study(storage=storage, load_if_exists=True, **options)

    return reopen


@pytest.fixture
def learner():
    """A study in memory with random sampling."""
    return random_study()


@pytest.fixture(params=[tt.samplers.RandomSampler, tt.samplers.AutoSampler])
def any_sampler(request):
    return request.param()


@pytest.fixture
def run_page(tmp_path, monkeypatch):
    """Runs a page's Python blocks from top to bottom, and gives the names that they leave."""
    monkeypatch.chdir(tmp_path)

    def run(page):
        names = {"__name__": __name__}
        exec(
            "\n".join(re.findall(r"```python\n(.*?)```", (Path(__file__).parents[1] / page).read_text(), re.DOTALL)),
            names,
        )
        return names

    return run
