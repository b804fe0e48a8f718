import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import trimtab as tt


def drawn(space, n_trials=400, sampler=None):
    study = tt.minimize(lambda params: 0, space, n_trials, sampler=sampler or tt.samplers.RandomSampler(), seed=0)
    return [trial.params for trial in study.trials]


def values(declared, **options):
    return [params["x"] for params in drawn({"x": declared, "other": tt.Float(0, 1)}, **options)]


@pytest.mark.parametrize(
    ("low", "high", "step"), [("0", "1", "0.1"), ("0", "1", "0.3"), ("-0.7", "0.2", "0.15"), ("1e-5", "9e-5", "2e-5")]
)
def test_a_grid_holds_exact_decimals_inside_its_bounds(reopen, any_sampler, low, high, step):
    count = (Fraction(high) - Fraction(low)) // Fraction(step) + 1
    study = reopen(sampler=any_sampler)
    study.optimize(lambda trial: trial.suggest_float("x", float(low), float(high), step=float(step)), 50)
    expected = [float(Fraction(low) + index * Fraction(step)) for index in range(count)]
    assert sorted(trial["x"] for trial in reopen().trials) == expected


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda t: t.suggest_float("rate", 2, 1), "above high"),
        (lambda t: t.suggest_int("rate", 2, 1), "above high"),
        (lambda t: t.suggest_float("rate", 0, 1, log=True), "log scale"),
        (lambda t: t.suggest_int("rate", 0, 9, log=True), "log scale"),
        (lambda t: t.suggest_float("rate", 0, 1, step=0), "step"),
        (lambda t: t.suggest_float("rate", 1, 2, step=0.1, log=True), "step"),
        (lambda t: t.suggest_float("rate", 0, math.inf), "finite"),
        (lambda t: t.suggest_float("rate", math.nan, 1), "finite"),
        (lambda t: t.suggest_float("rate", [0, 1], 1), "finite"),
        (lambda t: t.suggest_int("rate", 0, 5, step=2.5), "whole"),
        (lambda t: t.suggest_categorical("rate", []), "choices"),
        (lambda t: t.suggest_categorical("rate", "abc"), "list"),
    ],
)
def test_a_bad_range_names_the_parameter(learner, call, cause):
    with pytest.raises(ValueError, match=f"'rate'.*{cause}"):
        learner.optimize(call, 1)


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ([10, 30], [10, 30]),
        (range(9, 0, -4), [1, 5, 9]),
        (np.array([0.5, 2.0]), [0.5, 2.0]),
        ("adam", ["adam"]),
        (tt.Int(2, 9, step=3), [2, 5, 8]),
        (tt.Int(1, 6, log=True), [1, 2, 3, 4, 5, 6]),
        (tt.Float(2, 2), [2.0]),
        (stats.randint(2, 5), [2, 3, 4]),
        (stats.binom(3, 0.5), [0, 1, 2, 3]),
    ],
)
def test_discrete_declarations(declared, expected, any_sampler):
    assert repr(sorted(params["x"] for params in drawn({"x": declared}, 20, any_sampler))) == repr(expected)


class Triangle:
    def rvs(self, random_state):
        return random_state.triangular(0, 0, 1)


@pytest.mark.parametrize(
    ("declared", "reference"),
    [
        (tt.Float(-1, 3), stats.uniform(-1, 4)),
        (tt.Float(1e-4, 1, log=True), stats.loguniform(1e-4, 1)),
        *((same, same) for same in (stats.uniform(2, 3), stats.loguniform(1e-3, 1), stats.expon(scale=5))),
        (Triangle(), stats.triang(0)),
    ],
)
def test_random_draws_follow_the_distribution(declared, reference):
    assert stats.kstest(values(declared), reference.cdf).pvalue > 0.001


@pytest.mark.skipif(not hasattr(stats, "Normal"), reason="needs SciPy 1.15")
def test_scipys_newer_classes_are_distributions_too():
    assert stats.kstest(values(stats.Normal(mu=3, sigma=2)), stats.norm(3, 2).cdf).pvalue > 0.001


def test_conditions_and_dependent_ranges(any_sampler):
    space = tt.Space(
        leaves=tt.Dependent("depth", lambda depth: tt.Int(2, 2**depth) if depth > 1 else None),
        depth=tt.Int(1, 3, when={"model": ["tree", "forest"], "fast": False}),
        model=["tree", "forest", "linear"],
        fast=[True, False],
    )
    expected = [{"model": m, "fast": f} for m in ("tree", "forest", "linear") for f in (True, False)]
    expected = [point for point in expected if point["fast"] or point["model"] == "linear"]
    for model in ("tree", "forest"):
        base = {"model": model, "fast": False}
        expected += [base | {"depth": 1}]
        expected += [base | {"depth": d, "leaves": n} for d in (2, 3) for n in range(2, 2**d + 1)]
    found = drawn(space, 100, any_sampler)
    assert space.size == len(found) == len(expected)
    assert all(point in found for point in expected)


def test_objects_pass_through_a_chain_of_dependents():
    space = {
        "kind": ["round"],
        "function": tt.Dependent("kind", lambda kind: [math.floor, math.ceil]),
        "result": tt.Dependent("function", lambda function: function(1.5)),
    }
    assert {(p["function"], p["result"]) for p in drawn(space)} == {(math.floor, 1), (math.ceil, 2)}


def test_a_space_can_be_extended_with_a_condition_on_what_it_has():
    assert tt.Space(tt.Space(model=["a", "b"]), depth=tt.Int(1, 3, when={"model": "a"})).size == 4


def test_many_independent_conditions_are_counted_without_listing_them(learner):
    flags = {f"use{i}": [False, True] for i in range(40)}
    assert tt.Space(flags | {f"x{i}": tt.Int(1, 2, when={f"use{i}": True}) for i in range(40)}).size == 3**40

    def objective(trial):
        used = [trial.suggest_categorical(*item) for item in flags.items()]
        return sum(trial.suggest_int(f"x{i}", 1, 2) for i in itertools.compress(range(40), used))

    learner.optimize(objective, 60)
    assert learner.space.size == 3**40


@pytest.mark.parametrize(
    ("space", "cause"),
    [
        ({"x": (1, 5)}, "'x'.*ambiguous"),
        ({"x": [tt.Int(1, 2)]}, "'x'.*nested"),
        ({"x": stats.loguniform}, "'x'.*arguments"),
        ({"x": stats.norm(0, -1)}, "'x'.*not valid"),
        ({"model": [1, 2], "x": tt.Int(1, 2, when={"modle": 1})}, "Did you mean 'model'"),
        ({"model": [1, 2], "x": tt.Int(1, 2, when={"model": 3})}, "'x'.*asks for model"),
        ({"rate": tt.Float(0, 1), "x": tt.Int(1, 2, when={"rate": 0.5})}, "'x'.*Dependent"),
        ({"x": tt.Int(1, 2, when={"y": 1}), "y": tt.Int(1, 2, when={"x": 1})}, "circle"),
    ],
)
def test_a_bad_declaration_says_what_is_wrong(space, cause):
    with pytest.raises(ValueError, match=cause):
        tt.Space(space)
