"""Parameter importances under Optuna's names. `Study.importances` is the short way to the same figures."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from trimtab.analysis.importances import importances_for
from trimtab.analysis.observations import complete_numbers
from trimtab.history import FrozenTrial
from trimtab.logging import warn_ignored
from trimtab.seeds import checked_seed
from trimtab.study.study import Study

__all__ = [
    "BaseImportanceEvaluator",
    "FanovaImportanceEvaluator",
    "MeanDecreaseImpurityImportanceEvaluator",
    "PedAnovaImportanceEvaluator",
    "get_param_importances",
]

Target = Callable[[FrozenTrial], float]


class BaseImportanceEvaluator:
    """Override `evaluate` for a method of your own."""

    seed: int | None = None

    def evaluate(
        self, study: Study, params: list[str] | None = None, *, target: Target | None = None
    ) -> dict[str, float]:
        """Each parameter's share of the variance of `target`, which by default is the study's only objective."""
        if target is None and len(study.directions) > 1:
            raise ValueError("This study has several objectives. Choose one, as in target=lambda t: t.values[0]")
        with study._journal.reading() as history:
            trials = complete_numbers(history)
            if target is None:
                values = history.objectives(trials)[:, 0]
            else:
                values = np.array([target(study._desk.record(number)) for number in trials], dtype=float)
            seed = checked_seed(self.seed) or 0
            return importances_for(history, trials, values, params=params, normalize=False, seed=seed)


@dataclass(kw_only=True)
class _OptunasEvaluator(BaseImportanceEvaluator):
    def __post_init__(self) -> None:
        for field in fields(self):
            if field.name != "seed" and getattr(self, field.name) != field.default:
                warn_ignored(type(self).__name__, field.name, "every evaluator is functional ANOVA on one model")


@dataclass(kw_only=True)
class FanovaImportanceEvaluator(_OptunasEvaluator):
    """Functional ANOVA. The surrogate is a Gaussian process, so `n_trees` and `max_depth` have no effect."""

    n_trees: int = 64
    max_depth: int = 64
    seed: int | None = None


class MeanDecreaseImpurityImportanceEvaluator(FanovaImportanceEvaluator):
    """Gives the figures of `FanovaImportanceEvaluator`, as impurities depend on where the sampler looked."""


@dataclass(kw_only=True)
class PedAnovaImportanceEvaluator(_OptunasEvaluator):
    """Gives the figures of `FanovaImportanceEvaluator`. The arguments have no effect."""

    target_quantile: float = 0.1
    region_quantile: float = 1.0
    evaluate_on_local: bool = True


def get_param_importances(
    study: Study,
    *,
    evaluator: BaseImportanceEvaluator | None = None,
    params: list[str] | None = None,
    target: Target | None = None,
    normalize: bool = True,
) -> dict[str, float]:
    """How much each parameter matters, largest first, judged from the complete trials.

    Args:
        study: It needs at least 2 complete trials.
        evaluator: The method. By default functional ANOVA.
        params: The names to report. By default all, conditional ones too.
        target: Takes a trial and gives the number to explain, in place of the objective.
        normalize: Scale the figures to a sum of 1. Otherwise each is a share of the whole variance.

    >>> import trimtab as tt
    >>> study = tt.minimize(lambda p: 3 * p["a"] + p["b"], {"a": tt.Float(0, 1), "b": tt.Float(0, 1)}, n_trials=12)
    >>> {name: round(share, 1) for name, share in get_param_importances(study).items()}
    {'a': 0.9, 'b': 0.1}
    """
    if not isinstance(evaluator, BaseImportanceEvaluator | None):
        raise TypeError(f"evaluator must be a BaseImportanceEvaluator, not {evaluator!r}")
    shares = (evaluator or FanovaImportanceEvaluator()).evaluate(study, params=params, target=target)
    if not normalize:
        return shares
    total = sum(shares.values())
    return {name: share / total if total else 1 / len(shares) for name, share in shares.items()}
