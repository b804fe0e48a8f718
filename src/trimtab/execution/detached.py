"""What a running trial becomes in a pickle, as that of a model whose callback refers to it."""

from collections.abc import Mapping
from typing import Any

from trimtab.history import FixedTrial
from trimtab.logging import warn
from trimtab.space import Distribution


class DetachedTrial(FixedTrial):
    """Has the values that the trial had been given, but no way back to its study."""

    def __init__(self, params: Mapping[str, Any], number: int, seed: int, user_attrs: Mapping[str, Any]) -> None:
        super().__init__(params, number)
        self.seed, self.user_attrs = seed, dict(user_attrs)

    def _suggest(self, name: str, distribution: Distribution) -> Any:
        if name not in self.params:
            raise ValueError(
                f"Parameter {name!r} is asked of a pickled copy of trial {self.number}, which cannot reach its study. "
                "Ask for it before the trial is sent to another process, or use optimize(n_jobs=...)."
            )
        return super()._suggest(name, distribution)

    def report(self, value: float, step: int) -> None:
        _warn_of_loss("report")

    def set_user_attr(self, key: str, value: Any) -> None:
        _warn_of_loss("set_user_attr")
        super().set_user_attr(key, value)

    def set_constraint(self, key: str, value: float) -> None:
        raise RuntimeError(_unreachable("set_constraint") + " The trial would wrongly count as feasible.")

    def set_gradient(self, gradient: Mapping[str, float]) -> None:
        _warn_of_loss("set_gradient")

    def save_checkpoint(self, state: Any) -> None:
        _warn_of_loss("save_checkpoint")


def _unreachable(method: str) -> str:
    return f"{method}() on a pickled copy of a trial does not reach its study."


def _warn_of_loss(method: str) -> None:
    warn(_unreachable(method))
