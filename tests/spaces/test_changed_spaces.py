import math

import pytest

import trimtab as tt


def asking(distribution):
    def objective(trial):
        rate = trial.suggest_float("rate", 0, 1)
        if isinstance(distribution, tt.Categorical):
            return rate + len(trial.suggest_categorical("x", distribution.choices))
        suggest = trial.suggest_int if isinstance(distribution, tt.Int) else trial.suggest_float
        return rate + suggest("x", distribution.low, distribution.high, step=distribution.step, log=distribution.log)

    return objective


CHANGES = {
    "add choice": (tt.Categorical(["a", "bb"]), tt.Categorical(["ccc", "a", "bb"]), {"a", "bb", "ccc"}.__contains__),
    "remove choice": (tt.Categorical(["a", "bb", "ccc"]), tt.Categorical(["bb", "ccc"]), {"bb", "ccc"}.__contains__),
    "reorder": (tt.Categorical(["a", "bb"]), tt.Categorical(["bb", "a"]), {"a", "bb"}.__contains__),
    "range": (tt.Float(0, 1), tt.Float(2, 3), lambda x: 2 <= x <= 3),
    "step": (tt.Int(0, 9), tt.Int(10, 30, step=5), lambda x: x in range(10, 31, 5)),
    "scale": (tt.Float(-1, 0), tt.Float(0.01, 1, log=True), lambda x: 0.01 <= x <= 1),
    "kind": (tt.Float(0, 1), tt.Int(1, 4), lambda x: type(x) is int and 1 <= x <= 4),
}


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_old_trials_keep_their_values_and_new_ones_obey(reopen, any_sampler, change, declared):
    before, after, allowed = CHANGES[change]

    def run(distribution, n_trials):
        study = reopen(sampler=any_sampler, space={"rate": tt.Float(0, 1), "x": distribution} if declared else None)
        study.optimize(asking(distribution), n_trials)
        return study

    old, study = run(before, 7).trials, run(after, 4)
    assert study.trials[:7] == old
    assert all(allowed(trial["x"]) for trial in study.trials[7:])
    assert study.space["x"] == after
    assert ("outside the current space, in: x" in study.summary()) == (not allowed(study.best_params["x"]))


def test_old_trials_inform_the_model_after_a_range_is_widened():
    def objective(high):
        return lambda trial: (trial.suggest_float("x", 0, high) - 0.3) ** 2

    study = tt.create_study(seed=0, sampler=tt.samplers.RandomSampler())
    study.optimize(objective(1), 8)
    study.sampler = tt.samplers.AutoSampler()
    study.optimize(objective(1.5), 4)
    assert min(abs(trial["x"] - 0.3) for trial in study.trials[8:]) < 0.02


def test_an_edit_is_recognised_in_a_space_too_large_for_values_to_recur(learner):
    def objective(high):
        return lambda t: sum(t.suggest_int(name, 1, 100) for name in "abc") + t.suggest_int("d", 1, high)

    learner.optimize(objective(10), 30)
    learner.optimize(objective(20), 5)
    assert learner.space["d"] == tt.Int(1, 20)
    assert learner.space.size == 100**3 * 20


def test_an_edit_can_be_undone(learner):
    for high in (1, 2, 1):
        learner.optimize(lambda trial, high=high: trial.suggest_float("x", 0, high), 3)
        assert learner.space["x"] == tt.Float(0, high)


def test_a_queued_empty_trial_finds_a_parameter_added_at_the_end(learner):
    learner.optimize(lambda trial: trial.suggest_int("a", 1, 3), 10)
    learner.enqueue_trial({})
    learner.optimize(lambda trial: trial.suggest_int("a", 1, 3) + trial.suggest_int("b", 1, 2), 20)
    assert sorted((t["a"], t["b"]) for t in learner.trials[3:]) == [(a, b) for a in (1, 2, 3) for b in (1, 2)]


def test_a_condition_on_two_choices_is_learned_after_a_float(learner):
    def objective(trial):
        trial.suggest_float("rate", 0, 1)
        both = trial.suggest_int("a", 0, 1) + trial.suggest_int("b", 0, 1) == 2
        return trial.suggest_float("c", 0, 1) if both else 0

    learner.optimize(objective, 70)
    active = [(a, b) for a in (0, 1) for b in (0, 1) if learner.space.parameters["c"].given({"a": a, "b": b})]
    assert active == [(1, 1)]
    assert learner.space.size == math.inf
