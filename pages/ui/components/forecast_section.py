"""The forecast on the cross-mapping page: one series from its own past, and with the other series added."""

from dataclasses import dataclass
from functools import partial

import pandas as pd
import streamlit as st

from causal_core.analysis import format_call
from causal_core.methods.forecasting import wording
from causal_core.methods.forecasting.forecast import forecast
from causal_core.methods.forecasting.result import Forecast
from causal_core.parallel import ProgressCallback, split_progress
from causal_core.reporting.caption import Caption
from causal_core.reporting.forecast import plot_forecast, plot_forecast_skill
from causal_core.reporting.style import PAIR_COLORS
from pages.ui import url_state
from pages.ui.cache import compute_with_progress
from pages.ui.components.chart import render_chart
from pages.ui.components.chart_context import format_settings
from pages.ui.components.pair_selection import PairSelection
from pages.ui.markdown import escape_markdown

_MAX_ROWS = 3000
_MAX_HORIZON = 10
_ROWS_PER_HORIZON = 20
_OWN_PAST_LABEL, _JOINT_LABEL = "Own past", "Both series"


@dataclass(frozen=True)
class _Comparison:
    """The two forecasts, and their skill curves by the name of the varied parameter."""

    own: Forecast
    joint: Forecast
    skills: dict[str, pd.DataFrame]


def render_forecast(pair: PairSelection) -> str:
    """Render the forecast's controls, summary and charts. Return its code, given ``x`` and ``y``."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        target_side = url_state.render_choice(
            st.selectbox,
            "Series to forecast",
            dict(enumerate(pair.names)),
            key="forecast_side",
            default=1,
            width=260,
        )
        method = url_state.render_choice(
            st.segmented_control, "Method", wording.METHOD_TITLES, key="forecast_method", required=True
        )
        steps = url_state.render_number_input("Steps ahead", 1, _MAX_HORIZON, 1, key="horizon", width=130)
    horizon = int(steps or 1)
    target, driver, tau = pair.names[target_side], pair.names[1 - target_side], pair.options["tau"]
    compute = partial(_compare_forecasts, pair.frame.iloc[-_MAX_ROWS:], target, driver, method, tau, horizon)
    comparison = compute_with_progress(
        "Forecasting",
        (*pair.data_key, target, method, tau, horizon),
        compute,
        namespace=pair.source.namespace,
    )
    if gain := wording.describe_driver_gain(comparison.joint):
        st.markdown(f"**{escape_markdown(gain)}**")
    st.markdown(escape_markdown(wording.describe_skill(comparison.own)))
    settings = format_settings({"τ": tau, "steps ahead": horizon})
    chart_caption = Caption(
        title=f"Forecast of {target}", method=wording.METHOD_TITLES[method], settings=settings
    )
    render_chart(
        plot_forecast(comparison.own, PAIR_COLORS[target_side]),
        comparison.own.to_frame(),
        "forecast",
        caption=chart_caption,
    )
    colors = {
        _OWN_PAST_LABEL: PAIR_COLORS[target_side],
        _JOINT_LABEL: PAIR_COLORS[1 - target_side],
    }
    for column, (parameter, skills) in zip(st.columns(3), comparison.skills.items(), strict=True):
        with column:
            render_chart(
                plot_forecast_skill(skills, colors),
                skills,
                f"forecast_{parameter}",
                caption=Caption(
                    title=f"Forecast skill for {target}", method="Forecasts of later rows", settings=settings
                ),
            )
    caption = (
        "The first two thirds of the rows train the models and choose the embedding dimension E and the "
        "locality θ, and the rest score them. τ is the sidebar's. θ = 0 is a linear model, so skill that "
        "rises with θ points to nonlinear dynamics. A slow driver helps only several steps ahead, and a "
        "series can improve a forecast without being a cause."
    )
    if len(pair.frame) > _MAX_ROWS:
        caption += f" The forecasts use the last {_MAX_ROWS:,} rows."
    st.caption(caption)
    call = format_call(
        "cc.forecast", "recent", repr(target), "columns=columns", method=method, tau=tau, horizon=horizon
    )
    return (
        "import pandas as pd\n\n"
        f"recent = pd.DataFrame({{{pair.names[0]!r}: x, {pair.names[1]!r}: y}}).tail({_MAX_ROWS})\n"
        f"for columns in ({[target]!r}, {[target, driver]!r}):\n    print({call})\n"
    )


def _compare_forecasts(
    frame: pd.DataFrame,
    target: str,
    driver: str,
    method: str,
    tau: int,
    horizon: int,
    *,
    progress: ProgressCallback,
) -> _Comparison:
    horizons = range(1, max(horizon, min(_MAX_HORIZON, len(frame) // _ROWS_PER_HORIZON)) + 1)
    columns_by_label = {_OWN_PAST_LABEL: [target], _JOINT_LABEL: [target, driver]}
    results = []
    curves: dict[str, dict[str, pd.Series]] = {"E": {}, "theta": {}, "horizon": {}}
    for index, (label, columns) in enumerate(columns_by_label.items()):
        run_forecast = partial(forecast, frame, target, columns=columns, method=method, tau=tau)
        result = run_forecast(horizon=horizon, progress=split_progress(progress, 2 * index, 4))
        results.append(result)
        curves["E"][label], curves["theta"][label] = result.scan("E"), result.scan("theta")
        by_horizon = run_forecast(
            E=result.E,
            theta=result.theta,
            horizon=horizons,
            progress=split_progress(progress, 2 * index + 1, 4),
        )
        skills = by_horizon.skill["rho"].unstack()
        curves["horizon"][label] = skills["forecast"]
        if label == _OWN_PAST_LABEL:
            curves["horizon"] |= {title: skills[model] for model, title in wording.MODEL_TITLES.items()}
    own, joint = results
    return _Comparison(own, joint, {parameter: pd.DataFrame(lines) for parameter, lines in curves.items()})
