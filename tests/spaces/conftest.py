import pytest
from support import random_study

import trimtab as tt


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
