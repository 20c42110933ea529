"""TiMINo's graph, the evidence for it, and the other methods' graphs of the same series."""

from collections.abc import Sequence
from itertools import batched

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from causal_core.graph import Graph
from causal_core.methods.registry import MethodSpec, list_methods
from causal_core.methods.timino.result import TiminoGraph
from causal_core.reporting.caption import Caption
from causal_core.reporting.summary_graph import is_guess, plot_edges
from causal_core.simulation.ground_truth import TrueGraph
from causal_core.validation import InputError
from pages.ui import navigation, url_state
from pages.ui.components import viewport
from pages.ui.components.chart import render_chart
from pages.ui.components.code_snippet import render_code
from pages.ui.components.grade_badges import format_failure_reason, format_graph_badge
from pages.ui.components.graph_chart import render_graph_chart
from pages.ui.components.input_errors import display_input_errors
from pages.ui.components.method_agreement import render_agreement
from pages.ui.components.timino_evidence import render_evidence
from pages.ui.components.timino_settings import TiminoSettings, select_timino_settings
from pages.ui.markdown import escape_markdown
from pages.ui.source import SystemSource, render_equations, select_source

EXAMPLE_SYSTEM = "timino_2"
# Methods with a higher MethodSpec.cost run on request, so that sliders stay responsive.
MAX_AUTOMATIC_COST = 25
MAX_SHORT_NAME_LENGTH = 10  # characters; with longer series names, four graphs do not fit in a row


def select_example_system() -> None:
    """Set the system widget to the page's example."""
    url_state.get_widget_values()["system"] = EXAMPLE_SYSTEM


def render_primary_graph(graph: Graph, settings: TiminoSettings, height: int) -> None:
    """Render the primary method's answer and graph, beside the true graph if it is known."""
    source, truth = settings.source, settings.source.truth
    st.markdown(f"**{escape_markdown(graph.answer)}** {escape_markdown(graph.reason)}")
    outcome = graph.outcome if isinstance(graph, TiminoGraph) else ""
    if outcome == "bad fit" and settings.options["model"] != "gp":
        st.caption(
            "A more flexible model, above, may fit. The sidebar's options allow feedback and partial answers."
        )
    if len(graph.names) < len(source.names):
        st.caption(
            f"This uses {len(graph.names)} of the {len(source.names)} series. Choose them in the sidebar."
        )
    if truth:
        graph_container, truth_container = st.columns(2, gap="large")
    else:
        graph_container = st.container(width=700)
    with graph_container:
        qualifier = ", a guess" if is_guess(graph) else ""
        st.markdown(f"**{graph.method}**{qualifier} {format_graph_badge(graph, truth)}")
        spec = settings.primary_method
        render_graph_chart(graph, truth, spec.key, height=height, caption=settings.build_caption(spec, graph))
        if failure_reason := format_failure_reason(graph, truth):
            st.caption(failure_reason)
    if truth:
        with truth_container:
            render_true_graph(truth, height)


def render_true_graph(truth: TrueGraph, height: int) -> None:
    """Render the graph that the system's equations define."""
    st.markdown("**The truth**, from the equations")
    note = ""
    if truth.confounded:
        note = "A hidden common driver"
    elif not truth.edges:
        note = "No link"
    caption = Caption(title="The true graph", method="read from the equations")
    figure = plot_edges(truth.names, truth.edges, note=note, height=height, caption=caption)
    render_chart(figure, truth.answers_frame, "truth")


def allocate_cells(specs: Sequence[MethodSpec], column_count: int) -> dict[MethodSpec, DeltaGenerator]:
    """Lay out a grid with an empty cell for each method. On a phone, Streamlit stacks the columns."""
    cells: dict[MethodSpec, DeltaGenerator] = {}
    for row in batched(specs, column_count, strict=False):
        cells.update(zip(row, st.columns(column_count), strict=False))
    return cells


def allocate_comparison(settings: TiminoSettings) -> dict[MethodSpec, DeltaGenerator]:
    """Lay out the comparison, and return a cell for each method to run, in order of cost."""
    specs = [spec for spec in list_methods() if spec is not settings.primary_method]
    specs.sort(key=lambda spec: spec.cost)
    column_count = 4 if max(map(len, settings.names)) <= MAX_SHORT_NAME_LENGTH else 2
    cells = allocate_cells([spec for spec in specs if spec.cost <= MAX_AUTOMATIC_COST], column_count)
    if slow_specs := [spec for spec in specs if spec.cost > MAX_AUTOMATIC_COST]:
        titles = ", ".join(spec.title for spec in slow_specs)
        if url_state.render_toggle(f"Also run the slower methods: {titles}", key="slow_methods"):
            cells |= allocate_cells(slow_specs, column_count)
    return cells


def render_comparison_graph(
    spec: MethodSpec, settings: TiminoSettings, height: int, *, is_collapsed: bool
) -> Graph | None:
    """Run one method, and render and return its graph. If it cannot run, render the reason."""
    truth = settings.source.truth
    heading = st.empty()
    heading.markdown(f"**{spec.short_title}**")
    try:
        graph = settings.compute_graph(spec)
    except InputError as error:
        st.caption(f"It does not apply here. {escape_markdown(error)}")
        return None
    help_text = escape_markdown(f"{graph.answer} {graph.reason}")
    title = graph.method.replace(spec.title, spec.short_title)  # keeps a variant, as in "TiMINo-linear"
    label = f"**{title}** {format_graph_badge(graph, truth)}"
    body: DeltaGenerator
    if is_collapsed:
        with heading:
            body = url_state.render_expander(label)
    else:
        heading.markdown(label, help=help_text)
        body = st.container()
    with body:
        caption = settings.build_caption(spec, graph)
        render_graph_chart(graph, truth, spec.key, height=height, with_lags=False, caption=caption)
        if failure_reason := format_failure_reason(graph, truth):
            st.caption(failure_reason)
        if is_collapsed:
            st.caption(escape_markdown(graph.reason))
    return graph


def render_assumptions() -> None:
    """List the assumptions of every method, in an expander."""
    lines = [f"- **{spec.title}.** {escape_markdown(spec.assumptions)}" for spec in list_methods()]
    url_state.render_expander("What each method assumes").markdown("\n".join(lines))


navigation.start_page("TiMINo")
if "system" not in url_state.get_widget_values() and "system" not in url_state.get_pending_params():
    select_example_system()
with display_input_errors():
    source = select_source()
with st.container(horizontal=True, vertical_alignment="bottom"):
    settings = select_timino_settings(source)
    if isinstance(source, SystemSource) and not source.system.is_stochastic:
        st.button("TiMINo needs noise: open a noisy system", on_click=select_example_system, type="primary")
with display_input_errors():
    graph_height = min(60 + 50 * settings.frame.shape[1], 380)  # stops the page with fewer than two series

primary_graph = None
with display_input_errors(stop=False):
    primary_graph = settings.compute_graph(settings.primary_method)
    render_primary_graph(primary_graph, settings, graph_height)

st.subheader("Other methods, on the same series", anchor=False)
is_narrow = viewport.is_narrow()  # on a phone, ten stacked graphs would fill many screens
agreement_placeholder = st.empty()
comparison_cells = allocate_comparison(settings)
render_assumptions()

if isinstance(primary_graph, TiminoGraph):
    st.subheader("Why TiMINo answers so", anchor=False)
    render_evidence(primary_graph, settings)
render_equations(source)
render_code(settings.generate_code())

# The comparison runs last, so that it never delays TiMINo's own evidence.
last_quick_spec = [spec for spec in comparison_cells if spec.cost <= MAX_AUTOMATIC_COST][-1]
graphs = {settings.primary_method.short_title: primary_graph} if primary_graph else {}
for method_spec, cell in comparison_cells.items():
    with cell:
        comparison_graph = render_comparison_graph(
            method_spec, settings, graph_height - 60, is_collapsed=is_narrow
        )
        if comparison_graph:
            graphs[method_spec.short_title] = comparison_graph
    # The summary waits for all quick methods, so that it does not flicker, but for no slow one.
    if method_spec is last_quick_spec or method_spec.cost > MAX_AUTOMATIC_COST:
        with agreement_placeholder.container(gap=None):
            render_agreement(graphs)
