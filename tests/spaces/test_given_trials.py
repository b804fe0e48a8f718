import dataclasses

import pytest

import trimtab as tt
from trimtab.exceptions import TrimtabWarning

SPACE = {"rate": tt.Float(0, 1), "depth": tt.Int(1, 5), "loss": ["l1", "l2"]}
either_space = pytest.mark.parametrize("space", [None, SPACE], ids=["learned", "declared"])


def objective(trial):
    total = trial.suggest_float("rate", 0, 1) + trial.suggest_int("depth", 1, 5)
    return total + len(trial.suggest_categorical("loss", ["l1", "l2"]))


def by_optimize(study):
    study.optimize(objective, 1)


def by_ask(study):
    trial = study.ask()
    study.tell(trial, objective(trial))


either_way = pytest.mark.parametrize("run_one", [by_optimize, by_ask])


@either_space
@either_way
@pytest.mark.parametrize("given", [{"rate": 7.5}, {"depth": 0}, {"loss": "huber"}])
def test_a_queued_value_out_of_range_runs_as_given(reopen, any_sampler, space, run_one, given):
    reopen(space=space).optimize(objective, 5)
    reopen().enqueue_trial(given)
    study = reopen(sampler=any_sampler)
    with pytest.warns(TrimtabWarning, match=f"{next(iter(given))!r}.*out of range"):
        run_one(study)
    trial = reopen().trials[5]
    assert given.items() <= trial.params.items()
    assert trial.value == trial["rate"] + trial["depth"] + len(trial["loss"])
    run_one(study)
    assert dict(study.space) == dict(tt.Space(SPACE))


@either_way
def test_a_misspelt_name_gets_the_nearest_real_one(reopen, run_one):
    reopen().enqueue_trial({"dept": 2})
    with pytest.warns(TrimtabWarning, match=r"'dept'.*Did you mean 'depth'"):
        run_one(reopen())
    with pytest.raises(ValueError, match=r"'dept'.*Did you mean 'depth'"):
        reopen(space=SPACE).enqueue_trial({"dept": 2})


@either_space
def test_queued_trials_run_in_order_and_may_repeat(reopen, space):
    point = {"rate": 0.5, "depth": 2, "loss": "l1"}
    for params, skip in [(point, False), ({"depth": 4}, False), (point, True), (point, False)]:
        reopen(space=space).enqueue_trial(params, {"by": "me"}, skip_if_exists=skip)
    reopen().optimize(objective, 4)
    first, second, third, fourth = reopen().trials
    assert (first.params, second["depth"], third.params) == (point, 4, point)
    assert (third.user_attrs, fourth.user_attrs) == ({"by": "me"}, {})


def test_added_trials_keep_everything_and_are_not_repeated(reopen, learner):
    def small(trial):
        trial.set_user_attr("seen", True)
        trial.report(0.5, 3)
        if trial.suggest_int("x", 0, 5) % 2:
            raise tt.TrialPruned
        return trial["x"]

    learner.optimize(small, 4)
    reopen().add_trials(learner.trials)
    assert reopen().trials == learner.trials
    reopen().optimize(small, 10)
    assert sorted(trial["x"] for trial in reopen().trials) == list(range(6))


def test_an_added_trial_takes_missing_distributions_from_a_declared_space(reopen):
    study = reopen(space={"a": tt.Int(1, 3), "b": tt.Dependent("a", lambda a: tt.Int(0, a))})
    study.add_trial(tt.create_trial(params={"b": 1, "a": 2}, value=0))
    assert study.best_trial.distributions == {"a": tt.Int(1, 3), "b": tt.Int(0, 2)}
    assert study.coverage == 1 / 9


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"params": {"x": 1}, "value": 1}, "no distribution"),
        ({"params": {"x": "one"}, "distributions": {"x": tt.Int(0, 1)}, "value": 1}, "'x'"),
        ({}, "valid value"),
        ({"state": tt.TrialState.RUNNING}, "running"),
    ],
)
def test_one_invalid_record_adds_nothing(reopen, fields, cause):
    with pytest.raises(ValueError, match=cause):
        reopen().add_trials([tt.create_trial(value=1), tt.create_trial(**fields)])
    assert reopen().trials == []


def test_fixed_and_frozen_trials_replay_an_objective(learner):
    assert objective(tt.trial.FixedTrial({"rate": 0.5, "depth": 2, "loss": "l1"})) == 4.5
    with pytest.raises(ValueError, match="Did you mean 'rat'"):
        objective(tt.trial.FixedTrial({"rat": 0.5}))
    learner.optimize(objective, 5)
    best = learner.best_trial
    assert objective(best) == min(trial.value for trial in learner.trials)
    with pytest.raises(dataclasses.FrozenInstanceError):
        best.number = 9
    best.params.clear()
    assert learner.best_params.keys() == SPACE.keys()


def test_the_summary_gives_the_counts_the_best_and_the_commonest_failure(learner):
    assert "no trials" in learner.summary()
    learner.optimize(lambda trial: 6 // trial.suggest_int("x", 0, 3), 10, catch=ZeroDivisionError)
    for part in ("3 complete, 1 failed", "Best value 2", "x = 3", "4 of the space's 4", "ZeroDivisionError"):
        assert part in learner.summary()


def test_the_table_has_a_row_for_each_trial(learner):
    pytest.importorskip("pandas")

    def branching(trial):
        return trial.suggest_int("n", 7, 7) if trial.suggest_categorical("c", [1, 1.0, True]) is True else 0

    learner.optimize(branching, 10)
    table = learner.trials_dataframe()
    assert sorted(map(repr, table["params_c"])) == ["1", "1.0", "True"]
    assert table["params_n"].dropna().tolist() == [7]
    assert table["value"].tolist() == [trial.value for trial in learner.trials]
    assert list(learner.trials_dataframe(("number", "params"), multi_index=True)["params"]) == ["c", "n"]
    with pytest.raises(ValueError, match="Did you mean 'params'"):
        learner.trials_dataframe(("param",))


def test_an_interrupted_trial_is_not_added_as_a_bad_point():
    def interrupted(trial):
        raise KeyboardInterrupt

    source, target = (tt.create_study(space={"x": [1, 2]}) for _ in range(2))
    with pytest.raises(KeyboardInterrupt):
        source.optimize(interrupted, n_trials=1)
    target.add_trials(source.trials)
    target.optimize(lambda trial: trial["x"], n_trials=5)
    assert sorted(trial.value for trial in target.trials[1:]) == [1, 2]
