"""A study's answer in a few lines."""

from collections import Counter

from trimtab.history import FrozenTrial, History
from trimtab.logging import printable
from trimtab.study.progress import format_value

_STATE_WORDS = {"FAIL": "failed"}


class Summary(str):
    """Text that also reads well as the last line of a notebook cell."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def summarise(name: str, history: History, best: FrozenTrial | None, exhausted: bool) -> Summary:
    goal = f"{history.direction.name.lower()} {history.settings['metric'] or ''}".strip()
    counts = Counter(state.name for state in sorted(history.states))
    states = ", ".join(f"{count:,} {_STATE_WORDS.get(state, state.lower())}" for state, count in counts.items())
    lines = [f"Study {name!r} ({goal}): {states or 'no trials'}"]
    lines += ["No trial is complete yet."] if best is None else _best_lines(history, best)
    space = history.space
    if space and isinstance(space.size, int):
        tried = f"Tried {history.visited.count_in(space):,} of the space's {space.size:,} points"
        lines.append(tried + (": it is exhausted." if exhausted else "."))
    if history.failures:
        reason, count = Counter(reason for reason, _ in history.failures.values()).most_common(1)[0]
        lines.append(f"Most common failure ({count:,} of {len(history.failures):,}): {reason}")
    return Summary("\n".join(map(printable, lines)))


def _best_lines(history: History, best: FrozenTrial) -> list[str]:
    width = max(map(len, best.params), default=0)
    lines = [f"Best value {format_value(best.value)}, from trial {best.number}"]
    lines += [f"  {name:{width}} = {format_value(value)}" for name, value in best.params.items()]
    if len(best.metrics) > 1:
        lines.append("Its metrics: " + ", ".join(f"{name}={format_value(v)}" for name, v in best.metrics.items()))
    if misfits := history.space.misfits(history.point(best.number)):
        lines.append(f"The best trial lies outside the current space, in: {', '.join(misfits)}")
    return lines
