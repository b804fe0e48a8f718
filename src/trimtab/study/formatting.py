"""Results and parameters as short text that is safe for a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from trimtab.history import TrialState
from trimtab.logging import printable

STATE_WORDS = {state: "failed" if state is TrialState.FAIL else state.name.lower() for state in TrialState}
_PARAMETERS_SHOWN = 16


def format_value(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else printable(repr(value))


def format_values(values: Sequence[float] | None) -> str:
    text = ", ".join(map(format_value, values or ()))
    return text if len(values or ()) == 1 else f"({text})"


def format_params(params: Mapping[str, Any]) -> str:
    shown = [f"{printable(name)}={format_value(value)}" for name, value in list(params.items())[:_PARAMETERS_SHOWN]]
    return ", ".join(shown) + (f" and {len(params) - len(shown)} more" if len(params) > len(shown) else "")
