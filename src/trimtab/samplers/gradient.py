"""Descent on hyperparameters, from the gradients that trials report."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trimtab.history import History
from trimtab.numerics.breeding import Breeder
from trimtab.numerics.descent import Descent
from trimtab.numerics.results import Results
from trimtab.samplers.base import Context, Proposal
from trimtab.samplers.genetic import GeneticSampler
from trimtab.samplers.replay import replayed, results_of
from trimtab.space import Categorical, Cell, Distribution, Space
from trimtab.space.encoding import Encoding


@dataclass(frozen=True, kw_only=True)
class GradientSampler:
    """Takes quasi-Newton steps from the gradients given to ``trial.set_gradient``. It has no step size to set.

    Parameters without a gradient are mutated in every third trial. With no gradient to follow, or at a local
    minimum, it searches as `GeneticSampler` does; if that finds nothing better, it descends again from a random
    point. `seed` takes the place of the study's.
    """

    seed: int | None = None

    def sample(self, space: Space, history: History, context: Context) -> Proposal:
        replay = replayed(self, space, history, lambda encoding: Descent(len(encoding.names)), _with_gradients)
        descent, encoding, rng = replay.learner, replay.encoding, context.rng
        dimensions = len(encoding.names)
        if descent.wants_restart and context.number % 2:  # not every time, in case no gradient ever comes again
            return replay.propose(space, context, lambda _: rng.random(dimensions))
        if not descent.can_step:
            return GeneticSampler().sample(space, history, context)
        others = ~descent.has_slope & ~np.isnan(descent.position) & (encoding.sizes > 1)
        mutator, step = Breeder(encoding.sizes, encoding.is_choice), descent.step()
        has_company = len(history.running.keys() - {context.number}) > 0

        def draw(boldness: float) -> np.ndarray:
            if others.any() and context.number % 3 == 2:
                where = others & (rng.random(dimensions) < 1 / others.sum() + boldness)
                where[rng.choice(np.flatnonzero(others))] = True
                return mutator.mutated(descent.position, where, rng, boldness)
            move = step
            if has_company or boldness:  # another trial has taken the step itself
                move = step * np.exp(0.7 * rng.standard_normal() + 0.2 * rng.standard_normal(dimensions))
            return mutator.mutated(descent.position + move, rng.random(dimensions) < boldness, rng, boldness)

        return replay.propose(space, context, draw)


def _with_gradients(encoding: Encoding, history: History, numbers: Sequence[int]) -> Results:
    """Each row goes on with the gradient of the loss by position, which is NaN where there is none."""
    results = results_of(encoding, history, numbers)
    gradients = np.full_like(results.rows, np.nan)
    for index, number in enumerate(numbers):
        if given := history.gradients.get(number):
            point, own = history.point(number), history.layouts[number].distributions
            for column, (name, sole) in enumerate(zip(encoding.names, encoding.distributions, strict=True)):
                if name in given and name in point:
                    gradients[index, column] = (
                        history.directions[0].sign * given[name] * _rate(sole or own[name], point[name])
                    )
    gradients[~np.isfinite(gradients)] = np.nan
    return results._replace(rows=np.hstack([results.rows, gradients]))


def _rate(distribution: Distribution, cell: Cell) -> float:
    """How fast a value grows with its position, on whatever scale the distribution has."""
    if isinstance(distribution, Categorical) or isinstance(cell, str) or distribution.size == 1:
        return np.nan
    low, high = float(distribution.at(0.0)), float(distribution.at(1.0))
    if not low <= cell <= high:
        return np.nan
    nudge = 1e-5 * (cell if getattr(distribution, "log", False) else high - low)
    below, above = max(cell - nudge, low), min(cell + nudge, high)
    start, end = distribution.units([below, above]).tolist()
    return (above - below) / (end - start) if end > start else np.nan
