import re
import sys

import pytest
from support import random_study

import trimtab as tt


@pytest.mark.parametrize(
    ("use", "libraries", "requirement"),
    [
        (lambda: tt.compat.from_optuna, ["optuna"], "optuna"),
        (lambda: tt.compat.to_optuna, ["optuna"], "optuna"),
        (lambda: tt.compat.OptunaSampler, ["optuna"], "optuna"),
        (lambda: tt.compat.TrimtabSampler, ["optuna"], "optuna"),
        (lambda: tt.compat.TrimtabSearch, ["ray", "ray.tune"], "'ray[tune]'"),
        (lambda: tt.integration.MLflowCallback, ["mlflow"], "mlflow"),
        (lambda: tt.integration.XGBoostPruningCallback, ["xgboost", "xgboost.callback"], "xgboost"),
        (
            lambda: tt.integration.PyTorchLightningPruningCallback,
            ["lightning", "lightning.pytorch", "pytorch_lightning"],
            "lightning",
        ),
        (lambda: tt.storage.open_storage("postgresql:///runs"), ["psycopg"], "'psycopg[binary]'"),
        (lambda: random_study().trials_dataframe(), ["pandas"], "pandas"),
    ],
)
def test_a_missing_library_gives_the_command_that_installs_it(monkeypatch, use, libraries, requirement):
    for ours in ("integration.mlflow", "integration.pytorch_lightning", "integration.xgboost", "storage.postgresql"):
        monkeypatch.delitem(sys.modules, f"trimtab.{ours}", raising=False)
    for library in libraries:
        monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ModuleNotFoundError, match=re.escape(f"Install it with: pip install {requirement}") + "$"):
        use()
