"""The settings that a study remembers, and how they may change when it is reopened."""

from collections.abc import Iterable, Sequence
from typing import Any

from trimtab.history import Ending, Event, History, StudyDirection
from trimtab.history.events import Configured
from trimtab.logging import warn
from trimtab.samplers import AutoSampler, BaseSampler, Sampler
from trimtab.schedulers import AutoPruner, Scheduler
from trimtab.seeds import checked_seed, fresh_seed
from trimtab.space import Space
from trimtab.stored import SAMPLERS, SCHEDULERS
from trimtab.study.constraints import constraints_func_of
from trimtab.study.foreign import adapted
from trimtab.study.journal import Journal

Direction = str | StudyDirection
MAX_OBJECTIVES = 32


def defaults() -> dict[str, Any]:
    return {
        "directions": ["minimize"],
        "metrics": [],
        "has_constraints_func": False,
        "seed": fresh_seed(),
        "allow_repeats": False,
        "sampler": SAMPLERS.to_json(AutoSampler()),
    }


def settings_from(
    *,
    direction: Direction | None = None,
    directions: Sequence[Direction] | None = None,
    metric: str | Sequence[str] | None = None,
    seed: int | None = None,
    allow_repeats: bool | None = None,
    sampler: Sampler | None = None,
    pruner: Scheduler | None = None,
    scheduler: Scheduler | None = None,
    space: Space | None = None,
) -> dict[str, Any]:
    """The settings that the user named, checked and as JSON data."""
    if direction is not None and directions is not None:
        raise ValueError("Give direction or directions, not both")
    if isinstance(direction, list | tuple):
        raise ValueError(f"For several objectives, write directions={list(direction)!r}")
    if isinstance(directions, Iterable) and not isinstance(directions, str | set):
        directions = list(directions)
    if directions is not None and not (isinstance(directions, list) and 0 < len(directions) <= MAX_OBJECTIVES):
        raise ValueError(f"directions must be a list of 1 to {MAX_OBJECTIVES} directions, not {directions!r}")
    sampler, scheduler = adapted(sampler), adapted(one_scheduler(pruner, scheduler))
    if sampler is not None and (isinstance(sampler, type) or not isinstance(sampler, Sampler)):
        raise TypeError(f"sampler must be one of trimtab's, such as trimtab.samplers.RandomSampler(), not {sampler!r}")
    if scheduler is not None and (isinstance(scheduler, type) or not isinstance(scheduler, Scheduler)):
        raise TypeError(f"A pruner or scheduler must be one such as trimtab.pruners.MedianPruner(), not {scheduler!r}")
    metrics = list(metric) if isinstance(metric, list | tuple) else [] if metric is None else [metric]
    if not all(isinstance(name, str) for name in metrics):
        raise TypeError(f"metric must be the name of a metric, or a list of one for each direction, not {metric!r}")
    if space is not None and not space:
        raise ValueError("The space has no parameters")
    chosen = directions or ([] if direction is None else [direction])
    samplers_seed = None if isinstance(sampler, BaseSampler) else getattr(sampler, "seed", None)
    named = {
        "directions": [_direction_name(one) for one in chosen] or None,
        "metrics": metrics or None,
        "has_constraints_func": constraints_func_of(sampler) is not None or None,  # once set, it stays
        "seed": checked_seed(seed if samplers_seed is None else samplers_seed),
        "allow_repeats": None if allow_repeats is None else bool(allow_repeats),
        "sampler": None if sampler is None else SAMPLERS.to_json(sampler),
        "scheduler": None if scheduler is None else SCHEDULERS.to_json(scheduler),
        "space": None if space is None else space.to_json(),
    }
    return {key: value for key, value in named.items() if value is not None}


def one_scheduler(pruner: Scheduler | None, scheduler: Scheduler | None) -> Scheduler | None:
    if pruner is not None and scheduler is not None:
        raise ValueError("Give pruner or scheduler, not both: they fill the same place")
    return scheduler if pruner is None else pruner


def stored_scheduler(history: History) -> Scheduler | None:
    """None if it was one that cannot be stored."""
    return SCHEDULERS.from_json(history.settings["scheduler"]) if "scheduler" in history.settings else AutoPruner()


def _direction_name(direction: Direction) -> str:
    name = str(getattr(direction, "name", direction)).lower().replace("mise", "mize")
    if name not in ("minimize", "maximize"):
        raise ValueError(f"direction must be 'minimize' or 'maximize', not {direction!r}")
    return name


def checked(settings: dict[str, Any], sampler: Sampler | None) -> dict[str, Any]:
    """A study's whole settings, if they fit each other and the sampler."""
    objectives = len(settings["directions"])
    if len(settings["metrics"]) not in (0, objectives):
        raise ValueError(
            f"metric={settings['metrics']} does not match directions={settings['directions']}. "
            "Give one metric for each direction."
        )
    if objectives > 1 and sampler is not None and not getattr(adapted(sampler), "handles_several_objectives", False):
        raise ValueError(
            f"{sampler!r} cannot serve a study with {objectives} objectives. "
            "The default sampler, TPESampler and NSGAIISampler can."
        )
    return settings


def reconfigure(journal: Journal, name: str, named: dict[str, Any], sampler: Sampler | None) -> None:
    """Stores the settings that differ. Those that give old results their meaning cannot change."""

    def changes(history: History) -> list[Event]:
        stored = history.settings
        changed = {key: value for key, value in named.items() if repr(stored.get(key)) != repr(value)}
        if "directions" in changed:
            raise ValueError(
                f"Study {name!r} was created to {' and '.join(stored['directions'])}, so it cannot be resumed to "
                f"{' and '.join(changed['directions'])}. Leave the direction out, or use a new study name."
            )
        if "metrics" in changed and _is_bound_to_other_metrics(history, changed["metrics"]):
            before = "a value without that name" if not stored["metrics"] else _the_metric(stored["metrics"])
            raise ValueError(
                f"Study {name!r} optimises {before}, so it cannot be resumed with {_the_metric(changed['metrics'])}. "
                "Leave the metric out, or use a new study name."
            )
        checked(stored | changed, sampler)
        return [Configured(changed)] if changed else []

    history = journal.read()
    gains_constraints = "has_constraints_func" in named and not history.settings["has_constraints_func"]
    if changes(history):
        journal.write(changes)
    if gains_constraints and history.leaders:
        warn(f"Study {name!r} has results from before its constraints_func. They count as feasible, unchecked.")


def _the_metric(names: list[str]) -> str:
    return "the metric " + " and ".join(map(repr, names))


def _is_bound_to_other_metrics(history: History, names: list[str]) -> bool:
    complete = next((n for n in history.judged if history.endings[n] is Ending.COMPLETE), None)
    if complete is None:
        return False
    return bool(history.settings["metrics"]) or not set(names) <= set(history.metrics.get(complete, names))
