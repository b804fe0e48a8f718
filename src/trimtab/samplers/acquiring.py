"""Chooses among candidate points by an acquisition function, or by a bandit over several."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from trimtab.numerics.acquisition import log_expected_improvement, log_probability_below
from trimtab.samplers.prospects import Prospects

Score = Callable[[np.ndarray], np.ndarray]
_HEDGED = ("ei", "pi", "ucb")
_MEMORY = 0.9
_WORTH_OF_SMALL_GAINS = 0.01
_DOUBT_ON_A_FRONT = 0.6  # spreading along a front explores already


class Acquisition(NamedTuple):
    """Works on losses in units of their standard deviation, so it follows the study's direction and scale."""

    name: str
    xi: float
    kappa: float

    def score(self, prospects: Prospects) -> Score:
        """Higher is better. Until some trial is feasible, only the chance of being so counts."""
        if not len(prospects.attained):
            return lambda x: np.zeros(len(x)) + prospects.log_safety(x)
        promise = self._promise(prospects)
        return lambda x: promise(x) + prospects.log_safety(x)

    def _promise(self, prospects: Prospects) -> Score:
        beliefs = prospects.objectives
        if len(beliefs) > 1:
            improvement = prospects.hypervolume_improvement()

            def promise(x: np.ndarray) -> np.ndarray:
                means, stds = zip(*(belief.predict(x) for belief in beliefs), strict=True)
                return improvement.log_expected(list(means), [_DOUBT_ON_A_FRONT * std for std in stds])

            return promise
        best = prospects.attained[0, 0]
        target = best - self.xi

        def expected_improvement(mean: np.ndarray, std: np.ndarray) -> np.ndarray:
            """Smaller gains count a little, so that they are sought once a larger one is hopeless."""
            larger, smaller = log_expected_improvement(mean, std, np.array([[target], [best]]))
            return np.logaddexp(larger, smaller + np.log(_WORTH_OF_SMALL_GAINS))

        formulas: dict[str, Callable[..., np.ndarray]] = {
            "ei": expected_improvement,
            "pi": lambda mean, std: log_probability_below(mean, std, target),
            "ucb": lambda mean, std: self.kappa * std - mean,
        }
        return lambda x: formulas[self.name](*beliefs[0].predict(x))

    def choose(
        self,
        search: Callable[["Acquisition"], np.ndarray],
        expected_loss: Score,
        note: dict[str, Any],
        rng: np.random.Generator,
    ) -> np.ndarray:
        """The ranked candidates that `search` finds.

        To hedge, each acquisition nominates a point. One is followed, by odds that grow with how good its
        earlier nominees look now. Those are kept in `note`.
        """
        if self.name != "hedge":
            return search(self)
        rankings = [search(self._replace(name=name)) for name in _HEDGED]
        gains, nominees = np.zeros(len(_HEDGED)), np.array(note.get("nominees", []))
        if nominees.shape == (len(_HEDGED), rankings[0].shape[1]):
            gains = _MEMORY * np.array(note["gains"]) - expected_loss(nominees)
        gains = (gains - gains.max()).round(3)
        note.update(gains=gains.tolist(), nominees=[ranking[0].round(4).tolist() for ranking in rankings])
        return rankings[rng.choice(len(_HEDGED), p=np.exp(gains) / np.exp(gains).sum())]
