"""Plots of studies, as Plotly figures. Those that Optuna has keep their names and arguments."""

from trimtab.exceptions import left_out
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


__getattr__ = left_out(
    __name__,
    {
        "matplotlib": "Use the Plotly functions of the same names. A figure's write_image saves it as a picture.",
        "plot_terminator_improvement": "Use plot_optimization_history, and callbacks.StopOnPlateau to stop a study.",
    },
)
