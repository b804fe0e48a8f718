"""A study's answer in a few lines."""

from collections import Counter
from collections.abc import Callable

from trimtab.analysis.ranges import SIDE_NAMES, Range, edge_of, is_at_limit
from trimtab.history import Ending, FrozenTrial, History, TrialState
from trimtab.logging import printable
from trimtab.study.formatting import STATE_WORDS, format_params, format_value, format_values

_FRONT_SHOWN = 7
_MANY_FAILURES, _HIGH_FAILURE_RATE = 3, 0.2


class Summary(str):
    """Text that also reads well as the last line of a notebook cell."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def summarise(name: str, history: History, record: Callable[[int], FrozenTrial], exhausted: bool) -> Summary:
    lines = [f"Study {name!r} ({goal_text(history)}): {counts_text(history)}"]
    if not history.leaders:
        lines.append(why_no_best(history))
    else:
        lines += _front_lines(history, record) if history.best is None else _best_lines(history, record(history.best))
    space = history.space
    if space and isinstance(space.size, int):
        tried = f"Tried {history.visited.count_in(space):,} of the space's {space.size:,} points"
        lines.append(tried + (": it is exhausted." if exhausted else "."))
    return Summary("\n".join(map(printable, lines + cautions(history))))


def goal_text(history: History) -> str:
    names = history.objective_names or [""] * len(history.directions)
    return ", ".join(f"{d.name.lower()} {name}".strip() for d, name in zip(history.directions, names, strict=True))


def counts_text(history: History) -> str:
    counts = Counter(history.states)
    counts.subtract(history.states[number] for number in history.confirms.keys() | history.paused)
    named = {STATE_WORDS[state]: counts[state] for state in TrialState}
    named["paused"] = len(history.paused)
    return ", ".join(f"{count:,} {state}" for state, count in named.items() if count) or "no trials"


def cautions(history: History) -> list[str]:
    """What to know before trusting the answer, a line each."""
    lines = [_outside_the_space(history)]
    if infeasible := sum(history.violation(number) > 0 for number in history.constraints.keys() - history.confirms):
        lines.append(f"Trials that missed a constraint: {infeasible:,}")
    if reasons := Counter(reason for number, (reason, _) in history.failures.items() if number not in history.confirms):
        reason, count = reasons.most_common(1)[0]
        lines.append(f"Most common failure ({count:,} of {reasons.total():,}): {reason}")
    lines += [f"Warning: {warning}" for warning in (_edge_warning(history), _failure_warning(history)) if warning]
    return list(filter(None, lines))


def _outside_the_space(history: History) -> str | None:
    if history.best is not None:
        misfits = history.space.misfits(history.point(history.best))
        return f"The best trial lies outside the current space, in: {', '.join(misfits)}" if misfits else None
    if outside := [misfits for number in history.front if (misfits := history.space.misfits(history.point(number)))]:
        names = ", ".join(sorted(set().union(*outside)))
        return f"Best trade-offs that lie outside the current space: {len(outside):,}, in: {names}"
    return None


def _edge_warning(history: History) -> str | None:
    """Of two values either is an edge, and a limit that the user gave is no news."""
    if history.best is None:
        return None
    best, edges = history.point(history.best), []
    for name, distribution in history.space.active(best).items():
        if isinstance(distribution, Range) and distribution.size > 2 and name in best:
            side = distribution.holds(best[name]) and edge_of(distribution, best[name])
            if side and not is_at_limit(distribution, side):
                edges.append(f"{name} ({SIDE_NAMES[side]})")
    if not edges:
        return None
    return f"the best trial is at the edge of its range in: {', '.join(edges)}. Better values may lie beyond it."


def _failure_warning(history: History) -> str | None:
    """An interruption is no fault of the trial's."""
    failed = sum(history.endings[number] is Ending.BAD for number in history.judged)
    if failed < max(_MANY_FAILURES, _HIGH_FAILURE_RATE * len(history.judged)):
        return None
    return f"{failed:,} of {len(history.judged):,} trials failed, so part of the space has not really been searched."


def why_no_best(history: History) -> str:
    if history.paused and TrialState.COMPLETE not in history.states:
        return "No trial is complete yet. Those that are paused go on at the next call of optimize."
    return (
        "No trial meets the constraints yet." if TrialState.COMPLETE in history.states else "No trial is complete yet."
    )


def _front_lines(history: History, record: Callable[[int], FrozenTrial]) -> list[str]:
    front = sorted(history.front, key=history.losses.__getitem__)
    count = min(len(front), _FRONT_SHOWN)
    shown = [record(front[index * (len(front) - 1) // max(count - 1, 1)]) for index in range(count)]
    heading = f"Best trade-offs ({len(front):,}" + (f", of which {count} are shown)" if count < len(front) else ")")
    return [heading, *(f"  trial {t.number}: {format_values(t.values)} with {format_params(t.params)}" for t in shown)]


def _best_lines(history: History, best: FrozenTrial) -> list[str]:
    width = max(map(len, best.params), default=0)
    lines = [f"Best value {format_value(best.value)}, from trial {best.number}"]
    lines += [f"  {name:{width}} = {format_value(value)}" for name, value in best.params.items()]
    if len(best.metrics) > 1:
        lines.append("Its metrics: " + ", ".join(f"{name}={format_value(v)}" for name, v in best.metrics.items()))
    return lines
