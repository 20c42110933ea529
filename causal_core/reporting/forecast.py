"""Forecasts against the observed values, and their skill against E, θ and the horizon."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from causal_core.io.time_index import get_times
from causal_core.methods.forecasting.result import Forecast
from causal_core.methods.forecasting.wording import METHOD_TITLES, MODEL_TITLES
from causal_core.reporting.style import (
    ACCENT_COLOR,
    NEUTRAL_COLOR,
    Spec,
    build_axis,
    build_figure,
    escape_text,
    format_labels,
    truncate_names,
)

_MAX_PLOTTED_ROWS = 150
_SKILL_HEIGHT = 280
_MAX_TITLE_LENGTH = 24  # characters that fit that height
_BASELINE_DASHES = {MODEL_TITLES["persistence"]: "dot", MODEL_TITLES["linear"]: "dash"}
_AXIS_TITLES = {
    "E": "E (simplex)",
    "theta": "θ (S-map)",
    "horizon": "Steps ahead",
}


def plot_forecast(result: Forecast, color: str = ACCENT_COLOR) -> go.Figure:
    """Plot the observed values and the forecasts at the first horizon, over the last 150 scored rows."""
    table = result.to_frame()
    table = table[table["horizon"] == result.horizons[0]].tail(_MAX_PLOTTED_ROWS)
    times = get_times(table.index)
    is_time_axis = times.is_unique and times.is_monotonic_increasing and times.dtype.kind in "iufM"
    x = times.to_numpy() if is_time_axis else np.arange(len(table))
    traces: list[Spec] = [
        {
            "x": x,
            "y": table["observed"].to_numpy(),
            "name": "Observed",
            "mode": "lines",
            "line": {"color": NEUTRAL_COLOR, "width": 1},
        },
        {
            "x": x,
            "y": table["forecast"].to_numpy(),
            "name": METHOD_TITLES[result.method],
            "mode": "markers",
            "marker": {"color": color, "size": 5},
        },
    ]
    return build_figure(
        traces,
        height=_SKILL_HEIGHT,
        xaxis=build_axis("Time" if is_time_axis else "Row"),
        yaxis=build_axis(escape_text(truncate_names([result.target], _MAX_TITLE_LENGTH)[0])),
    )


def plot_forecast_skill(skills: pd.DataFrame, colors: Mapping[str, str]) -> go.Figure:
    """Plot a line of ρ for each column of ``skills``.

    Parameters
    ----------
    skills : DataFrame
        Its index is named "E", "theta" or "horizon".
    colors : mapping from column name to color
        The other columns are baselines, named as in ``MODEL_TITLES``.
    """
    traces: list[Spec] = [
        {
            "x": skills.index.to_numpy(),
            "y": skills[name].to_numpy(),
            "name": label,
            "mode": "lines+markers" if name in colors else "lines",
            "line": {"color": colors.get(name, NEUTRAL_COLOR), "dash": _BASELINE_DASHES.get(name, "solid")},
        }
        for name, label in zip(skills, format_labels(list(skills)), strict=True)
    ]
    return build_figure(
        traces,
        height=_SKILL_HEIGHT,
        xaxis=build_axis(_AXIS_TITLES[str(skills.index.name)]),
        yaxis=build_axis("Forecast skill ρ"),
    )
