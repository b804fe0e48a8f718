"""Begins a new round of a search: at the user's word, or as refinement advises."""

from collections.abc import Mapping
from typing import Any

from trimtab.history import Event, History
from trimtab.history.events import RoundBegan
from trimtab.logging import logger, printable, warn
from trimtab.space import Distribution, Space
from trimtab.space.declare import as_distribution, check_name, naming, nearest_hint
from trimtab.space.overrides import clipped, replaced_in
from trimtab.study.journal import Journal


def set_space(journal: Journal, space: Mapping[str, Any]) -> None:
    if not isinstance(space, Mapping):
        raise TypeError(f"set_space takes a dict from names to ranges or choices, not {type(space).__name__}")
    wanted = {}
    for count, (name, declared) in enumerate(space.items()):
        check_name(name, count)
        if declared is not None or not isinstance(space, Space):  # there, None is a range that varies
            with naming(name):
                wanted[name] = _as_override(declared)
    with journal.reading() as history:
        ranges = {name: override for name, override in wanted.items() if _changes_anything(history, name, override)}
    journal.write(lambda history: [_round(history, ranges, automatic=False)])


def _as_override(declared: Any) -> Distribution:
    if hasattr(declared, "parents"):
        raise ValueError("set_space takes fixed ranges. Leave the parameter out to keep the objective's own")
    return as_distribution(declared)


def _changes_anything(history: History, name: str, override: Distribution) -> bool:
    """Says what of an override will have no effect."""
    own = history.own_space
    if name not in own:
        if history.declared:
            raise ValueError(f"The space has no parameter {name!r}.{nearest_hint(name, own)}")
        if own:
            warn(f"No trial has asked for {name!r} so far.{nearest_hint(name, own)}")
        return True
    if (sole := own[name]) is None:
        return True
    allowed = clipped(override, sole)
    remedy = "Add the choice there" if sole.to_json()["type"] == "Categorical" else "Give it wider limits= there"
    if allowed is None:
        raise ValueError(f"Parameter {name!r}: {override!r} lies outside the objective's {sole!r}. {remedy}.")
    if not all(_is_kept(allowed, override, cell) for cell in _extremes(override)):
        warn(f"Parameter {name!r}: {override!r} is cut to {allowed!r}, which is what the objective allows. {remedy}.")
    return allowed.bare_key != sole.bare_key


def _extremes(distribution: Distribution) -> list[Any]:
    return list(getattr(distribution, "labels", None) or (distribution.at(0.0), distribution.at(1.0)))


def _is_kept(allowed: Distribution, override: Distribution, cell: Any) -> bool:
    try:
        return allowed.holds(cell) or allowed.holds(allowed.cell(override.value(cell)))
    except ValueError:
        return False


def refine(journal: Journal, history: History, exhausted: bool = False) -> bool:
    """Whether a round began. `history` is the one that the run goes by. `exhausted` undoes what was narrowed."""
    from trimtab.analysis import refinement

    with journal.lock:
        change = refinement.undone(history) if exhausted else refinement.refine(history)
        if change is None or change[0] == (history.rounds[-1].ranges if history.rounds else {}):
            return False
        ranges, note = change
        rounds = len(history.rounds)
        # Another program may have been quicker.
        journal.write(lambda stored: [_round(stored, ranges, True, note)] if len(stored.rounds) == rounds else [])
    logger.debug("Refined the space: %s", printable(repr(ranges)) if ranges else "back to the objective's own")
    return True


def _round(history: History, ranges: Mapping[str, Distribution], automatic: bool, note: Any = None) -> Event:
    described = {name: distribution.to_json() for name, distribution in ranges.items()}
    return RoundBegan(described, replaced_in(history.own_space, ranges), automatic, note)
