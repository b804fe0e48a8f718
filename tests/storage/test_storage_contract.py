"""What every storage must do."""

import math
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from trimtab.exceptions import DuplicatedStudyError, StudyNotFoundError
from trimtab.history.events import AttrSet, Reported
from trimtab.storage import Storage, open_storage


@pytest.fixture(params=["memory", "sqlite", "postgresql"])
def storage(request, path):
    if request.param == "postgresql":
        return open_storage(request.getfixturevalue("postgres").fresh_url())
    return open_storage(None if request.param == "memory" else path)


def notes(*values):
    return [AttrSet(None, "note", value) for value in values]


def log(storage, study, after=0):
    return [event for page in storage.read(study, after) for event in page]


def test_studies_are_listed_oldest_first_and_kept_apart(storage):
    assert isinstance(storage, Storage)
    assert storage.studies() == {}
    second, first = storage.create("b'; --?%s", notes(1)), storage.create("ä", notes(2))
    assert list(storage.studies().items()) == [("b'; --?%s", second), ("ä", first)]
    assert (log(storage, second), log(storage, first)) == (notes(1), notes(2))


def test_a_name_is_taken_once(storage):
    study = storage.create("a", notes(1))
    with pytest.raises(DuplicatedStudyError):
        storage.create("a", notes(2))
    assert log(storage, study) == notes(1)


def test_append_shows_what_the_writer_missed(storage):
    study, seen = storage.create("a", notes(0, 1, 2)), []
    assert storage.append(study, 1, lambda news: seen.extend(news) or notes(3)) == notes(3)
    assert seen == notes(1, 2)
    assert log(storage, study, 2) == notes(2, 3)


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_a_failed_append_keeps_nothing(storage, error):
    def compose(news):
        raise error

    study = storage.create("a", notes(0))
    with pytest.raises(error):
        storage.append(study, 1, compose)
    storage.append(study, 1, lambda news: notes(1))
    assert log(storage, study) == notes(0, 1)


def test_appends_take_turns(storage):
    study = storage.create("a", [])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: storage.append(study, 0, lambda news: notes(len(news))), range(24)))
    assert log(storage, study) == notes(*range(24))


def test_a_long_log_reads_back_whole(storage):
    events = [Reported(0, step, step / 7) for step in range(10_000)]
    assert log(storage, storage.create("a", events), 3) == events[3:]


def test_values_come_back_exactly(storage):
    events = notes(math.nan, math.inf, -0.0, 1e16, 2**70, 0.1 + 0.2, True, "nul \0, lone \ud800, 語", {"a": [None]})
    assert repr(log(storage, storage.create("a", events))) == repr(events)
    assert list(storage.storable(np.arange(3))) == [0, 1, 2]


def test_a_deleted_study_is_gone_even_if_its_name_returns(storage):
    old = storage.create("a", notes(0))
    storage.delete(old)
    new = storage.create("a", notes(1))
    assert storage.studies() == {"a": new}
    with pytest.raises(StudyNotFoundError):
        log(storage, old)
    with pytest.raises(StudyNotFoundError):
        storage.append(old, 1, lambda news: notes(2))


def test_a_lease_lasts_until_it_is_released(storage):
    study, other = storage.create("a", []), storage.create("b", [])
    storage.renew(study, "run")
    storage.renew(study, "run")
    (lease,) = storage.leases(study).values()
    assert lease.holder.pid == os.getpid()
    assert lease.is_live()
    assert storage.leases(other) == {}
    storage.release(study, "run")
    assert storage.leases(study) == {}


def test_a_pickled_storage_holds_the_same_studies(storage, request, monkeypatch):
    if "postgresql" in str(storage):
        monkeypatch.setenv("PGPASSWORD", request.getfixturevalue("postgres").password)
    study = storage.create("a", notes(0))
    assert log(pickle.loads(pickle.dumps(storage)), study) == notes(0)
