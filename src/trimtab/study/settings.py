"""The settings that a study remembers, and how they may change when it is reopened."""

from collections.abc import Sequence
from typing import Any

from trimtab.history import Event, History, StudyDirection
from trimtab.history.events import Configured
from trimtab.samplers import AutoSampler, Sampler, sampler_to_json
from trimtab.seeds import checked_seed, fresh_seed
from trimtab.space import Space
from trimtab.study.journal import Journal

Direction = str | StudyDirection


def defaults() -> dict[str, Any]:
    return {
        "directions": ["minimize"],
        "metric": None,
        "seed": fresh_seed(),
        "allow_repeats": False,
        "sampler": sampler_to_json(AutoSampler()),
    }


def settings_from(
    *,
    direction: Direction | None = None,
    directions: Sequence[Direction] | None = None,
    metric: str | None = None,
    seed: int | None = None,
    allow_repeats: bool | None = None,
    sampler: Sampler | None = None,
    space: Space | None = None,
) -> dict[str, Any]:
    """The settings that the user named, checked and as JSON data."""
    if direction is not None and directions is not None:
        raise ValueError("Give direction or directions, not both")
    if directions is not None and (isinstance(directions, str) or len(directions) != 1):
        raise ValueError(f"A study has exactly one direction, but directions is {directions!r}")
    if sampler is not None and (isinstance(sampler, type) or not isinstance(sampler, Sampler)):
        raise TypeError(f"sampler must be one of trimtab's, such as trimtab.samplers.RandomSampler(), not {sampler!r}")
    if not isinstance(metric, str | None):
        raise TypeError(f"metric must be the name of one metric, not {metric!r}")
    if space is not None and not space:
        raise ValueError("The space has no parameters")
    chosen = directions or ([] if direction is None else [direction])
    samplers_seed = getattr(sampler, "seed", None)
    named = {
        "directions": [_direction_name(one) for one in chosen] or None,
        "metric": metric,
        "seed": checked_seed(seed if samplers_seed is None else samplers_seed),
        "allow_repeats": None if allow_repeats is None else bool(allow_repeats),
        "sampler": None if sampler is None else sampler_to_json(sampler),
        "space": None if space is None else space.to_json(),
    }
    return {key: value for key, value in named.items() if value is not None}


def _direction_name(direction: Direction) -> str:
    name = str(getattr(direction, "name", direction)).lower().replace("mise", "mize")
    if name not in ("minimize", "maximize"):
        raise ValueError(f"direction must be 'minimize' or 'maximize', not {direction!r}")
    return name


def reconfigure(journal: Journal, name: str, named: dict[str, Any]) -> None:
    """Stores the settings that differ. Those that give old results their meaning cannot change."""

    def changes(history: History) -> list[Event]:
        stored = history.settings
        changed = {key: value for key, value in named.items() if repr(stored.get(key)) != repr(value)}
        if "directions" in changed:
            raise ValueError(
                f"Study {name!r} was created to {stored['directions'][0]}, so it cannot be resumed to "
                f"{changed['directions'][0]}. Leave the direction out, or use a new study name."
            )
        if "metric" in changed and _is_bound_to_another_metric(history, changed["metric"]):
            before = "a value without that name" if stored["metric"] is None else f"the metric {stored['metric']!r}"
            raise ValueError(
                f"Study {name!r} optimises {before}, so it cannot be resumed with the metric {changed['metric']!r}. "
                "Leave the metric out, or use a new study name."
            )
        return [Configured(changed)] if changed else []

    if changes(journal.read()):
        journal.write(changes)


def _is_bound_to_another_metric(history: History, metric: str) -> bool:
    if history.best is None:
        return False
    return history.settings["metric"] is not None or metric not in history.metrics.get(history.best, [metric])
