"""Random discrete objectives, with their points listed by brute force."""

import itertools
import random
from dataclasses import dataclass, replace

import trimtab as tt


@dataclass(frozen=True)
class Ask:
    name: str
    values: tuple
    """Choices if they are strings, and otherwise consecutive integers."""
    plus: str | None = None
    """An earlier integer that raises the upper bound."""

    def options(self, point):
        if isinstance(self.values[0], str):
            return list(self.values)
        return list(range(self.values[0], self.values[-1] + 1 + point.get(self.plus, 0) % 3))


@dataclass(frozen=True)
class If:
    tests: tuple
    then: tuple
    otherwise: tuple = ()


PRUNE = "prune"


def run(block, choose, point):
    for statement in block:
        if statement == PRUNE:
            raise tt.TrialPruned
        if isinstance(statement, If):
            holds = all(point.get(name) in values for name, values in statement.tests)
            run(statement.then if holds else statement.otherwise, choose, point)
        elif statement.name not in point:
            point[statement.name] = choose(statement.name, statement.options(point))
    return point


def objective_of(program):
    def objective(trial):
        def choose(name, options):
            if isinstance(options[0], str):
                return trial.suggest_categorical(name, options)
            return trial.suggest_int(name, options[0], options[-1])

        return random.Random(repr(sorted(run(program, choose, {}).items()))).random()

    return objective


class _Undecided(Exception):
    pass


def points_of(program):
    """Every way in which the program can end, pruned or not."""
    found, open_starts = set(), [{}]
    while open_starts:
        start = open_starts.pop()

        def choose(name, options, start=start):
            if name not in start:
                open_starts.extend({**start, name: option} for option in options)
                raise _Undecided
            return start[name]

        try:
            run(program, choose, {})
        except _Undecided:
            continue
        except tt.TrialPruned:
            pass
        found.add(frozenset(start.items()))
    return found


def random_program(seed, prunes=False, most_points=60):
    """Branches draw on one pool of names, so a name's range and place can differ between them."""
    rng = random.Random(seed)

    def ask(name, known):
        if name in "abc":
            return Ask(name, tuple("xyz"[: rng.randint(2, 3)]))
        integers = [other.name for other in known if other.name not in "abc"]
        low = rng.randint(0, 1)
        plus = rng.choice(integers) if integers and rng.random() < 0.4 else None
        return Ask(name, tuple(range(low, low + rng.randint(1, 3))), plus)

    def block(known, depth):
        statements = []
        for _ in range(rng.randint(1, 2) if depth else rng.randint(3, 4)):
            unused = [name for name in "abcijk" if name not in {other.name for other in known}]
            if known and depth < 2 and rng.random() < 0.55:
                tested = rng.sample(known, min(len(known), rng.randint(1, 2)))
                tests = tuple((t.name, tuple(rng.sample(t.values, max(len(t.values) - 1, 1)))) for t in tested)
                then = (PRUNE,) if prunes and rng.random() < 0.4 else block(known, depth + 1)
                statements.append(If(tests, then, block(known, depth + 1) if rng.random() < 0.5 else ()))
            elif unused:
                statements.append(ask(rng.choice(unused), known))
                known = [*known, statements[-1]]
        return tuple(statements)

    return next(p for p in (block([], 0) for _ in itertools.count()) if 4 <= len(points_of(p)) <= most_points)


def _rewritten(block, name, change):
    result = []
    for s in block:
        if isinstance(s, If):
            result.append(If(s.tests, _rewritten(s.then, name, change), _rewritten(s.otherwise, name, change)))
        else:
            result += change(s) if isinstance(s, Ask) and s.name == name else [s]
    return tuple(result)


def _widen(ask):
    last = ask.values[-1]
    return [replace(ask, values=(*ask.values, last + ("w" if isinstance(last, str) else 1)))]


EDITS = {
    "widen": _widen,
    "narrow": lambda ask: [replace(ask, values=ask.values[1:] or ask.values)],
    "reorder": lambda ask: [replace(ask, values=ask.values[::-1]) if isinstance(ask.values[0], str) else ask],
    "add": lambda ask: [Ask(ask.name + "2", ("p", "q")), ask],
    "remove": lambda ask: [],
}


def edited(program, edit, seed):
    """The program with the edit applied wherever it asks for one name. The first name is never removed."""
    names = sorted({name for point in points_of(program) for name, _ in point})
    names = [name for name in names if edit != "remove" or name != program[0].name] or ["none"]
    return _rewritten(program, random.Random(seed).choice(names), EDITS[edit])


def tried(trials):
    """The points that were evaluated. A trial that found no new point after an edit has failed, and was not."""
    return [frozenset(trial.params.items()) for trial in trials if trial.state != tt.TrialState.FAIL]
