"""The samplers that fit a model to the trials: the default, and the classic variants of the same method.

SciPy and scikit-learn are slow to import, so the modules that need them are imported on first use.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from trimtab.history import History
from trimtab.samplers.base import ConstraintsFunc, Context, Proposal
from trimtab.samplers.opening import opening_units, own_turn
from trimtab.space import Space
from trimtab.space.arguments import check_count, check_number
from trimtab.space.encoding import Encoding, Features

if TYPE_CHECKING:
    from trimtab.samplers.prospects import Surrogate


@dataclass(frozen=True, kw_only=True)
class _BayesianSampler(ABC):
    seed: int | None = None
    acquisition: Literal["ei", "pi", "ucb", "hedge"] = "ei"
    xi: float = 0.06
    kappa: float = 1.96
    n_startup_trials: int = 2
    constraints_func: ConstraintsFunc | None = None
    _is_smooth: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.acquisition not in ("ei", "pi", "ucb", "hedge"):
            raise ValueError(f"acquisition must be 'ei', 'pi', 'ucb' or 'hedge', not {self.acquisition!r}")
        check_number(self, "xi", 0)
        check_number(self, "kappa", 0)
        check_count(self, "n_startup_trials", 0)

    @property
    def handles_several_objectives(self) -> bool:
        """Of the acquisitions, only expected improvement has a form for several objectives."""
        return self.acquisition == "ei"

    @abstractmethod
    def _surrogate(self, features: Features, note: dict[str, Any], history: History, context: Context) -> "Surrogate":
        """It may update `note`."""

    def sample(self, space: Space, history: History, context: Context) -> Proposal:
        # After the points that priors gave, the centre shows how good they were.
        is_due_for_centre = history.earlier and own_turn(space, history, context) == 0
        if is_due_for_centre or len(history.judged) < max(self.n_startup_trials, 2):
            encoding = Encoding(space)
            return Proposal(encoding.point(opening_units(encoding, history, context, stretch=1.4), context.fixed))
        from trimtab.samplers.acquiring import Acquisition
        from trimtab.samplers.bayesian_step import propose

        def make(features: Features, note: dict[str, Any]) -> "Surrogate":
            return self._surrogate(features, note, history, context)

        acquisition = Acquisition(self.acquisition, self.xi, self.kappa)
        return propose(space, history, context, make, acquisition, self._is_smooth)


@dataclass(frozen=True, kw_only=True)
class GPSampler(_BayesianSampler):
    """Bayesian optimisation with a Gaussian process.

    Args:
        seed: Takes the place of the study's.
        acquisition: Expected improvement, probability of improvement, the confidence bound on the side of the
            study's direction, or a bandit that chooses among those three.
        xi: The least gain that ``"ei"`` and ``"pi"`` count, in standard deviations of the results so far.
        kappa: How many standard deviations of doubt ``"ucb"`` adds in a point's favour.
        n_startup_trials: How many results to have before a model is fitted.
        constraints_func: Takes a complete trial, and returns numbers that must be at most 0.
    """

    _is_smooth: ClassVar[bool] = True

    def _surrogate(self, features: Features, note: dict[str, Any], history: History, context: Context) -> "Surrogate":
        from trimtab.samplers.gp_surrogate import GaussianProcesses

        doubts_spikes = len(history.directions) == 1 and not history.constraints  # a missed limit is never doubted
        return GaussianProcesses(features, note, len(history.judged), doubts_spikes)


@dataclass(frozen=True, kw_only=True)
class AutoSampler(GPSampler):
    """The default: whichever method needs the fewest trials in general, which is `GPSampler` as it comes."""


@dataclass(frozen=True, kw_only=True)
class ForestSampler(_BayesianSampler):
    """Bayesian optimisation with a forest of randomised trees. The arguments are those of `GPSampler`."""

    n_startup_trials: int = 6

    def _surrogate(self, features: Features, note: dict[str, Any], history: History, context: Context) -> "Surrogate":
        from trimtab.numerics.trees import Trees, grow_forest

        return Trees(grow_forest, context.rng)


@dataclass(frozen=True, kw_only=True)
class BoostingSampler(_BayesianSampler):
    """Bayesian optimisation with gradient-boosted trees. The arguments are those of `GPSampler`."""

    n_startup_trials: int = 6

    def _surrogate(self, features: Features, note: dict[str, Any], history: History, context: Context) -> "Surrogate":
        from trimtab.numerics.trees import Trees, grow_boosted

        return Trees(grow_boosted, context.rng)
