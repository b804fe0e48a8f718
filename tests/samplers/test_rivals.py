import pytest

import trimtab as tt


def misleading(trial):
    """The better model is far worse nearly everywhere."""
    if trial.suggest_categorical("model", ["mild", "touchy"]) == "mild":
        return 0.3 + sum((trial.suggest_float(name, 0, 1) - 0.4) ** 2 for name in "ab")
    return 60 * sum((trial.suggest_float(name, 0, 1) - 0.8) ** 2 for name in "cde")


def test_a_search_that_settled_in_the_wide_basin_finds_the_deeper_one():
    def wells(params):
        wide, deep = (sum((value - centre) ** 2 for value in params.values()) for centre in (0.3, 0.8))
        return min(0.1 + wide, 2.5 * deep)

    space = {name: tt.Float(0, 1) for name in "abcd"}
    studies = [tt.minimize(wells, space, 320, seed=seed) for seed in range(5)]
    settled = [study for study in studies if min(trial.value for trial in study.trials[:100]) >= 0.1]
    assert sum(study.best_value < 0.01 for study in settled) >= 2


def test_a_study_resumes_exactly_in_the_middle_of_a_rival(tmp_path):
    whole = tt.create_study(seed=0)
    whole.optimize(misleading, 70)
    assert "rival" in whole._journal.read().note
    for count in (61, 9):
        parts = tt.create_study(storage=tmp_path / "study.db", study_name="s", load_if_exists=True, seed=0)
        parts.optimize(misleading, count)
    assert [t.params for t in parts.trials] == [t.params for t in whole.trials]


@pytest.mark.parametrize("ending", [float("nan"), tt.TrialPruned])
def test_a_rival_copes_with_trials_that_give_no_result(ending):
    def objective(trial):
        loss = misleading(trial)
        if trial.params.get("a", 0) > 0.7 and ending is tt.TrialPruned:
            raise ending
        return ending if trial.params.get("a", 0) > 0.7 else loss

    study = tt.create_study(seed=0)
    study.optimize(objective, 90)
    assert study.best_value < 0.301
    assert sum(t.params.get("a", 0) > 0.7 for t in study.trials[45:]) < 8
