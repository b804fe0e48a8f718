"""CMA-ES, with restarts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from trimtab.history import History
from trimtab.numerics.breeding import Breeder
from trimtab.numerics.results import BAD, Results
from trimtab.samplers.base import Context, Proposal
from trimtab.samplers.opening import opening_units
from trimtab.samplers.replay import replayed
from trimtab.seeds import keyed_rng
from trimtab.space import Categorical, Distribution, Space
from trimtab.space.arguments import check_count, check_number
from trimtab.space.distributions import is_number
from trimtab.space.encoding import Encoding

_SIGMA = 0.25
_MOST_GROWN_POPSIZE = 512


@dataclass(frozen=True, kw_only=True)
class CmaEsSampler:
    """Adapts a normal distribution to the best of every `popsize` results, in whatever order they arrive.

    The search starts at `x0`, a dict of values, and otherwise at the best of the first `n_startup_trials`: the
    centre, then random points. `sigma0` is the first spread, as a share of each range. A run that converges or
    stalls is followed by one with `inc_popsize` times the population (`restart_strategy="ipop"`), by large and
    small ones in turn ("bipop"), or by none (None). `seed` takes the place of the study's.

    With more than a few workers, set `popsize` to at least their number, or most results come from a distribution
    that is several generations old.
    """

    x0: Mapping[str, Any] | None = None
    sigma0: float | None = None
    n_startup_trials: int = 1
    popsize: int | None = None
    restart_strategy: Literal["ipop", "bipop"] | None = "ipop"
    inc_popsize: int = 2
    seed: int | None = None

    def __post_init__(self) -> None:
        check_number(self, "sigma0", 1e-9, 1000, optional=True)
        check_count(self, "n_startup_trials", 0)
        check_count(self, "popsize", 4, optional=True)
        check_count(self, "inc_popsize", 1)
        if self.restart_strategy not in ("ipop", "bipop", None):
            raise ValueError(f"restart_strategy must be 'ipop', 'bipop' or None, not {self.restart_strategy!r}")
        if self.x0 is not None:
            if not isinstance(self.x0, Mapping):
                raise TypeError(f"x0 must be a dict from names to values, not {self.x0!r}")
            object.__setattr__(self, "x0", {name: _plain(name, value) for name, value in self.x0.items()})

    def sample(self, space: Space, history: History, context: Context) -> Proposal:
        replay = replayed(self, space, history, partial(_Restarts, self, context.seed))
        encoding, run, rng = replay.encoding, replay.learner.run, context.rng
        if run is None:
            units = opening_units(encoding, history, context)
            if context.number <= len(history.queued):
                units = replay.learner.start_from(units)
            return replay.propose(space, context, lambda boldness: rng.random(len(units)) if boldness else units)
        mutator = Breeder(encoding.sizes, encoding.is_choice)

        def draw(boldness: float) -> np.ndarray:
            units = run.draw(rng)
            return mutator.mutated(units, rng.random(len(units)) < boldness, rng, boldness) if boldness else units

        return replay.propose(space, context, draw)


def _plain(name: str, value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float | None) or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError(f"x0[{name!r}] must be a finite number, a string, a bool or None, not {value!r}")
    return value


class _Restarts:
    """Hands results to the current run, a generation at a time, and starts the next run."""

    def __init__(self, sampler: CmaEsSampler, seed: int, encoding: Encoding) -> None:
        from trimtab.numerics import mixed_cma  # cmaes imports SciPy, which is slow

        self._sampler, self._seed, self._encoding = sampler, seed, encoding
        finite = {c: d for c, d in enumerate(encoding.distributions) if d is not None and d.size < math.inf}
        choices = {c: int(d.size) for c, d in finite.items() if encoding.is_choice[c] or d.size == 1}
        grids = {c: mixed_cma.Grid(d.snap, partial(_spacing, d)) for c, d in finite.items() if c not in choices}
        self._new_run = partial(mixed_cma.Run, choices=choices, grids=grids)
        self._sigma = sampler.sigma0 or _SIGMA
        # Half the usual growth with the dimension: budgets are short, and restarts bring larger populations.
        self._first_popsize = self._large_popsize = sampler.popsize or 4 + int(1.5 * math.log(len(encoding.names)))
        self._trials_spent = {"large": 0, "small": 0}
        self._regime = "large"
        self._waiting: Results | None = None
        self.run: mixed_cma.Run | None = None
        if not sampler.n_startup_trials:
            self._start(np.full(len(encoding.names), np.nan))

    def start_from(self, units: np.ndarray) -> np.ndarray:
        """These positions, but for those that `x0` gives."""
        cells, x0 = {}, self._sampler.x0 or {}
        for name, parameter in self._encoding.space.parameters.items():
            if name in x0 and (distribution := parameter.sole) is not None:
                if not is_number(x0[name]) and not isinstance(distribution, Categorical):
                    raise ValueError(f"x0[{name!r}] must be a number in {distribution}, not {x0[name]!r}")
                cells[name] = distribution.cell(x0[name])
        given = self._encoding.partial_row(cells)
        return np.where(np.isnan(given) | (self._encoding.is_choice & (given < 0)), units, given.clip(0.0, 1.0))

    def _start(self, units: np.ndarray) -> None:
        self.run = self._new_run(self.start_from(units), self._sigma, self._first_popsize)

    def absorb(self, results: Results) -> None:
        waiting = results.after(self._waiting)
        while waiting.size >= (size := self._sampler.n_startup_trials if self.run is None else self.run.popsize):
            self._learn(waiting.take(slice(size)))
            waiting = waiting.take(slice(size, None))
        self._waiting = waiting

    def _learn(self, generation: Results) -> None:
        if self.run is None:
            best = generation.ranked()
            # One trial is no evidence for the choices that it happened to make.
            unknown = (best.shortfalls[0] == BAD) | (self._encoding.is_choice & (generation.size == 1))
            self._start(np.where(unknown, np.nan, best.rows[0]))
            return
        rng = keyed_rng(self._seed, "generation", int(generation.numbers[-1]))
        self.run.learn(generation, rng)
        self._trials_spent[self._regime] += generation.size
        if self.run.is_over and self._sampler.restart_strategy is not None:
            self._restart(rng)

    def _restart(self, rng: np.random.Generator) -> None:
        spent, first = self._trials_spent, self._first_popsize
        is_small = self._sampler.restart_strategy == "bipop" and spent["small"] < spent["large"]
        self._regime = "small" if is_small else "large"
        if is_small:
            popsize = int(first * max(self._large_popsize / (2 * first), 1.0) ** rng.random() ** 2)
            sigma = self._sigma * 0.01 ** rng.random()
        else:
            popsize = min(self._large_popsize * self._sampler.inc_popsize, max(_MOST_GROWN_POPSIZE, first))
            self._large_popsize, sigma = popsize, self._sigma
        start = np.where(self._encoding.is_choice, np.nan, rng.random(len(self._encoding.names)))
        self.run = self._new_run(start, sigma, popsize)


def _spacing(distribution: Distribution, unit: float) -> float:
    if not getattr(distribution, "log", False):
        return 1 / distribution.size
    whole = int(distribution.at(unit))
    return float(np.ptp(distribution.units([whole, whole + 1])))
