import itertools

import pytest

import trimtab as tt
from trimtab.exceptions import TrimtabWarning

DECLARED = {
    "model": ["tree", "linear"],
    "depth": tt.Int(1, 5, when={"model": "tree"}),
    "penalty": tt.Categorical(["l1", "l2"], when={"model": "linear"}),
    "rate": tt.Float(0.1, 0.4, step=0.1),
}
POINTS = {
    (*branch, rate)
    for branch in [*(("tree", depth) for depth in range(1, 6)), ("linear", "l1"), ("linear", "l2")]
    for rate in (0.1, 0.2, 0.3, 0.4)
}


def branching(trial):
    if trial.suggest_categorical("model", ["tree", "linear"]) == "tree":
        cost = trial.suggest_int("depth", 1, 5)
    else:
        cost = trial.suggest_categorical("penalty", ["l1", "l2"]) == "l1"
    return cost + trial.suggest_float("rate", 0.1, 0.4, step=0.1)


def rows(study):
    return [tuple(trial.params.values()) for trial in study.trials]


@pytest.mark.parametrize("space", [None, DECLARED], ids=["learned", "declared"])
def test_open_trials_other_handles_and_earlier_runs_all_count(reopen, any_sampler, space):
    reopen(sampler=any_sampler, space=space).optimize(branching, 10)
    handles = [reopen(sampler=any_sampler, space=space) for _ in range(2)]
    for _ in range(2):
        opened = [handle.ask() for handle in handles * 3]
        for trial in reversed(opened):
            trial.study.tell(trial, branching(trial))
    study = reopen(sampler=any_sampler, space=space)
    assert (study.space.size, study.coverage, study.exhausted) == (28, 22 / 28, False)
    study.optimize(branching, 100)
    assert sorted(rows(study)) == sorted(POINTS)


def test_no_repeats_in_a_large_conditional_space(learner):
    def objective(trial):
        layers = trial.suggest_int("layers", 1, 3)
        return sum(trial.suggest_int(f"width{layer}", 1, 80) for layer in range(layers))

    learner.optimize(objective, 1000)
    assert len(set(rows(learner))) == 1000
    assert learner.space.size == 80 + 80**2 + 80**3


def grid(high):
    return lambda trial: trial.suggest_int("a", 1, 3) + trial.suggest_int("b", 1, high)


@pytest.mark.parametrize("declared", [False, True])
def test_an_exhausted_search_says_so_and_goes_on_once_widened(reopen, any_sampler, declared, capsys):
    for high in (4, 4, 6):
        study = reopen(sampler=any_sampler, space={"a": range(1, 4), "b": tt.Int(1, high)} if declared else None)
        study.optimize(grid(high), 100)
        assert sorted(rows(study)) == list(itertools.product(range(1, 4), range(1, high + 1)))
        assert study.exhausted
        assert f"all {3 * high} of its points" in capsys.readouterr().err
    assert "Tried 18 of the space's 18 points: it is exhausted." in study.summary()


def test_a_probe_stops_before_the_work_starts(learner):
    work = []

    def objective(trial):
        work.append(branching(trial))
        return work[-1]

    for _ in range(2):
        learner.optimize(objective, 100)
    assert len(work) == len(POINTS)


def test_ask_repeats_with_a_warning_when_nothing_is_left(learner):
    learner.optimize(grid(1), 10)
    with pytest.warns(TrimtabWarning, match="repeats"):
        trial = learner.ask()
    assert grid(1)(trial) in (2, 3, 4)


def test_repeats_can_be_allowed(reopen):
    reopen(allow_repeats=True)
    reopen().optimize(grid(1), 10)
    assert len(reopen().trials) == 10


def test_a_small_branch_is_not_repeated_beside_one_that_cannot_be_predicted(learner):
    def objective(trial):
        if trial.suggest_categorical("kind", ["small", "smooth"]) == "small":
            return trial.suggest_int("k", 1, 3)
        x = trial.suggest_float("x", 0, 1)
        return trial.suggest_float("y", 0, x) + (x > 0.5 and trial.suggest_float("z", 0, 1))

    learner.optimize(objective, 150)
    assert sorted(trial.params["k"] for trial in learner.trials if "k" in trial.params) == [1, 2, 3]
    assert all(t["y"] <= t["x"] and ("z" in t.params) == (t["x"] > 0.5) for t in learner.trials if "x" in t.params)


def test_branches_may_depend_on_each_other_in_opposite_orders(learner, any_sampler):
    def objective(trial):
        first, second = trial.suggest_categorical("order", ["pq", "qp"])
        return trial.suggest_int(second, 0, trial.suggest_int(first, 0, 3))

    learner.sampler = any_sampler
    learner.optimize(objective, 100)
    assert sorted(rows(learner)) == [(o, a, b) for o in ("pq", "qp") for a in range(4) for b in range(a + 1)]


def test_values_that_are_refused_early_are_not_tried_with_other_continuations(learner):
    def objective(trial):
        if trial.suggest_int("a", 0, 3) > 1:
            raise tt.TrialPruned
        return trial.suggest_int("b", 0, 2)

    learner.optimize(objective, 100)
    assert sorted(rows(learner)) == [*itertools.product(range(2), range(3)), (2,), (3,)]
    assert (learner.space.size, learner.coverage) == (12, 1)


def test_twenty_and_twenty_trials_equal_forty(reopen, any_sampler):
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        return branching(trial) + (x > 0.8 and trial.suggest_float("y", 0, x))

    unbroken = tt.create_study(sampler=any_sampler, seed=0)
    unbroken.optimize(objective, 40)
    for _ in range(2):
        reopen(sampler=any_sampler).optimize(objective, 20)
    assert rows(reopen()) == rows(unbroken)
