"""The public plotting functions. Each reads a study, has a sketch made, and gives it as a Plotly figure."""

import dataclasses
import numbers
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from trimtab.analysis.advice import Advice, advise
from trimtab.history import FrozenTrial, History
from trimtab.importance import BaseImportanceEvaluator, get_param_importances
from trimtab.numerics.pareto import is_on_front
from trimtab.study import Study
from trimtab.visualization import findings, fronts, pairs, population, progress, slices
from trimtab.visualization.drawing import Sketch, blank
from trimtab.visualization.results import DEFAULT_LABEL, Results, chosen_names, objective_labels, results_by, results_of
from trimtab.visualization.tuners import comparison_sketch

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from trimtab.comparison import Comparison

Target = Callable[[FrozenTrial], float]

_PAIRED_BY_DEFAULT, _MOST_PAIRED = 6, 12
_MOST_PANELS = 60
_TITLE_HEIGHT = 40


def plot_optimization_history(
    study: Study | Sequence[Study],
    *,
    target: Target | None = None,
    target_name: str = DEFAULT_LABEL,
    error_bar: bool = False,
) -> "Figure":
    """Each trial's value, and the best so far.

    Args:
        study: One study, or several to compare.
        target: Takes a complete trial and gives the number to show. Needed with several objectives.
        target_name: What to call that number. By default the name of the study's metric.
        error_bar: Show the mean and standard deviation over the studies, in place of each.

    >>> import trimtab as tt
    >>> study = tt.minimize(lambda p: p["x"] ** 2, {"x": tt.Float(-1, 2)}, n_trials=5)
    >>> [trace.name for trace in plot_optimization_history(study).data]
    ['Trials', 'Best so far']
    """
    with _all_results(study, target, target_name) as studies:
        if error_bar:
            made = progress.mean_history_sketch([results for _, results in studies])
        else:
            made = progress.history_sketch(studies[0][1]) if len(studies) == 1 else progress.histories_sketch(studies)
    return _figure(made, "Optimisation history")


def plot_edf(
    study: Study | Sequence[Study], *, target: Target | None = None, target_name: str = DEFAULT_LABEL
) -> "Figure":
    """The share of feasible trials at or below each value: a curve for each study, or for each round of one study."""
    with _all_results(study, target, target_name) as studies:
        made = progress.edf_sketch(progress.by_round(*studies[0]) if len(studies) == 1 else studies)
    return _figure(made, "Distribution of results")


def plot_slice(
    study: Study, params: list[str] | None = None, *, target: Target | None = None, target_name: str = DEFAULT_LABEL
) -> "Figure":
    """Values against each parameter. Failed and pruned trials are in a strip above each panel."""
    with _reading(study) as history:
        made = slices.slice_sketch(_results(study, history, target, target_name), _names(history, params))
    return _figure(made, "Results by parameter")


def plot_advice(study: Study, advice: Advice | None = None, params: list[str] | None = None) -> "Figure":
    """The slices, shaded where the advice gives values up or adds them. By default it is ``study.advise()``."""
    with _reading(study) as history:
        if not (names := _names(history, params)):
            return _figure(blank(slices.NO_PARAMETERS), "Advice")
        advice = advice or advise(history, study._desk.objects)
        made = findings.advice_sketch(results_of(history), names, advice)
    return _figure(made, "Advice" if advice.enough_trials else "Too few trials for advice")


def plot_parallel_coordinate(
    study: Study, params: list[str] | None = None, *, target: Target | None = None, target_name: str = DEFAULT_LABEL
) -> "Figure":
    """A line for each feasible trial, through its value and its parameters. Drag along an axis to filter."""
    with _reading(study) as history:
        made = slices.parallel_sketch(_results(study, history, target, target_name), _names(history, params))
    return _figure(made, "Parallel coordinates")


def plot_contour(
    study: Study, params: list[str] | None = None, *, target: Target | None = None, target_name: str = DEFAULT_LABEL
) -> "Figure":
    """A smoothed surface of the results over each pair of parameters: by default of the 6 most important."""
    return _figure(_pairs(study, params, target, target_name, surface=True), "Contours")


def plot_rank(
    study: Study, params: list[str] | None = None, *, target: Target | None = None, target_name: str = DEFAULT_LABEL
) -> "Figure":
    """Trials over each pair of parameters, coloured by rank: by default for the 6 most important."""
    return _figure(_pairs(study, params, target, target_name, surface=False), "Ranks")


def plot_param_importances(
    study: Study,
    evaluator: BaseImportanceEvaluator | None = None,
    params: list[str] | None = None,
    *,
    target: Target | None = None,
    target_name: str = DEFAULT_LABEL,
) -> "Figure":
    """How much each parameter matters, to `target` or else to each objective."""
    with _reading(study) as history:
        targets = [(target_name, target)]
        if target is None and len(history.directions) > 1:
            targets = [(label, _objective(index)) for index, label in enumerate(objective_labels(history))]
        if len(results_of(history)) < 2:
            made = blank(findings.TOO_FEW)
        else:
            made = findings.importances_sketch(
                [
                    (label, get_param_importances(study, evaluator=evaluator, params=params, target=t))
                    for label, t in targets
                ]
            )
    return _figure(made, "Parameter importances")


def plot_intermediate_values(study: Study) -> "Figure":
    """What each trial reported at each step, coloured by how it ended."""
    with _reading(study) as history:
        return _figure(progress.curves_sketch(history), "Intermediate values")


def plot_timeline(study: Study, n_recent_trials: int | None = None) -> "Figure":
    """When each trial ran: all of them, or the latest few."""
    if n_recent_trials is not None and not (isinstance(n_recent_trials, numbers.Integral) and n_recent_trials > 0):
        raise ValueError(f"n_recent_trials must be a whole number above 0, or None, not {n_recent_trials!r}")
    with _reading(study) as history:
        return _figure(progress.timeline_sketch(history, n_recent_trials), "Timeline")


def plot_pareto_front(
    study: Study,
    *,
    target_names: list[str] | None = None,
    include_dominated_trials: bool = True,
    constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
    targets: Callable[[FrozenTrial], Sequence[float]] | None = None,
) -> "Figure":
    """The trade-offs between objectives: two in a plane, three in space, and more in pairs.

    Args:
        study: Its own objectives decide which trials are on the front.
        target_names: A name for each axis.
        include_dominated_trials: Also show the trials that are not on the front.
        constraints_func: Judges feasibility, in place of the trials' own constraints.
        targets: Takes a complete trial and gives the numbers to show, in place of its values.
    """
    with _reading(study) as history:
        found = fronts.trade_offs_of(history)
        trials = [study._desk.record(n) for n in found.numbers.tolist()] if targets or constraints_func else []
        if constraints_func and trials:
            feasible = np.array([all(value <= 0 for value in constraints_func(trial)) for trial in trials])
            on_front = np.zeros_like(feasible)
            on_front[feasible] = is_on_front(history.objectives(found.numbers[feasible].tolist()))
            found = dataclasses.replace(found, feasible=feasible, on_front=on_front)
        if targets and trials:
            values = np.array([targets(trial) for trial in trials], dtype=float).reshape(len(trials), -1)
            found = dataclasses.replace(found, values=values, labels=[f"Target {i}" for i in range(values.shape[1])])
        if trials or not targets:
            if len(found.labels) < 2:
                raise ValueError("A front needs at least two objectives, or targets= that gives two numbers a trial")
            if target_names is not None and len(target_names) != len(found.labels):
                raise ValueError(f"target_names needs {len(found.labels)} names, not {target_names!r}")
        found = dataclasses.replace(found, labels=target_names or found.labels)
        return _figure(fronts.front_sketch(found, include_dominated_trials, solid=True), "Pareto front")


def plot_hypervolume_history(study: Study, reference_point: Sequence[float]) -> "Figure":
    """The hypervolume after each trial. `reference_point` holds the worst acceptable value of each objective."""
    with _reading(study) as history:
        count, reference = len(history.directions), np.array(reference_point, dtype=float)
        if count < 2:
            raise ValueError("This study has one objective. Use plot_optimization_history")
        if reference.shape != (count,) or not np.isfinite(reference).all():
            raise ValueError(
                f"reference_point needs {count} finite values, one for each objective: {reference_point!r}"
            )
        return _figure(fronts.hypervolume_sketch(fronts.trade_offs_of(history), reference), "Hypervolume history")


def plot_lineage(study: Study, trial: FrozenTrial | int | None = None) -> "Figure":
    """A population's curves, with each fork branching off its parent. That of `trial`, or of the best, stands out."""
    with _reading(study) as history:
        return _figure(population.lineage_sketch(history, _member(history, trial)), "Lineage")


def plot_schedule(study: Study, trial: FrozenTrial | int | None = None, params: list[str] | None = None) -> "Figure":
    """Each parameter by step, along the lineage of `trial` or of the best."""
    with _reading(study) as history:
        return _figure(
            population.schedule_sketch(history, _member(history, trial), _names(history, params)), "Schedule"
        )


def plot_comparison(comparison: "Comparison") -> "Figure":
    """What `trimtab.compare` found: the best value by trial and by time, and each seed's result, with 95% intervals."""
    from trimtab.comparison import Comparison

    if not isinstance(comparison, Comparison):
        raise TypeError(f"This takes the result of trimtab.compare, not {comparison!r}. Studies can go to plot_edf")
    return _figure(comparison_sketch(comparison), "Samplers compared")


def _figure(made: Sketch, title: str) -> "Figure":
    from plotly.graph_objects import Figure

    layout = made["layout"]
    heading = {"text": title, "x": 0, "xref": "paper", "y": 1, "yanchor": "top", "pad": {"t": 16}}
    margin = layout["margin"] | {"t": layout["margin"]["t"] + _TITLE_HEIGHT}
    return Figure(
        made["data"], layout | {"title": heading, "margin": margin, "height": layout["height"] + _TITLE_HEIGHT}
    )


def _reading(study: Study) -> AbstractContextManager[History]:
    if not isinstance(study, Study):
        raise TypeError(f"This takes a trimtab study, not {study!r}")
    return study._journal.reading()


@contextmanager
def _all_results(study: Any, target: Target | None, target_name: str) -> Iterator[list[progress.Named]]:
    studies = list(study) if isinstance(study, Sequence) and not isinstance(study, str) else [study]
    with ExitStack() as stack:
        # Locks are taken in one order, so that two threads cannot wait for each other.
        histories = {id(each): stack.enter_context(_reading(each)) for each in sorted(studies, key=id)}
        yield [(each.study_name, _results(each, histories[id(each)], target, target_name)) for each in studies]


def _results(study: Study, history: History, target: Target | None, target_name: str) -> Results:
    if target is not None:
        found = results_by(history, lambda number: target(study._desk.record(number)), target_name, 1.0)
        return dataclasses.replace(found, directed=False)
    if len(history.directions) > 1:
        raise ValueError("This study has several objectives. Choose one, as in target=lambda t: t.values[0]")
    found = results_of(history)
    return found if target_name == DEFAULT_LABEL else dataclasses.replace(found, label=target_name)


def _objective(index: int) -> Target:
    return lambda trial: (trial.values or [])[index]


def _names(history: History, params: list[str] | None, most: int = _MOST_PANELS) -> list[str]:
    names = chosen_names(history, params)
    if len(names) > most:
        raise ValueError(f"This plot holds up to {most} parameters, not {len(names)}. Choose some with params=")
    return names


def _pairs(study: Study, params: list[str] | None, target: Target | None, target_name: str, surface: bool) -> Sketch:
    with _reading(study) as history:
        results = _results(study, history, target, target_name)
        names = chosen_names(history, None) if params is None else _names(history, params, _MOST_PAIRED)
        if params is None and len(names) > _PAIRED_BY_DEFAULT:
            names = findings.by_importance(names, findings.shares_of(results))[:_PAIRED_BY_DEFAULT]
        return pairs.pairs_sketch(results, names, surface)


def _member(history: History, trial: FrozenTrial | int | None) -> int | None:
    if trial is None:
        return population.leader_of(history)
    number = trial.number if isinstance(trial, FrozenTrial) else trial
    if not isinstance(number, numbers.Integral) or not 0 <= number < len(history):
        raise ValueError(f"The study has no trial {number!r}")
    return int(number)
