"""Plots of studies, as Plotly figures. Those that Optuna has keep their names and arguments."""

from typing import TYPE_CHECKING

from trimtab.exceptions import left_out
from trimtab.visualization import matplotlib as matplotlib
from trimtab.visualization.plots import (
    plot_advice,
    plot_comparison,
    plot_contour,
    plot_edf,
    plot_hypervolume_history,
    plot_intermediate_values,
    plot_lineage,
    plot_optimization_history,
    plot_parallel_coordinate,
    plot_param_importances,
    plot_pareto_front,
    plot_rank,
    plot_schedule,
    plot_slice,
    plot_timeline,
)

__all__ = [
    "is_available",
    "plot_advice",
    "plot_comparison",
    "plot_contour",
    "plot_edf",
    "plot_hypervolume_history",
    "plot_intermediate_values",
    "plot_lineage",
    "plot_optimization_history",
    "plot_parallel_coordinate",
    "plot_param_importances",
    "plot_pareto_front",
    "plot_rank",
    "plot_schedule",
    "plot_slice",
    "plot_timeline",
]


def is_available() -> bool:
    """Always true, as Plotly is installed with trimtab."""
    return True


if not TYPE_CHECKING:  # a type checker would accept any misspelt name
    __getattr__ = left_out(
        __name__, {"plot_terminator_improvement": "Use plot_optimization_history, and callbacks.StopOnPlateau to stop."}
    )
