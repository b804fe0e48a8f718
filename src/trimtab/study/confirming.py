"""Chooses the finalists for `Study.confirm`, and checks its arguments."""

from typing import Any

from trimtab.history import History
from trimtab.space.arguments import as_count
from trimtab.space.declare import nearest_hint
from trimtab.study.options import Options
from trimtab.study.summary import why_no_best

MAX_FINALISTS = 200
_OPTIONS = [
    "timeout",
    "n_jobs",
    "catch",
    "callbacks",
    "gc_after_trial",
    "show_progress_bar",
    "backend",
    "trial_timeout",
    "memory_limit",
    "gpus_per_trial",
]


def finalists(history: History, top: int, repeats: int) -> list[int]:
    """The best trials, each with a point of its own. With several objectives, they are taken from the front."""
    as_count("top", top, 1)
    as_count("repeats", repeats, 2)
    if top > MAX_FINALISTS:
        raise ValueError(f"top can be at most {MAX_FINALISTS}, not {top}")
    if not history.leaders:
        raise ValueError(why_no_best(history))
    ranked = [number for _, number in history.leaders]
    if len(history.directions) > 1:
        front = sorted(history.front, key=history.losses.__getitem__)
        count = min(top, len(front))
        ranked = [front[round(i * (len(front) - 1) / max(count - 1, 1))] for i in range(count)]
    distinct: dict[frozenset[Any], int] = {}
    for number in ranked:
        distinct.setdefault(frozenset(history.point(number).items()), number)
    chosen = list(distinct.values())[:top]
    for number in history.origins.keys() & chosen:
        raise ValueError(
            f"Trial {number} is a fork, so its values alone do not give its result. Replay best_schedule() instead"
        )
    return chosen


def options_for(given: dict[str, Any], n_trials: int) -> Options:
    for name in given.keys() - _OPTIONS:
        raise TypeError(f"confirm() has no argument {name!r}.{nearest_hint(name, ['top', 'repeats', *_OPTIONS])}")
    return Options(given | {"n_trials": n_trials})
