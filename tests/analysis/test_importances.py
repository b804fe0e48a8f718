import math

import pytest
from support import random_study

import trimtab as tt
from trimtab import importance
from trimtab.exceptions import TrimtabWarning

UNIT = tt.Float(0, 1)


def shares(function, space, trials=80, sampler=tt.samplers.RandomSampler):
    return tt.minimize(function, space, n_trials=trials, sampler=sampler(), seed=0).importances()


def scaled(**variances):
    return pytest.approx({name: value / sum(variances.values()) for name, value in variances.items()}, abs=0.03)


@pytest.mark.parametrize("sampler", [tt.samplers.RandomSampler, tt.samplers.TPESampler, tt.samplers.AutoSampler])
def test_the_shares_are_those_of_the_whole_space_wherever_the_sampler_looked(sampler):
    # A good sampler pins `a` down at once, after which nearly all that varies among its trials is due to `b`.
    found = shares(lambda p: 12 * (p["a"] - 0.5) ** 2 + p["b"], dict.fromkeys("cba", UNIT), 80, sampler)
    assert found == scaled(a=144 / 180, b=1 / 12, c=0)
    assert list(found) == ["a", "b", "c"]


def test_an_interaction_is_shared_equally():
    def ishigami(p):
        return math.sin(p["a"]) * (1 + 0.1 * p["c"] ** 4) + 7 * math.sin(p["b"]) ** 2

    a, both = 0.5 * (1 + 0.1 * math.pi**4 / 5) ** 2, 0.08 * math.pi**8 / 225
    found = shares(ishigami, dict.fromkeys("abc", tt.Float(-math.pi, math.pi)), 2000)
    assert found == scaled(a=a + both / 2, b=49 / 8, c=both / 2)


@pytest.mark.parametrize("gap", [0, 1])
def test_a_parent_gets_only_the_gap_between_its_branches(gap):
    space = {"kind": ["a", "b"], "x": tt.Float(-1, 1, when={"kind": "a"}), "y": tt.Float(-1, 1, when={"kind": "b"})}
    found = shares(lambda p: 2 * p["x"] if "x" in p else gap + p["y"], space)
    assert found == scaled(kind=gap / 4, x=4 / 3 / 2, y=1 / 3 / 2)


def test_each_parameter_is_judged_on_its_own_scale():
    space = {"rate": tt.Float(1e-6, 1, log=True), "n": tt.Int(1, 4), "c": [None, len, "s"], "fixed": 1}
    found = shares(lambda p: math.log10(p["rate"]) + p["n"] + 3 * (p["c"] is len), space)
    assert found == scaled(rate=3, n=1.25, c=2, fixed=0)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_unit_does_not_matter_and_failures_are_left_out(scale):
    found = shares(lambda p: math.nan if p["c"] > 0.9 else scale * (2 * p["a"] + p["b"]), dict.fromkeys("abc", UNIT))
    assert found == scaled(a=4, b=1, c=0)


def test_a_parameter_matters_no_less_for_having_been_narrowed():
    study = tt.minimize(lambda p: 2 * p["a"] + p["b"], dict.fromkeys("ab", UNIT), n_trials=20, seed=0)
    study.set_space({"a": tt.Float(0, 0.01)})
    assert study.importances() == scaled(a=4, b=1)


def test_a_constant_objective_has_no_important_parameter():
    assert shares(lambda p: 1.0, dict.fromkeys("ab", UNIT), 5) == {"a": 0, "b": 0}


@pytest.fixture(scope="module")
def two_goals():
    def goals(p):
        return {"cost": 2 * p["a"] + p["b"], "error": p["c"]}

    options = {"metric": ["cost", "error"], "sampler": tt.samplers.RandomSampler(), "seed": 0}
    return tt.minimize(goals, dict.fromkeys("abc", UNIT), n_trials=30, **options)


def test_an_objective_is_chosen_by_position_name_or_function(two_goals):
    assert two_goals.importances(1) == two_goals.importances("error") == scaled(a=0, b=0, c=1)
    assert importance.get_param_importances(two_goals, target=lambda t: t.values[0]) == scaled(a=4, b=1, c=0)
    some = {"target": lambda t: t.values[0], "params": ["b"], "evaluator": importance.FanovaImportanceEvaluator(seed=1)}
    assert importance.get_param_importances(two_goals, **some) == {"b": 1}
    assert importance.get_param_importances(two_goals, **some, normalize=False) == pytest.approx({"b": 0.2}, abs=0.02)


def test_mistakes_are_named(two_goals):
    with pytest.raises(ValueError, match="Did you mean 'error'"):
        two_goals.importances("eror")
    with pytest.raises(ValueError, match="from 0 to 1"):
        two_goals.importances(2)
    with pytest.raises(ValueError, match="no parameter 'z'"):
        two_goals.importances(params=["z"])
    with pytest.raises(ValueError, match="several objectives"):
        importance.get_param_importances(two_goals)
    with pytest.raises(ValueError, match="at least 2 complete trials"):
        random_study().importances()
    with pytest.warns(TrimtabWarning, match="target_quantile"):
        importance.PedAnovaImportanceEvaluator(target_quantile=0.3)


def test_an_evaluator_of_ones_own_is_used(two_goals):
    class Even(importance.BaseImportanceEvaluator):
        def evaluate(self, study, params=None, *, target=None):
            return {"a": 3.0, "b": 1.0}

    assert importance.get_param_importances(two_goals, evaluator=Even()) == {"a": 0.75, "b": 0.25}
