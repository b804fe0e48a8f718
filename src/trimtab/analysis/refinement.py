"""Moves the ranges while a study runs: out where the best presses on an edge, and in only on good evidence.

A round's note says why it began, and under ``"wide"`` holds each narrowed parameter's range from before. Every
narrowing starts afresh from those, so one that later trials speak against does not last.
"""

from typing import Any

from trimtab.analysis import ranges
from trimtab.analysis.findings import Examination, trials_needed
from trimtab.analysis.ranges import Range, Ranges
from trimtab.analysis.widening import best_inside, retreats, widenings
from trimtab.history import History
from trimtab.space.layout import distribution_from_json

Change = tuple[Ranges, Any]
"""All the overrides of a new round, and its note."""

_NARROWS_FROM = 48
_WIDENING = "widened", "stalled"
_RISK = 0.1
_MOST_TRIALS = 150
_FINEST = 4  # a step is never cut into more parts than this


def refine(history: History) -> Change | None:
    """The next round, if it is time for one. Most calls return at once."""
    number, space = len(history), history.space
    if not history.judged or not space:
        return None
    if space.size <= number and history.visited.first_new(space, {}) is None:
        return None if history.running else _shake_up(history)
    if number < 4 + len(space) / 2 or not _is_due(number, least_gap=2, per_doubling=16):
        return None
    if history.rounds and history.rounds[-1].first_number == number:
        return None
    if _is_stalled(history) and (change := _shake_up(history)):
        return change
    if change := _change(history, "widened", widenings(history, is_stuck=False), _wide(history)):
        return change
    if change := _retreat(history):
        return change
    may_narrow = len(history.directions) == 1 and number >= max(_NARROWS_FROM, 2 * trials_needed(space))
    return _narrow(history) if may_narrow and _is_due(number, least_gap=16, per_doubling=4) else None


def undone(history: History) -> Change | None:
    """The round that takes back what was narrowed, and keeps what was widened."""
    if not history.rounds:
        return None
    if history.rounds[-1].automatic and (change := _change(history, "undone", _wide(history), {})):
        return change
    own = history.own_space
    wide = {name: ranges.hull(d, own[name]) for name, d in history.space.items() if d is not None}
    return _change(history, "undone", wide, {})


def _is_due(number: int, least_gap: int, per_doubling: int) -> bool:
    """The gaps grow with the study, so that the checks cost little beside even the quickest sampler."""
    return number % max(least_gap, 2 ** (number.bit_length() - 1) // per_doubling) == 0


def _is_stalled(history: History) -> bool:
    patience = 10 + len(history.space)
    if history.rounds and len(history) - history.rounds[-1].first_number < patience:
        return False
    news = [
        one.first_number
        for one in history.rounds
        if not one.automatic or one.note["why"] not in ("narrowed", "retreated")
    ]
    since = max([0, *news, *best_inside(history).values()])
    return len(history) - since > max(patience, since / 2)


def _shake_up(history: History) -> Change | None:
    """Once the space as it is yields nothing more: undoes narrowings, widens on a mere hint, and splits steps."""
    wide = _wide(history)
    moved = wide | {name: ranges.hull(d, wide.get(name)) for name, d in widenings(history, is_stuck=True).items()}
    best = next(map(history.point, best_inside(history).values()), {})
    for name in best:
        current, own = moved.get(name) or history.space.get(name), history.own_space.get(name)
        if isinstance(current, Range) and isinstance(own, Range) and (finer := ranges.finer(current)):
            is_coarse = own.step is not None and current.step * _FINEST > own.step
            moved |= {name: finer} if is_coarse and not ranges.edge_of(current, best[name]) else {}
    return _change(history, "stalled", moved, {})


def _retreat(history: History) -> Change | None:
    """Takes back widenings that have not paid, as a wider range makes every later trial less likely to."""
    widenings_at = [one.first_number for one in history.rounds if one.automatic and one.note["why"] in _WIDENING]
    if not widenings_at:
        return None
    since, wide = widenings_at[-1], _wide(history)
    moved = retreats(history, history.space, since)
    return _change(history, "retreated", moved, wide | retreats(history, wide, since))


def _narrow(history: History) -> Change | None:
    wide = _wide(history)
    space = ranges.with_ranges(history.space, wide)
    examination = Examination(history, space, 0, _MOST_TRIALS)
    if examination.trials < trials_needed(space):
        return None
    cuts = {f.name: f.proposed for f in examination.findings(_RISK, only_cuts=True) if f.odds and f.proposed}
    narrowed = ranges.with_ranges(space, cuts)
    if narrowed.size <= 2 * len(history) and narrowed.size <= 1.2 * history.visited.count_in(narrowed):
        return None  # it would be undone at once
    return _change(history, "narrowed", wide | cuts, {name: space[name] or cuts[name] for name in cuts})


def _wide(history: History) -> Ranges:
    described = history.rounds[-1].note["wide"] if history.rounds and history.rounds[-1].automatic else {}
    return {
        name: distribution_from_json(entry)
        for name, entry in described.items()
        if _stands(history, name) and history.space[name]
    }


def _stands(history: History, name: str) -> bool:
    """Whether the objective still asks for the range that an override replaced."""
    own = history.own_space.parameters.get(name)
    return own is not None and not all(history.rounds[-1].overrides.has_lapsed(name, d) for d in own.distributions)


def _change(history: History, why: str, moved: Ranges, wide: Ranges) -> Change | None:
    if all(new == history.space[name] for name, new in moved.items()):
        return None
    own, earlier = history.own_space, history.rounds[-1].ranges if history.rounds else {}
    overrides = {name: d for name, d in earlier.items() if name not in own or _stands(history, name)} | moved
    after = dict(history.space) | moved
    wide = {name: ranges.hull(d, after[name]) for name, d in wide.items()}
    note = {"why": why, "wide": {name: d.to_json() for name, d in wide.items() if d != after[name]}}
    return {name: d for name, d in overrides.items() if d != own.get(name)}, note
