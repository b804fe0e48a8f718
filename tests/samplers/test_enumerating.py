import itertools
import logging
import math

import numpy as np
import pytest
from scipy.stats import qmc
from support import distinct_points

import trimtab as tt
from trimtab.exceptions import TrimtabWarning
from trimtab.samplers import BruteForceSampler, GridSampler, PartialFixedSampler, QMCSampler, RandomSampler, TPESampler

GRID = {"x": [-0.5, 0.0, 0.75], "y": range(1, 8, 3), "act": [None, "relu"]}


def three(trial):
    trial.suggest_categorical("act", ["relu", "tanh", None])
    return trial.suggest_float("x", -1, 1) + trial.suggest_int("y", 0, 9)


def tried(sampler, objective, names, trials=200, n_jobs=None, **options):
    study = tt.create_study(sampler=sampler, seed=0, **options)
    study.optimize(objective, trials, n_jobs=n_jobs, backend=n_jobs and "threads")
    return [tuple(map(trial.params.get, names)) for trial in study.trials if trial.state.name == "COMPLETE"]


def same_points(found, expected):
    return sorted(found, key=repr) == sorted(expected, key=repr)


@pytest.mark.parametrize("options", [{}, {"allow_repeats": True}, {"n_jobs": 4}])
def test_a_grid_is_tried_once(options):
    assert same_points(tried(GridSampler(GRID), three, GRID, **options), itertools.product(*GRID.values()))


def test_a_finished_grid_says_so():
    records = []
    handler = logging.Handler(logging.WARNING)
    handler.emit = records.append
    logging.getLogger("trimtab").addHandler(handler)
    try:
        tried(GridSampler(GRID), three, GRID)
    finally:
        logging.getLogger("trimtab").removeHandler(handler)
    assert "every point of the grid has been tried" in records[-1].getMessage()


def test_a_grid_is_stored_and_can_be_extended(path):
    tt.create_study(sampler=GridSampler(GRID), storage=path).optimize(three, 5)
    tt.load_study(storage=path).optimize(three, 100)
    study = tt.load_study(storage=path, sampler=GridSampler(GRID | {"x": np.array([0.0, 1.0])}))
    assert len(study.trials) == 18
    study.optimize(three, 100)
    assert len(study.trials) == len(distinct_points(study.trials)) == 24


@pytest.mark.parametrize("seed", range(6))
def test_a_grid_follows_a_branch_on_a_float(seed):
    def objective(trial):
        return trial.suggest_float("y", 0, 1) if trial.suggest_float("x", 0, 1) > 0.5 else 0

    found = tried(GridSampler({"x": [0.1, 0.2, 0.8, 0.9], "y": [0.0, 0.5, 1.0]}, seed), objective, "xy", 30)
    assert same_points(found, [(0.1, None), (0.2, None), *itertools.product([0.8, 0.9], [0.0, 0.5, 1.0])])


def test_a_grid_skips_what_follows_an_early_pruning():
    def objective(trial):
        if trial.suggest_float("x", 0, 1) > 0.5:
            raise tt.TrialPruned
        return trial.suggest_int("y", 0, 5)

    study = tt.create_study(sampler=GridSampler({"x": [0.1, 0.2, 0.9], "y": [1, 2, 3]}, seed=0))
    study.optimize(objective, 30)
    assert len(study.trials) == len(distinct_points(study.trials)) == 7


def test_a_grid_goes_on_when_the_objective_gains_a_parameter():
    study = tt.create_study(sampler=GridSampler({"x": [0.1, 0.2, 0.9], "y": [1, 2]}, seed=0))
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), 30)
    study.enqueue_trial({})
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1) + trial.suggest_int("y", 0, 5), 30)
    assert len(study.trials) == len(distinct_points(study.trials)) == 3 + 6


def test_a_deterministic_run_keeps_to_the_grid():
    def objective(trial):
        return trial.suggest_float("x", 0, 1) + trial.suggest_float(trial.suggest_categorical("c", ["a", "b"]), 0, 1)

    study = tt.create_study(sampler=GridSampler({"c": ["a", "b"], **dict.fromkeys("xab", (0.0, 0.5, 1.0))}), seed=0)
    study.optimize(objective, 40, n_jobs=4, backend="threads", deterministic=True)
    assert {value for trial in study.trials for value in trial.params.values()} == {"a", "b", 0.0, 0.5, 1.0}


def test_a_grid_ends_although_a_range_follows_a_float():
    def objective(trial):
        return trial.suggest_float("y", 0, 1 + trial.suggest_float("x", 0, 1))

    grid = {"x": [i / 10 for i in range(8)], "y": [0.0, 0.5, 1.0]}
    assert same_points(tried(GridSampler(grid), objective, "xy"), itertools.product(*grid.values()))


def test_grid_values_out_of_range_are_left_out():
    with pytest.warns(TrimtabWarning, match=r"\[5\] for parameter 'x'"):
        assert tried(GridSampler({"x": [5, 1]}), lambda trial: trial.suggest_float("x", 0, 1), "x") == [(1.0,)]


@pytest.mark.parametrize(
    ("sampler", "message"),
    [
        (GridSampler({"act": [None], "xx": [0]}), "no values for parameter 'x'. Did you mean 'xx'"),
        (GridSampler(GRID | {"x": [7]}), "None of the grid's values for parameter 'x'"),
        (GridSampler(GRID | {"x": ["a"]}), "Parameter 'x'"),
        (GridSampler(), "'x' is continuous"),
        (BruteForceSampler(), "'x' is continuous"),
    ],
)
def test_a_parameter_that_cannot_be_listed_is_named(sampler, message):
    with pytest.raises(ValueError, match=message):
        tried(sampler, three, GRID)


@pytest.mark.parametrize(
    "make",
    [
        lambda: GridSampler([1, 2]),
        lambda: GridSampler({"x": "abc"}),
        lambda: GridSampler({"x": []}),
        lambda: QMCSampler(qmc_type="lattice"),
        lambda: QMCSampler(independent_sampler=RandomSampler),
        lambda: PartialFixedSampler(["x"], RandomSampler()),
        lambda: PartialFixedSampler({"x": 1}, "tpe"),
    ],
)
def test_bad_arguments_are_refused(make):
    with pytest.raises((TypeError, ValueError), match=r"must be|no values"):
        make()


def test_brute_force_covers_a_tree():
    def objective(trial):
        if trial.suggest_categorical("c", ["float", "int"]) == "float":
            return trial.suggest_float("x", 1, 3, step=0.5)
        return trial.suggest_int("b", trial.suggest_int("a", 1, 3), 3)

    floats = [("float", x, None, None) for x in (1.0, 1.5, 2.0, 2.5, 3.0)]
    ints = [("int", None, a, b) for a in (1, 2, 3) for b in range(a, 4)]
    assert same_points(tried(BruteForceSampler(), objective, "cxab"), floats + ints)


def test_brute_force_starts_on_a_space_too_large_to_list():
    space = {name: tt.Int(0, 10**9) for name in "abc"}
    assert len(set(tried(BruteForceSampler(), lambda trial: 0, "abc", 20, space=space))) == 20


def unit_cube(trial):
    return sum(trial.suggest_float(name, 0, 1) for name in "abc")


@pytest.mark.parametrize(("kind", "engine"), [("sobol", qmc.Sobol), ("halton", qmc.Halton)])
def test_qmc_follows_the_sequence(kind, engine):
    found = tried(QMCSampler(qmc_type=kind), unit_cube, "abc", 512)
    np.testing.assert_allclose(found, engine(3, scramble=False).random(512))


@pytest.mark.parametrize("scramble", [False, True])
def test_sobol_fills_discrete_parameters_evenly(scramble):
    space = {"x": tt.Float(0, 1), "n": tt.Int(0, 7), "c": list("pqrs")}
    _, numbers, choices = zip(*tried(QMCSampler(scramble=scramble), lambda t: 0, "xnc", 32, space=space), strict=True)
    assert sorted(numbers) == sorted([*range(8)] * 4)
    assert sorted(choices) == sorted("pqrs" * 8)


def test_scrambling_follows_the_seed():
    first, second = (tried(QMCSampler(scramble=True, seed=seed), unit_cube, "abc", 4) for seed in (1, 2))
    assert set(first).isdisjoint(second)


@pytest.mark.parametrize("base", [RandomSampler(), TPESampler(n_startup_trials=3), QMCSampler()])
def test_fixed_values_are_kept_until_the_rest_is_exhausted(base):
    found = tried(PartialFixedSampler({"x": 0.25, "act": None}, base), three, GRID)
    assert same_points(found, [(0.25, y, None) for y in range(10)])


def test_a_fixed_parameter_needs_no_grid():
    sampler = PartialFixedSampler({"x": 0.25}, GridSampler({"y": [1, 2], "act": ["tanh"]}))
    assert same_points(tried(sampler, three, GRID), [(0.25, 1, "tanh"), (0.25, 2, "tanh")])


def test_a_fixed_value_applies_only_where_it_is_active():
    space = {"a": [0, 1, 2], "b": tt.Dependent("a", lambda a: [a, 7] if a else None)}
    found = tried(PartialFixedSampler({"b": 7}, RandomSampler()), lambda trial: 0, "ab", space=space)
    assert same_points(found, [(0, None), (1, 7), (2, 7)])


def test_a_fixed_value_out_of_range_is_used_with_a_warning():
    with pytest.warns(TrimtabWarning, match="fixed value 3 of parameter 'a'"):
        found = tried(PartialFixedSampler({"a": 3}, TPESampler()), unit_cube, "abc", 15)
    assert [point[0] for point in found] == [3.0] * 15


def test_nested_samplers_are_stored_with_the_types_of_their_values(path):
    grid = GridSampler({"size": [(1, 2), [1, 2], {"sampler": 1}, 1, 1.0, True, math.inf]})
    sampler = PartialFixedSampler({"x": 0.5}, grid)
    tt.create_study(sampler=sampler, storage=path)
    assert repr(tt.load_study(storage=path).sampler) == repr(sampler)


@pytest.mark.parametrize(
    "sampler", [PartialFixedSampler({}, TPESampler(gamma=lambda n: 2)), GridSampler({"function": [min, max]})]
)
def test_a_sampler_that_holds_code_must_be_passed_again(sampler, path):
    tt.create_study(sampler=sampler, storage=path)
    with pytest.warns(TrimtabWarning, match=f"{type(sampler).__name__}, which cannot be stored"):
        tt.load_study(storage=path).optimize(unit_cube, 1)
