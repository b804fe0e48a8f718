import inspect
import itertools
import math
import re
from pathlib import Path

import numpy as np
import pytest
from shown_studies import MARKUP, markup_study, network_study, population_study, trade_off_study
from support import bowl, random_study

import trimtab as tt
from trimtab import visualization as plots
from trimtab.history import TrialState
from trimtab.visualization.fronts import hypervolumes
from trimtab.visualization.results import results_of

COMPLETE = [TrialState.COMPLETE]


@pytest.fixture(scope="module")
def study():
    return network_study()


def named(figure, name):
    return [trace for trace in figure.data if trace.name == name]


def told(values, direction="minimize"):
    """A study with those values, where None fails."""
    study = random_study(direction=direction)
    for value in values:
        trial = study.ask({"x": tt.Float(0, 1)})
        study.tell(trial, state=TrialState.FAIL) if value is None else study.tell(trial, value)
    return study


def test_the_functions_take_optunas_arguments():
    optuna = pytest.importorskip("optuna")

    def arguments(function):
        return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]

    for name in {name for name in optuna.visualization.__all__ if name.startswith("plot_")}:
        if name == "plot_terminator_improvement":
            with pytest.raises(ImportError, match="StopOnPlateau"):
                getattr(plots, name)
        else:
            assert arguments(getattr(plots, name)) == arguments(getattr(optuna.visualization, name))


def test_the_history_follows_the_direction_and_sets_trials_without_a_value_apart():
    figure = plots.plot_optimization_history(told([2, None, 1, 5, -math.inf, 4], "maximize"))
    points = {trace.name: (list(trace.x), list(trace.y)) for trace in figure.data}
    assert points["Trials"] == ([0, 2, 3, 5], [2, 1, 5, 4])
    assert points["Best so far"] == ([0, 3, 5], [2, 5, 5])
    assert (points["failed"][0], points["not finite"][0]) == ([1], [4])


def test_an_infeasible_trial_is_never_the_best():
    def objective(trial):
        trial.set_constraint("c", 0.4 - trial.suggest_float("x", -1, 1))
        return bowl(trial)

    study = random_study()
    study.optimize(objective, 40)
    figure = plots.plot_optimization_history(study)
    assert named(figure, "Best so far")[0].y[-1] == study.best_value > min(named(figure, "Infeasible")[0].y)
    assert list(named(plots.plot_slice(study), "Best")[0].customdata) == [study.best_trial.number]


def test_several_studies_are_drawn_each_or_as_a_mean():
    studies = [told([4, 2, 3]), told([2, 6, 1])]
    assert [list(t.y) for t in plots.plot_optimization_history(studies).data if t.mode == "lines"] == [
        [4, 2, 2],
        [2, 1],
    ]
    trials, best = plots.plot_optimization_history(studies, error_bar=True).data
    assert (list(trials.y), list(trials.error_y.array), list(best.y)) == ([3, 4, 2], [1, 2, 1], [3, 2, 1.5])


def test_a_target_takes_the_place_of_the_value(study):
    figure = plots.plot_optimization_history(study, target=lambda t: t.user_attrs["size"], target_name="Size")
    assert list(figure.data[0].y) == [t.user_attrs["size"] for t in study.get_trials(states=COMPLETE)]
    assert figure.layout.yaxis.title.text == "Size"
    assert not named(figure, "Best so far")


def test_an_axis_has_the_name_of_its_metric():
    study = told([1, 2])
    study.set_metric_names(["error"])
    assert plots.plot_edf(study).layout.xaxis.title.text == "error"


def test_slices_show_log_axes_choices_conditions_and_failures(study):
    figure = plots.plot_slice(study, ["rate", "optimiser", "momentum"])
    rate, optimiser, momentum = named(figure, "Trials")
    complete, layout = study.get_trials(states=COMPLETE), figure.layout
    assert (layout.xaxis.type, layout.xaxis3.type) == ("log", "linear")
    assert list(zip(rate.x, rate.y, strict=True)) == [(t["rate"], t.value) for t in complete]
    assert [layout.xaxis2.ticktext[round(x)] for x in optimiser.x] == [t["optimiser"] for t in complete]
    assert list(momentum.x) == [t["momentum"] for t in complete if t["optimiser"] == "sgd"]
    assert f"active in {len(momentum.x) / len(complete):.0%}" in layout.xaxis3.title.text
    assert list(named(figure, "failed")[0].x) == [t["rate"] for t in study.trials if t["rate"] > 0.3]


def test_choices_that_look_alike_stay_apart_and_numbers_are_in_order():
    study = random_study(space={"a": [1, 1.0, True, "1", "None", None], "b": [64, 8, 512]})
    study.optimize(lambda params: 1.0, 18)
    layout = plots.plot_slice(study).layout
    assert sorted(layout.xaxis.ticktext) == sorted(["1", "1.0", "True", "'1'", "'None'", "None"])
    assert layout.xaxis2.ticktext == ("8", "64", "512")


def test_parallel_axes_are_labelled_with_real_values(study):
    (trace,) = plots.plot_parallel_coordinate(study, ["rate", "momentum"]).data
    loss, rate, momentum = trace.dimensions
    complete = sorted(study.get_trials(states=COMPLETE), key=lambda t: -t.value)
    assert list(loss.values) == [t.value for t in complete]
    assert list(10 ** np.array(rate.values)) == pytest.approx([t["rate"] for t in complete])
    assert list(10 ** np.array(rate.tickvals)) == pytest.approx(list(map(float, rate.ticktext)), rel=0.01)
    assert momentum.ticktext[0] == "inactive"
    assert [value == momentum.tickvals[0] for value in momentum.values] == [
        "momentum" not in t.params for t in complete
    ]


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_the_surface_is_darkest_at_the_optimum(direction):
    study = random_study(direction=direction, space={"x": tt.Float(1e-4, 1, log=True), "y": tt.Float(0, 1)})
    study.optimize(lambda p: study.direction.sign * ((math.log10(p["x"]) + 3) ** 2 / 16 + (p["y"] - 0.7) ** 2), 300)
    (surface,) = named(plots.plot_contour(study), "Surface")
    row, column = np.unravel_index(np.nanargmax(surface.z), surface.z.shape)
    assert (math.log10(surface.x[column]) / 4, surface.y[row]) == pytest.approx((-0.75, 0.7), abs=0.08)
    (points,) = named(plots.plot_rank(study), "Trials")
    assert points.customdata[np.argmax(points.marker.color)] == study.best_trial.number


def test_pairs_are_of_the_important_parameters_that_can_meet():
    space = {"kind": ["a", "b"], "p": tt.Float(0, 1, when={"kind": "a"}), "q": tt.Float(0, 1, when={"kind": "b"})}
    study = random_study(space=space | {f"x{i}": tt.Float(0, 1) for i in range(5)})
    study.optimize(lambda params: 10 * params["x4"] + params["x3"], 30)
    assert plots.plot_rank(study).layout.xaxis.title.text == "x4"
    assert len(named(plots.plot_rank(study, ["kind", "p", "q"]), "Trials")) == 2


def test_importances_are_those_of_the_study(study):
    (bars,) = plots.plot_param_importances(study).data
    assert dict(zip(bars.y, bars.x, strict=True)) == pytest.approx(study.importances())


def test_the_distribution_is_drawn_for_each_study_and_each_round():
    first, second = plots.plot_edf([told([3, 1, 1, None, 2]), told([5])]).data
    assert (list(first.x), list(first.y), list(second.y)) == ([1, 1, 2, 3], [0, 0.5, 0.75, 1], [0, 1])
    study = random_study()
    study.optimize(bowl, 10)
    study.set_space({"x": tt.Float(0.25, 0.35)})
    study.optimize(bowl, 10)
    study.confirm(bowl, top=2, repeats=2)
    wide, narrow = plots.plot_edf(study).data
    assert (wide.name, narrow.name) == ("Round 1 (trials 0 to 9)", "Round 2 (trials 10 to 19)")
    assert max(narrow.x) <= 0.05**2 < max(wide.x)
    assert list(plots.plot_optimization_history(study).data[0].x) == list(range(20))


def test_advice_is_shaded_on_the_slices():
    study = random_study(space={"x": tt.Float(-1, 1), "kind": ["good", "poor"]})
    study.optimize(lambda params: params["x"] ** 2 + (params["kind"] == "poor"), 60)
    advice = study.advise()
    kept = advice.space["x"]
    shapes = [(shape.xref, shape.x0, shape.x1) for shape in plots.plot_advice(study, advice).layout.shapes]
    assert shapes == [("x", -1, kept.low), ("x", kept.high, 1), ("x2", 0.5, 1.5)]


def test_curves_and_the_timeline_show_how_each_trial_ended(study):
    drawn = {}
    for trace in plots.plot_intermediate_values(study).data:
        for number, step, value in zip(trace.customdata, trace.x, trace.y, strict=True):
            if not math.isnan(number):
                drawn.setdefault(number, {})[step] = value
    assert drawn == {t.number: t.intermediate_values for t in study.trials if t.intermediate_values}
    (failed,) = named(plots.plot_timeline(study), "Failed")
    trials = study.get_trials(states=[TrialState.FAIL])
    assert list(failed.base) == [t.datetime_start.isoformat() for t in trials]
    assert list(failed.x) == pytest.approx([t.duration.total_seconds() * 1000 for t in trials], abs=0.01)
    assert sorted(n for trace in plots.plot_timeline(study, 3).data for n in trace.y) == [57, 58, 59]


@pytest.mark.parametrize("objectives", [2, 3, 4])
def test_the_front_and_its_hypervolume(objectives):
    study = trade_off_study(objectives)
    front = named(plots.plot_pareto_front(study), "Best trade-offs")
    assert [trace.type for trace in front] == {2: ["scatter"], 3: ["scatter3d"], 4: ["scatter"] * 6}[objectives]
    assert list(zip(front[0].x, front[0].y, strict=True)) == [tuple(t.values[:2]) for t in study.best_trials]
    reference = [0.5, 40, 1, 1][:objectives]
    assert plots.plot_hypervolume_history(study, reference).data[0].y[-1] == pytest.approx(study.hypervolume(reference))


def test_the_front_takes_targets_and_constraints_of_its_own():
    study = trade_off_study()
    options = {"targets": lambda t: (t["width"], t["x"]), "constraints_func": lambda t: [100 - t["width"]]}
    figure = plots.plot_pareto_front(study, target_names=["w", "x"], include_dominated_trials=False, **options)
    (front,) = figure.data
    assert min(front.x) == min(t["width"] for t in study.trials if t["width"] >= 100)
    assert figure.layout.xaxis.title.text == "w"


def test_each_hypervolume_equals_a_count_of_cells():
    losses = np.random.default_rng(0).integers(0, 9, (600, 3))
    losses = losses[losses.sum(axis=1) > 8]
    cells = np.array(list(itertools.product(range(7), repeat=3)))
    covered = np.logical_or.accumulate((losses[:, None] <= cells).all(axis=2)).sum(axis=1)
    assert hypervolumes(losses.astype(float), np.full(3, 7.0)).tolist() == covered.tolist()


def test_the_lineage_and_the_schedule_are_the_winners():
    study = population_study()
    best, schedule = study.best_trial, study.best_schedule()
    name = f"Lineage of trial {best.number}"
    figure = plots.plot_lineage(study)
    (path,) = named(figure, name)
    assert {x: y for x, y in zip(path.x, path.y, strict=True) if not math.isnan(x)} == best.intermediate_values
    assert [step + 1 for step in named(figure, "Forks")[0].x] == [step for step, _ in schedule[1:]]
    (rates,) = named(plots.plot_schedule(study, params=["rate"]), name)
    assert list(zip(rates.x, rates.y, strict=True))[:-1] == [(step, params["rate"]) for step, params in schedule]


def test_a_comparison_shows_each_seed_and_the_verdict():
    samplers = {"a": tt.samplers.RandomSampler, "b": tt.samplers.TPESampler}
    comparison = tt.compare(bowl, samplers, seeds=3, n_trials=12, baseline=0.09, held_out=lambda t: t.value + 1)
    figure = plots.plot_comparison(comparison)
    _, curve, _, _, seeds, mean, held_out, _ = named(figure, "a")
    values = [run.value for run in comparison.table["a"].runs]
    assert (list(seeds.y), list(held_out.y)) == (values, [value + 1 for value in values])
    assert curve.y[-1] == mean.y[0] == pytest.approx(np.mean(values))
    assert comparison.verdict[:30] in figure.layout.annotations[0].text


def test_plotly_is_given_no_markup():
    study = markup_study()
    for plot in (plots.plot_slice, plots.plot_rank, plots.plot_param_importances, plots.plot_optimization_history):
        text = str(plot(study).to_dict())
        assert "&lt;a href" in text
        assert not any(piece in text for piece in ("<img", "<a ", "<i>", "$x$", MARKUP[-6:]))


def test_thinning_keeps_the_best_the_records_and_the_newest():
    study = random_study()
    study.optimize(bowl, 3000)
    results = results_of(study._journal.read())
    kept = set(results.thinned(200).numbers.tolist())
    assert len(kept) == 200
    assert kept >= {2999, *np.argsort(results.values)[:10].tolist(), *results.records().tolist()}
    assert min(np.histogram(list(kept), 10)[0]) >= 10


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda study: plots.plot_slice(study, ["rat"]), "Did you mean 'rate'"),
        (lambda study: plots.plot_slice(study, "rate"), "list of names"),
        (lambda study: plots.plot_slice(study.trials[0]), "takes a trimtab study"),
        (lambda study: plots.plot_timeline(study, 0), "above 0"),
        (lambda study: plots.plot_lineage(study, 60), "no trial 60"),
        (lambda study: plots.plot_comparison([study]), "result of trimtab.compare"),
        (lambda study: plots.plot_pareto_front(study), "at least two objectives"),
        (lambda study: plots.plot_hypervolume_history(study, [1]), "one objective"),
        (lambda _: plots.plot_edf(trade_off_study()), "target=lambda"),
        (lambda _: plots.plot_pareto_front(trade_off_study(), target_names=["a"]), "needs 2 names"),
        (lambda _: plots.plot_hypervolume_history(trade_off_study(), [1, math.nan]), "2 finite values"),
    ],
)
def test_a_mistake_is_named(study, draw, message):
    with pytest.raises((ValueError, TypeError), match=message):
        draw(study)


def test_the_manual_runs_as_written(tmp_path, monkeypatch):

    monkeypatch.chdir(tmp_path)
    for page in ("plots.md", "dashboard.md"):
        text = (Path(__file__).parents[2] / "docs" / page).read_text()
        exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    assert {path.name for path in tmp_path.glob("*.html")} == {"report.html", "slices.html"}
