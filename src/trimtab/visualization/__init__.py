"""Plots of studies, as Plotly figures. Those that Optuna has keep their names and arguments."""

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
