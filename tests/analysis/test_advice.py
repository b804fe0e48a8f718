import importlib.util
import json
import math

import numpy as np
import pytest
from conftest import require
from support import bowl, random_study

import trimtab as tt


def search(function, space, trials=80, seed=0, **options):
    options.setdefault("sampler", tt.samplers.RandomSampler())
    return tt.minimize(function, space, n_trials=trials, seed=seed, **options)


def mixed_loss(p):
    return 4 * (p["x"] - 0.3) ** 2 + (p["kind"] == "poor") - p["n"] / 8 + 0.5 * p.get("child", 0)


MIXED = {
    "x": tt.Float(0, 1),
    "kind": ["good", "fine", "poor"],
    "n": tt.Int(1, 8, limits=(1, 12)),
    "dead": tt.Float(1e-3, 1, log=True, limits=(1e-9, 1e3), default=0.1),
    "child": tt.Float(0, 1, when={"kind": ["good", "poor"]}),
}


@pytest.fixture(scope="module")
def advice():
    return search(mixed_loss, MIXED, 120).advise()


def test_each_kind_of_finding(advice):
    assert [advice[name].action for name in ("x", "kind", "n", "dead")] == ["narrow", "drop", "widen", "no effect"]
    assert 0 < advice.space["x"].low < 0.3 < advice.space["x"].high < 0.8
    assert advice.space["kind"].choices == ("good", "fine")
    assert advice.space["n"].high == 12
    assert advice.space["dead"] == MIXED["dead"]
    assert 0 < advice["kind"].odds < advice.odds <= 0.1


def test_the_next_space_prints_as_the_code_that_declares_it(advice):
    declared = tt.Space(eval(str(advice.space), {"tt": tt}))
    assert dict(declared) == dict(advice.space)
    assert ["child" in declared.active({"kind": label}) for label in declared["kind"].labels] == [True, False]


def test_it_is_plain_data(advice):
    data = json.loads(json.dumps(advice.to_json(), allow_nan=False))
    assert data == advice.to_json()
    assert data["findings"][1]["proposed"]["labels"] == ["'good'", "'fine'"]
    assert (data["trials"], data["size_before"], data["odds"]) == (120, None, advice.odds)


def test_the_evidence_is_in_the_objectives_own_terms():
    options = {"n_trials": 40, "seed": 0, "sampler": tt.samplers.RandomSampler()}
    study = tt.maximize(lambda p: 100 - 50 * (p["x"] - 0.7) ** 2, {"x": tt.Float(0, 1)}, **options)
    finding = study.advise()["x"]
    out = [trial.value for trial in study.trials if not finding.proposed.holds(trial["x"])]
    assert finding.proposed.holds(0.7)
    assert f"{len(out)} trials in the part left out reached {max(out):.4g} at best, against 100" in finding.evidence


@pytest.mark.parametrize("distribution", [tt.Float(1, 2), tt.Float(0.1, 2, log=True), tt.Int(-8, 2, step=2)])
def test_without_limits_nothing_is_widened_and_the_limits_to_give_are_named(distribution):
    space = {"x": distribution, "y": tt.Float(0, 1)}
    finding = search(lambda p: ((p["x"] - 5) / 4) ** 2 + 0.1 * p["y"], space, 40).advise()["x"]
    assert (finding.action, finding.proposed.high) == ("needs limits", 2)
    assert finding.needs_limits[0] == distribution.low
    assert finding.needs_limits[1] > 2
    assert f"limits={finding.needs_limits}" in finding.evidence


def test_a_coarse_step_is_refined_and_size_and_coverage_are_counted():
    space = {"a": tt.Int(0, 100, step=20), "b": tt.Float(0, 1, step=0.25)}
    study = search(lambda p: ((p["a"] - 47) / 100) ** 2 + (p["b"] - 0.55) ** 2, space, 30)
    advice = study.advise()
    assert [(f.action, f.proposed.step) for f in advice.findings] == [("refine", 10), ("refine", 0.125)]
    assert (advice.size_before, advice.coverage_before) == (30, 1)
    study.set_space(advice.space)
    assert (advice.size_after, advice.coverage_after) == (study.space.size, study.coverage)
    assert f"Size: 30 before, {study.space.size} after. Coverage: 100% before" in str(advice)


def test_following_advice_round_after_round_closes_in_on_the_optimum():
    study = search(mixed_loss, MIXED, 60)
    for _ in range(2):
        study.set_space(study.advise().space)
        study.optimize(lambda trial: mixed_loss(trial.params), n_trials=60)
    assert study.best_value == pytest.approx(-1.5, abs=0.02)


def test_where_trials_fail_is_dropped():
    study = search(lambda p: math.nan if p["kind"] == "c" else p["x"], {"kind": list("abc"), "x": tt.Float(0, 1)})
    finding = study.advise()["kind"]
    assert finding.proposed.choices == ("a", "b")
    assert "no usable result" in finding.evidence


def test_the_best_feasible_point_and_the_front_are_spared():
    def constrained(trial):
        trial.set_constraint("low", 0.6 - (x := trial.suggest_float("x", 0, 1)))
        return x

    study = random_study()
    study.optimize(constrained, n_trials=60)
    assert 0 < study.advise().space["x"].low < 0.6
    study = random_study(directions=["minimize"] * 2)
    study.optimize(lambda trial: ((x := trial.suggest_float("x", 0, 3)) ** 2, (x - 1) ** 2), n_trials=60)
    assert 1 <= study.advise().space["x"].high < 3


def test_the_optimum_is_lost_no_more_often_than_stated():
    lost = stated = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        best = dict(zip("abc", rng.random(3), strict=True))

        def loss(p, best=best, rng=rng):
            return sum(abs(p[name] - best[name]) for name in best) + 0.1 * rng.normal()

        advice = search(loss, dict.fromkeys(best, tt.Float(0, 1)), 50, seed).advise()
        lost, stated = lost + bool(advice.space.misfits(best)), stated + advice.odds
    assert lost <= stated
    assert 0.5 < stated <= 3


def test_noise_alone_changes_nothing():
    rng = np.random.default_rng(0)
    study = search(lambda p: rng.normal(), MIXED, 100)
    assert dict(study.advise().space) == dict(study.space)


def test_it_names_lightgbms_subsample_without_subsample_freq():
    require(importlib.util.find_spec("lightgbm"), "LightGBM")
    import lightgbm
    from sklearn.datasets import load_diabetes

    x, y = load_diabetes(return_X_y=True)

    def error(params):
        model = lightgbm.train(params | {"verbose": -1, "num_threads": 1}, lightgbm.Dataset(x[::2], y[::2]), 15)
        return np.mean((model.predict(x[1::2]) - y[1::2]) ** 2)

    space = {"eta": tt.Float(0.01, 1, log=True), "min_data": tt.Int(2, 100), "subsample": tt.Float(0.1, 1)}
    advice = tt.minimize(error, space, n_trials=40, seed=0).advise()
    assert [finding.name for finding in advice.findings if finding.action == "no effect"] == ["subsample"]


@pytest.mark.parametrize("trials", [0, 5])
def test_with_too_few_trials_it_says_so(trials):
    study = random_study()
    study.optimize(bowl, n_trials=trials)
    advice = study.advise()
    assert str(advice) == f"Too few trials for advice: it needs 12 complete ones, and has {trials}."
    assert advice.space == study.space


def test_users_text_stays_text():
    name = "<script>\x1b\n"
    advice = search(lambda p: p["x"] + (p[name] != len), {name: [len, "</td>"], "x": tt.Float(0, 1)}, 40).advise()
    assert "<script>" not in advice._repr_html_()
    assert advice._repr_html_().count("</td>") == 12
    assert "\x1b" not in f"{advice}{advice.space}"
    assert advice.space[name].choices == (len,)
    assert list(eval(advice.code, {"tt": tt})) == ["x"]


def test_a_risk_must_be_odds_and_none_drops_nothing():
    study = search(mixed_loss, MIXED, 40)
    assert study.advise(risk=0).odds == 0
    with pytest.raises(ValueError, match="risk must be"):
        study.advise(risk=5)


@pytest.mark.parametrize(("target", "limits", "warns"), [(9, None, True), (9, (0, 5), False), (2, None, False)])
def test_the_summary_warns_of_a_best_at_an_edge(target, limits, warns):
    summary = search(lambda p: abs(p["n"] - target), {"n": tt.Int(0, 5, limits=limits)}, 6).summary()
    assert ("at the edge of its range in: n (upper)" in summary) == warns


@pytest.mark.parametrize("failing", [1, 4])
def test_the_summary_warns_of_many_failures(failing):
    summary = search(lambda p: math.nan if p["n"] < failing else 1, {"n": tt.Int(0, 9)}, 10).summary()
    assert (f"{failing} of 10 trials failed" in summary) == (failing == 4)


def test_the_summary_counts_no_confirmations():
    study = random_study()
    study.optimize(bowl, n_trials=6)
    study.confirm(bowl, top=2, repeats=2)
    assert study.summary().splitlines()[0].endswith(": 6 complete")


def test_a_parameter_is_not_called_idle_beside_the_spread_of_a_dropped_branch():
    space = {"kind": ["good", "poor"], "x": tt.Float(0, 1, when={"kind": "good"})}
    space["y"] = tt.Float(0, 1, when={"kind": "poor"})

    def loss(p):
        return (p["x"] - 0.4) ** 2 if p["kind"] == "good" else 2 - p["y"]

    study = search(loss, space, 50)
    assert "no longer uses it" in study.advise()["y"].evidence
    assert "no longer uses it" not in study.advise()["x"].evidence
    study.set_space({"kind": ["good"], "x": tt.Float(0.25, 0.5)})
    study.optimize(lambda trial: loss(trial.params), n_trials=10)
    assert study.advise()["x"].action != "no effect"


def test_the_evidence_tells_close_results_apart_and_an_infinite_size_goes_unsaid():
    advice = search(lambda p: 1000 + (p["x"] - 0.3) ** 2, {"x": tt.Float(0, 1)}, 30).advise()
    left_out, best = advice["x"].evidence.split("reached ")[1].split(" at best, against ")
    assert float(left_out) > float(best)
    assert advice.remarks()[0] == "From 30 trials."


def test_an_objective_goes_by_the_name_that_it_was_given_later():
    study = random_study(directions=["minimize", "maximize"])
    study.optimize(lambda trial: (trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)), n_trials=12)
    study.set_metric_names(["cost", "score"])
    assert study.importances("score")["y"] > 0.9
    assert "minimize cost, maximize score" in study.summary()


def test_too_few_trials_says_why_complete_ones_do_not_count():
    study = search(lambda p: p["x"], {"x": tt.Float(0, 1, limits=(0, 100))}, 20)
    study.set_space({"x": tt.Float(90, 91)})
    assert str(study.advise()).endswith("has 0. Left out as infeasible, infinite or far outside the space: 20.")
