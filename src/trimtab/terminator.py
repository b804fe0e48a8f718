"""Where Optuna keeps its terminators, which trimtab leaves out."""

from trimtab.exceptions import left_out

_NAMES = (
    "BaseErrorEvaluator BaseImprovementEvaluator BaseTerminator BestValueStagnationEvaluator EMMREvaluator "
    "CrossValidationErrorEvaluator MedianErrorEvaluator RegretBoundEvaluator StaticErrorEvaluator Terminator "
    "TerminatorCallback report_cross_validation_scores"
)

__getattr__ = left_out(__name__, dict.fromkeys(_NAMES.split(), "Use trimtab.callbacks.StopOnPlateau."))
