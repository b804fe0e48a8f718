"""Callbacks for training libraries and trackers. Each imports its library on first use."""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

from trimtab.exceptions import left_out

if TYPE_CHECKING:
    from trimtab.integration.lightgbm import LightGBMPruningCallback
    from trimtab.integration.mlflow import MLflowCallback
    from trimtab.integration.pytorch_lightning import PyTorchLightningPruningCallback
    from trimtab.integration.xgboost import XGBoostPruningCallback

__all__ = ["LightGBMPruningCallback", "MLflowCallback", "PyTorchLightningPruningCallback", "XGBoostPruningCallback"]

_HOMES = dict(zip(__all__, ["lightgbm", "mlflow", "pytorch_lightning", "xgboost"], strict=True))
NO_TUNER = "Import lightgbm itself, and search its parameters with trimtab.sklearn or in an objective."
_OTHER_PRUNING = ["CatBoost", "FastAI", "FastAIV2", "Keras", "MXNet", "Skorch", "TFKeras"]
_refuse = left_out(
    __name__,
    {
        "OptunaSearchCV": "Use the search estimators of trimtab.sklearn.",
        **dict.fromkeys(["LightGBMTuner", "LightGBMTunerCV"], NO_TUNER),
        **dict.fromkeys(
            [
                *(f"{library}PruningCallback" for library in _OTHER_PRUNING),
                "PyTorchIgnitePruningHandler",
                "TensorFlowPruningHook",
            ],
            "Call trial.report and trial.should_prune from the library's own callback.",
        ),
        **dict.fromkeys(
            ["CometCallback", "TensorBoardCallback", "WeightsAndBiasesCallback"],
            "Use MLflowCallback, or pass optimize a function of the study and a finished trial.",
        ),
        **dict.fromkeys(
            ["BoTorchSampler", "PyCmaSampler"], "Pass the sampler of optuna_integration to create_study as it is."
        ),
        "DaskStorage": "Pass the Dask client to optimize, as backend=client.",
        "ShapleyImportanceEvaluator": "Use study.importances().",
        "TorchDistributedTrial": "Send trial.params to the other ranks.",
    },
)

# Scripts also import those names from a module for each library.
_OTHER_MODULES = "botorch catboost cma comet dask fastaiv2 keras mxnet pytorch_distributed pytorch_ignite shap sklearn"
_OTHER_MODULES += " skorch tensorboard tensorflow tfkeras wandb"
for _name in _OTHER_MODULES.split():
    globals()[_name] = sys.modules[f"{__name__}.{_name}"] = ModuleType(f"{__name__}.{_name}")
    vars(globals()[_name])["__getattr__"] = _refuse

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _HOMES.values():
            return importlib.import_module(f"{__name__}.{name}")
        return getattr(__getattr__(_HOMES[name]), name) if name in _HOMES else _refuse(name)
