"""Selection of the default figure for each type of result."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go

from causal_core.graph import Graph
from causal_core.methods.cross_mapping.convergence import Convergence
from causal_core.methods.cross_mapping.embedding_selection import EmbeddingChoice
from causal_core.methods.cross_mapping.network import CrossMapNetwork
from causal_core.methods.cross_mapping.pair import CrossMap
from causal_core.methods.cross_mapping.result import DIFFERENCES
from causal_core.methods.cross_mapping.s_map import SMap
from causal_core.methods.forecasting.result import Forecast
from causal_core.preprocessing.columns import coerce_frame
from causal_core.reporting.cross_mapping import plot_estimates, plot_skill_curves
from causal_core.reporting.cross_mapping_significance import (
    plot_embedding_skill,
    plot_s_map_skill,
    plot_skill_matrix,
)
from causal_core.reporting.effect_figures import is_effect_result, plot_effect_result
from causal_core.reporting.forecast import plot_forecast
from causal_core.reporting.method_map import plot_method_map
from causal_core.reporting.summary_graph import plot_graph
from causal_core.reporting.sweep_map import plot_sweep
from causal_core.reporting.time_series import MAX_PLOTTED_SERIES, plot_time_series
from causal_core.reporting.verdict_network import plot_verdict
from causal_core.studies.sweep import PAIR_ATTRIBUTE
from causal_core.validation import InputError
from causal_core.verdict.result import Verdict


def plot(result: Any) -> go.Figure:
    """Plot any result of WhoDrives, including those that are DataFrames.

    Parameters
    ----------
    result : result object or table
        A table that is not a sweep, a method map or a skill matrix is plotted as time series, up to its
        first 12 numeric columns.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If a table has no numeric values, or a sweep or a method map has more than two axes.

    Examples
    --------
    >>> import causal_core as cc
    >>> cells = cc.sweep("coupled_logistic", {"beta_xy": [0, 0.1], "beta_yx": [0.2, 0.3]}, L=200)
    >>> cc.plot(cells).data[0].type
    'heatmap'
    """
    match result:
        case Verdict():
            return plot_verdict(result)
        case _ if is_effect_result(result):
            return plot_effect_result(result)
        case CrossMapNetwork():
            return plot_skill_matrix(result.skill, result)
        case Graph():
            return plot_graph(result)
        case CrossMap():
            return plot_estimates(result.estimates(), result.names)
        case Convergence():
            return plot_skill_curves(result.summary(), result.names)
        case EmbeddingChoice():
            return plot_embedding_skill({"The series": result})
        case Forecast():
            return plot_forecast(result)
        case SMap():
            return plot_s_map_skill({"The series": result})
        case pd.DataFrame() if result.index.name == "cause" and result.columns.name == "effect":
            return plot_skill_matrix(result)
        case pd.DataFrame() if {"problem", *DIFFERENCES} <= set(result):
            titles = _infer_axis_titles(result, start_index=0, stop_column="delta")
            return plot_sweep(result, "delta", titles, result.attrs.get(PAIR_ATTRIBUTE, ("x", "y")))
        case pd.DataFrame() if {"method", "right", "runs"} <= set(result):
            return plot_method_map(result, _infer_axis_titles(result, start_index=1, stop_column="right"))
    frame = coerce_frame(result).select_dtypes("number").iloc[:, :MAX_PLOTTED_SERIES]
    if frame.empty:
        raise InputError(
            f"`result` of type {type(result).__name__} has no numeric series to plot. Pass a result of "
            "WhoDrives, or a table of numbers."
        )
    return plot_time_series(frame, connect_points=not getattr(result, "needs_a_choice", False))


def _infer_axis_titles(cells: pd.DataFrame, *, start_index: int, stop_column: str) -> dict[str, str]:
    """Map each axis column to its own name. Axes are the columns from ``start_index`` to ``stop_column``."""
    names = list(cells.columns[start_index : cells.columns.get_loc(stop_column)])
    if len(names) > 2:
        raise InputError(
            f"`result` has the axes {names}, but a map has one or two axes. For each other axis, select the "
            "rows of one value and drop its column."
        )
    return {name: name for name in names}
