"""A whole search in one call."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from trimtab.space.declare import nearest_hint
from trimtab.study.catalog import create_study
from trimtab.study.options import Options
from trimtab.study.study import Study

Function = Callable[[dict[str, Any]], Any]


def minimize(func: Function, space: Mapping[str, Any], n_trials: int | None = None, **options: Any) -> Study:
    """Search a declared space for the lowest value of `func`, which takes a dict of parameters.

    The other keywords are those of `create_study` and `Study.optimize`. With a list for `metric`, each is minimised.

    >>> import trimtab as tt
    >>> tt.minimize(lambda p: abs(p["x"] - 3), {"x": tt.Int(0, 9)}, n_trials=10, seed=0).best_params
    {'x': 3}
    """
    return _search("minimize", func, space, {"n_trials": n_trials, **options})


def maximize(func: Function, space: Mapping[str, Any], n_trials: int | None = None, **options: Any) -> Study:
    """As `minimize`, for the highest value."""
    return _search("maximize", func, space, {"n_trials": n_trials, **options})


def _search(direction: str, func: Function, space: Mapping[str, Any], options: dict[str, Any]) -> Study:
    if not callable(func):
        raise TypeError(f"{direction}() takes the function first and then the space, but got {func!r} first")
    for name in options.keys() & {"direction", "directions"}:
        raise TypeError(f"{direction}() sets the direction itself. For {name}=, use create_study(space=...)")
    for_study, for_run = sorted_options(direction, options, {"direction", "directions", "space", "self", "func"})
    metric = options.get("metric")
    directions = [direction] * (len(metric) if metric and isinstance(metric, list | tuple) else 1)
    study = create_study(directions=directions, space=space, **for_study)
    study._takes_params = func
    study.optimize(lambda trial: func(trial.params), **for_run)
    return study


def sorted_options(
    caller: str, options: dict[str, Any], taken: set[str], own: Iterable[str] = ()
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those for `create_study` and those for `optimize`. The caller sets the `taken` ones, and has `own` besides."""
    for_study, for_run = (inspect.signature(f).parameters.keys() - taken for f in (create_study, Study.optimize))
    for name in options.keys() - for_study - for_run:
        hint = nearest_hint(name, [*own, *sorted(for_study | for_run)])
        raise TypeError(f"{caller}() has no argument {name!r}.{hint}")
    run_options = {name: value for name, value in options.items() if name in for_run}
    checked = Options(run_options)  # first, so that a mistake leaves no empty study that holds the name
    run_options |= {"catch": checked.catch, "callbacks": checked.callbacks}  # either may have been an iterator
    return {name: value for name, value in options.items() if name in for_study}, run_options
