"""The method map page: where each method is right, wrong or undecided on a system."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from causal_core.analysis import format_call
from causal_core.reporting.caption import Caption
from causal_core.reporting.method_map import plot_method_map
from causal_core.studies.method_map import (
    DEFAULT_METHODS,
    METHOD_TITLES,
    aggregate_outcomes,
    build_method_grid,
    filter_applicable_methods,
    select_method_runs,
    select_typical_seed,
)
from causal_core.studies.wording import (
    describe_graded_series,
    describe_method_ranking,
    find_undecided_methods,
)
from causal_core.validation import InputError
from pages.ui import navigation, url_state
from pages.ui.cache import get_cached
from pages.ui.components import viewport
from pages.ui.components.chart import render_chart
from pages.ui.components.chart_context import describe_page_settings
from pages.ui.components.code_snippet import render_code
from pages.ui.components.input_errors import display_input_errors
from pages.ui.components.method_pages import open_method
from pages.ui.components.pair_selection import DELAY_SLIDER, EMBEDDING_DIMENSION_SLIDER, select_pair_names
from pages.ui.components.parameter_grid import (
    compute_progressively,
    get_swept_names,
    select_axes,
    set_sliders_to_point,
)
from pages.ui.components.slider import Slider
from pages.ui.markdown import escape_markdown
from pages.ui.source import SystemSource, render_equations, select_system

RESOLUTIONS = {"coarse": 5, "medium": 9, "fine": 17}
SEED_COUNT_SLIDER = Slider("seeds", "seeds", "Runs in each cell", 4, 1, 50)
MODEL_LABELS = {"gam": "GAM", "linear": "Linear"}
SCOPE_LABELS = {"all": "All series", "pair": "One pair"}
# The limits of the widgets on the pages that a click opens.
MAX_SEED = 100
MAX_SERIES = 12


def select_series_names(source: SystemSource) -> tuple[str, ...]:
    """Render the choice between all series and one pair, and return the series that the methods get."""
    if 2 < len(source.names) <= MAX_SERIES:
        scope = url_state.render_choice(
            st.radio,
            "Give each method",
            SCOPE_LABELS,
            key="map_scope",
            horizontal=True,
            help="With one pair, the other series are hidden, and a chain through them counts as a link.",
        )
        if scope == "all":
            return source.names
    return select_pair_names(source)


def open_cell(runs: pd.DataFrame, point: dict[str, Any]) -> None:
    """Open the clicked method's page, on a run of the clicked cell that has the displayed outcome."""
    method = point["legendgroup"]
    runs = select_method_runs(runs, method)
    for column, coordinate in zip(axis_titles, "xy", strict=False):
        runs = runs[runs[column] == point[coordinate]]
    set_sliders_to_point(point, axes)
    url_state.get_widget_values()["seed"] = select_typical_seed(runs)
    open_method(method, source, names, model=options["model"])


navigation.start_page("Method map", heading="Which method works on this system?")
with display_input_errors():
    source = select_system(swept=get_swept_names())
    with st.sidebar:
        st.subheader("The test", anchor=False)
        names = select_series_names(source)
        seed_count = SEED_COUNT_SLIDER.render()
        first_seed = min(source.settings["seed"], MAX_SEED + 1 - seed_count)
        options: dict[str, Any] = {"seeds": seed_count, "seed": first_seed}
        if len(names) == 2:
            options["pair"] = names
        with url_state.render_expander("More options"):
            options["model"] = url_state.render_choice(
                st.radio, "TiMINo's model", MODEL_LABELS, key="map_model", horizontal=True
            )
            options |= {
                slider.name: slider.render(disabled=slider.name in get_swept_names())
                for slider in (EMBEDDING_DIMENSION_SLIDER, DELAY_SLIDER)
            }
            st.caption("E and τ apply to the two signs. The tested methods choose their own.")
            options["methods"] = tuple(
                method
                for method in filter_applicable_methods(METHOD_TITLES, len(names))
                if url_state.render_toggle(
                    METHOD_TITLES[method], method in DEFAULT_METHODS, key=f"map_{method}", widget=st.checkbox
                )
            )
    if not options["methods"]:
        raise InputError("No method is selected. Tick one under “More options” in the sidebar.")
axes = select_axes((*source.sliders, EMBEDDING_DIMENSION_SLIDER, DELAY_SLIDER), source.name, RESOLUTIONS)
axis_values = {slider.name: tuple(grid_values) for slider, grid_values in axes.items()}
fixed_settings: dict[str, Any] = {
    name: value for name, value in (source.settings | options).items() if name not in axis_values
}

map_container = st.container(gap=None)
status_container = map_container.container(key="map_status", gap=None)
map_placeholder = map_container.empty()
if len(names) == 2:
    sign_note = (
        "Δ and Δ′ are the signs of cross-mapping and PAI, with no test. **Under feedback** a method has to "
        "find both arrows, but a sign can give only one: it is right if it names the stronger driver, and "
        "undecided if neither is stronger."
    )
else:
    sign_note = "The signs of Δ and Δ′ compare two series: choose “One pair” in the sidebar to add them."
st.caption(
    f"Every method gets the same series, and TiMINo uses the {MODEL_LABELS[options['model']]} model. "
    "**Right** is exactly the true arrows. **Undecided** is “I do not know”, or a refusal of the data. "
    f"{sign_note} A faint cell had mixed outcomes, and a blank one diverges. With L across, the map shows "
    "how much data you would need."
)
render_equations(source)
setup_code, system_expression = source.system_code
map_call = format_call("cc.method_map", system_expression, "axes", **fixed_settings)
render_code(f"{setup_code}axes = {axis_values}\ncells = {map_call}\nprint(cells)\n")
max_columns = 2 if viewport.is_narrow() else 4

with status_container, display_input_errors():
    cache_key = (source.system.text, *axis_values.items(), *fixed_settings.items())
    build_grid = partial(build_method_grid, source.system, axis_values, **fixed_settings)
    grid = get_cached("method_map", cache_key, build_grid, namespace=source.namespace)
    axis_titles = {column: slider.title for column, slider in zip(grid.axes, axes, strict=False)}
    for snapshot_index, is_finished in enumerate(compute_progressively(grid)):
        computed_mask, all_runs = grid.computed_mask, grid.to_frame()
        runs = all_runs[computed_mask]
        cells = aggregate_outcomes(runs)
        if is_finished:
            figure = plot_method_map(cells, axis_titles, max_columns=max_columns)
        else:
            # Pending cells take a neighbour's colour, and only computed runs count towards the scores.
            partial_results = cells, len(runs), grid.size
            figure = plot_method_map(
                aggregate_outcomes(all_runs), axis_titles, max_columns=max_columns, partial=partial_results
            )
        with map_placeholder.container(gap="xxsmall"):
            scope = describe_graded_series(names) + ("." if is_finished else ", so far.")
            ranking = describe_method_ranking(cells)
            st.markdown(f"**{escape_markdown(scope)}** {ranking}")
            if is_finished:
                for title, reason in find_undecided_methods(runs).items():
                    st.caption(f"**{title} is grey throughout.** {escape_markdown(reason)}")
            chart_name = "methods" if is_finished else f"methods_draft_{snapshot_index}"
            caption = Caption(
                title=f"Which method works? {scope}",
                method="One method in each panel",
                settings=f"{describe_page_settings()}, TiMINo's model = {MODEL_LABELS[options['model']]}",
                grade=ranking,
            )
            render_chart(figure, cells, chart_name, caption=caption, on_click=partial(open_cell, runs))
    st.caption("Click a cell to see that method at work on one of its runs.")
