"""Where Optuna keeps its genetic operators. trimtab's are fixed."""

from trimtab.exceptions import left_out

_KINDS = ["Base", "BLXAlpha", "SBX", "SPX", "UNDX", "Uniform", "VSBX"]
_ADVICE = "Leave the operator out, or pass Optuna's own NSGAIISampler, with its operator, to create_study."

__getattr__ = left_out(
    __name__, dict.fromkeys([*(f"{kind}Crossover" for kind in _KINDS), "BaseMutation", "PolynomialMutation"], _ADVICE)
)
