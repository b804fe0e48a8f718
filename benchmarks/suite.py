"""Access to the benchmark suite and data sets, which live beside the checkout in ``../shared``."""

import sys
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"
RECORDED = Path(__file__).resolve().parent / "recorded"

sys.path.insert(0, str(SHARED / "suite"))

from problems import Param, Problem, load, table  # noqa: E402
from score import by_trials, log_regret  # noqa: E402

__all__ = ["RECORDED", "SHARED", "Param", "Problem", "by_trials", "load", "log_regret", "table"]
