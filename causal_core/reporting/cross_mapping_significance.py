"""Embedding selection, surrogate tests, lag profiles, S-maps and the skill matrix of cross-mapping.

Arguments with an item per series or per direction list the forward one first.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from causal_core.methods.cross_mapping.direction import DirectionTest
from causal_core.methods.cross_mapping.embedding_selection import EmbeddingChoice
from causal_core.methods.cross_mapping.network import CrossMapNetwork
from causal_core.methods.cross_mapping.s_map import SMap
from causal_core.reporting.style import (
    ACCENT_COLOR,
    NEUTRAL_COLOR,
    PAIR_COLORS,
    Spec,
    add_opacity,
    build_axis,
    build_figure,
    escape_text,
)
from causal_core.stats.surrogates import SurrogateTest

_DELAY_DASHES = ("solid", "dash", "dot")


def plot_embedding_skill(choices: Mapping[str, EmbeddingChoice]) -> go.Figure:
    """Plot each series' self-forecast skill against E, with a line per τ and the selected E circled."""
    traces = []
    for (name, choice), color in zip(choices.items(), PAIR_COLORS, strict=False):
        for (tau, skills), dash in zip(choice.curves.items(), _DELAY_DASHES, strict=False):
            traces.append(_build_line(skills, f"{name}, τ = {tau}", color, dash))
        traces.append(_build_highlight(choice.embedding.E, choice.skill, color))
    return build_figure(
        traces, xaxis=build_axis("Embedding dimension E", dtick=1), yaxis=build_axis("Self-forecast skill ρ")
    )


def plot_skill_by_lag(directions: Sequence[DirectionTest]) -> go.Figure:
    """Plot skill against the steps by which the cause leads, which is how a graph counts its lags.

    The positive lags, where a true cause peaks, are shaded. The lag of a direction that passes is circled.
    """
    traces = []
    for direction, color in zip(directions, PAIR_COLORS, strict=False):
        label = f"Does {direction.cause} drive {direction.effect}?"
        skills = tabulate_skill_by_delay(direction)
        traces.append(_build_line(skills, label, color))
        if direction.passed:
            traces.append(_build_highlight(direction.delay, skills[direction.delay], color))
    shading = {
        "type": "rect",
        "x0": 0.5,
        "x1": max(direction.by_lag.index.max() for direction in directions),
        "y0": 0,
        "y1": 1,
        "yref": "paper",
        "layer": "below",
        "fillcolor": add_opacity(NEUTRAL_COLOR, 0.12),
        "line": {"width": 0},
    }
    lag_axis = build_axis("Lag in steps (shaded: the cause leads)")
    return build_figure(traces, xaxis=lag_axis, yaxis=build_axis("Cross-map skill ρ"), shapes=[shading])


def tabulate_skill_by_delay(direction: DirectionTest) -> pd.Series:
    """Return ``direction.by_lag``, indexed by the steps by which the cause leads."""
    return direction.by_lag.set_axis(-direction.by_lag.index).sort_index()


def plot_null_distributions(tests: Mapping[str, SurrogateTest], color: str, title: str) -> go.Figure:
    """Plot a row per test: the surrogate values, their central 95% and the observed value.

    Parameters
    ----------
    tests : mapping
        The tests, by row label.
    color : str
        Color of the observed value.
    title : str
        Name of the test statistic, for the x axis.
    """
    traces: list[Spec] = []
    for row, test in enumerate(tests.values()):
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(test.sample))
        band_style = {"color": add_opacity(NEUTRAL_COLOR, 0.2), "width": 34}
        surrogate_marker = {"color": NEUTRAL_COLOR, "size": 4}
        observed_marker = {"color": color, "size": 14, "symbol": "diamond"}
        row_traces: list[Spec] = [
            {
                "name": "Central 95%",
                "x": list(test.band),
                "y": [row, row],
                "mode": "lines",
                "line": band_style,
            },
            {"name": "Surrogates", "x": test.sample, "y": row + jitter, "marker": surrogate_marker},
            {"name": "Observed", "x": [test.observed], "y": [row], "marker": observed_marker},
        ]
        defaults = {"mode": "markers", "showlegend": row == 0, "hoverinfo": "x+name"}
        traces += [defaults | trace for trace in row_traces]
    test_axis = build_axis("", range=[len(tests) - 0.5, -0.5], **_build_ticks(list(tests)))
    return build_figure(
        traces, height=110 + 50 * len(tests), xaxis=build_axis(escape_text(title)), yaxis=test_axis
    )


def tabulate_null_distributions(tests: Mapping[str, SurrogateTest]) -> pd.DataFrame:
    """Tabulate the data of :func:`plot_null_distributions`, with a row per test and surrogate."""
    rows = [(name, test.observed, value) for name, test in tests.items() for value in test.sample]
    return pd.DataFrame(rows, columns=["test", "observed", "surrogate"])


def plot_s_map_skill(s_maps: Mapping[str, SMap]) -> go.Figure:
    """Plot each series' S-map forecast skill against the locality θ."""
    traces = [
        _build_line(s_map.skills, name, color)
        for (name, s_map), color in zip(s_maps.items(), PAIR_COLORS, strict=False)
    ]
    locality_axis = build_axis("Locality θ (0 is a linear model)")
    return build_figure(traces, xaxis=locality_axis, yaxis=build_axis("Self-forecast skill ρ"))


def plot_skill_matrix(skill: pd.DataFrame, network: CrossMapNetwork | None = None) -> go.Figure:
    """Plot the cross-map skill of every ordered pair.

    Parameters
    ----------
    skill : DataFrame of shape (n_series, n_series)
        Rows are causes and columns are effects.
    network : CrossMapNetwork, optional
        Adds q-values to the hover labels, and a marker on each significant pair.
    """

    def format_hover_label(cause: str, effect: str) -> str:
        label = f"Does {escape_text(cause)} drive {escape_text(effect)}? ρ = {skill.loc[cause, effect]:.2f}"
        return f"{label}, q = {network.q_values.loc[cause, effect]:.2g}" if network else label

    names = list(map(str, skill.index))
    heat_map = {
        "type": "heatmap",
        "z": skill.to_numpy(),
        "zmin": 0,
        "zmax": 1,
        "xgap": 2,
        "ygap": 2,
        "colorscale": [[0, add_opacity(ACCENT_COLOR, 0.05)], [1, ACCENT_COLOR]],
        "colorbar": {"title": {"text": "ρ"}},
        "text": [[format_hover_label(cause, effect) for effect in skill.columns] for cause in skill.index],
        "hoverinfo": "text",
        "hoverongaps": False,
    }
    edges = sorted(network.edges) if network else []
    edge_markers = {
        "x": np.array([names.index(effect) for _, effect in edges]),
        "y": np.array([names.index(cause) for cause, _ in edges]),
        "mode": "markers",
        "marker": {"color": "white", "size": 9, "line": {"color": "black", "width": 1}},
        "hoverinfo": "skip",
    }
    return build_figure(
        [heat_map, edge_markers],
        height=260 + 15 * len(names),
        showlegend=False,
        xaxis=build_axis("Effect", range=[-0.5, len(names) - 0.5], **_build_ticks(names)),
        yaxis=build_axis("Cause", range=[len(names) - 0.5, -0.5], **_build_ticks(names)),
    )


def _build_ticks(labels: Sequence[str]) -> Spec:
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": list(map(escape_text, labels)),
        "showgrid": False,
        "zeroline": False,
    }


def _build_line(values: pd.Series, name: str, color: str, dash: str = "solid") -> Spec:
    return {
        "x": values.index.to_numpy(),
        "y": values.to_numpy(),
        "name": escape_text(name),
        "mode": "lines",
        "line": {"color": color, "dash": dash},
    }


def _build_highlight(x: float, y: float, color: str) -> Spec:
    marker = {"color": color, "size": 13, "symbol": "circle-open", "line": {"width": 2}}
    return {"x": [x], "y": [y], "mode": "markers", "marker": marker, "showlegend": False, "hoverinfo": "x+y"}
