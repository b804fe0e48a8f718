"""Optuna has a second set of plots here. This module only says where to go instead."""

from trimtab.exceptions import left_out
from trimtab.visualization import plots

_ADVICE = "Use trimtab.visualization, which draws with Plotly. A figure's write_html or write_image saves it."
_NAMES = [name for name in vars(plots) if name.startswith("plot_")] + ["plot_terminator_improvement", "is_available"]

__getattr__ = left_out(__name__, dict.fromkeys(_NAMES, _ADVICE))
