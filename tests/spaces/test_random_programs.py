import random

import pytest
from random_programs import EDITS, edited, objective_of, points_of, random_program, tried

import trimtab as tt


def opener(seed, sampler=tt.samplers.RandomSampler):
    storage = tt.storage.InMemoryStorage()
    return lambda: tt.create_study(storage=storage, load_if_exists=True, sampler=sampler(), seed=seed)


def assert_each_ran_once(study, points):
    assert len(study.trials) == len(points)
    assert set(tried(study.trials)) == points
    assert study.exhausted
    assert study.coverage == 1


@pytest.mark.parametrize("prunes", [False, True])
@pytest.mark.parametrize("seed", [*range(40), 58, 130])
def test_each_point_runs_once_in_an_order_that_reopening_does_not_change(seed, prunes):
    program = random_program(seed, prunes)
    points, unbroken = points_of(program), opener(seed)()
    unbroken.optimize(objective_of(program), 200)
    assert_each_ran_once(unbroken, points)
    assert unbroken.space.size >= len(points) if prunes else unbroken.space.size == len(points)

    reopen, rng = opener(seed), random.Random(seed)
    for _ in points:
        reopen().optimize(objective_of(program), rng.randint(1, 12))
        if reopen().exhausted:
            break
    assert tried(reopen().trials) == tried(unbroken.trials)


@pytest.mark.parametrize("seed", range(6))
def test_the_default_sampler_runs_each_point_once(seed):
    program = random_program(seed, prunes=seed % 2, most_points=25)
    study = opener(seed, tt.samplers.AutoSampler)()
    study.optimize(objective_of(program), 100)
    assert_each_ran_once(study, points_of(program))


@pytest.mark.parametrize("seed", range(25))
def test_ask_and_tell_run_each_point_once(seed):
    program, study = random_program(seed), opener(seed)()
    for _ in points_of(program):
        trial = study.ask()
        study.tell(trial, objective_of(program)(trial))
    assert_each_ran_once(study, points_of(program))


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("seed", [*range(12), 65, 69, 100, 105, 331])
def test_after_an_edit_the_rest_of_the_new_space_is_run(seed, edit):
    before, reopen = random_program(seed), opener(seed)
    reopen().optimize(objective_of(before), random.Random(seed).choice([3, len(points_of(before)) // 2, 200]))
    old = tried(reopen().trials)

    after, study = edited(before, edit, seed), reopen()
    study.optimize(objective_of(after), 600)
    new, points = tried(study.trials[len(old) :]), points_of(after)
    assert points - set(old) <= set(new) <= points
    assert len(set(new)) == len(new)
    # Only running a branch again can show that it does not end in the added parameter.
    assert len(set(new) & set(old)) <= (edit == "add")
    assert study.exhausted
    assert study.space.size == len(points)
