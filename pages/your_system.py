"""The "Your own system" page: an equation editor with a preview of the simulated series."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

import causal_core as cc
from causal_core.analysis import format_call
from causal_core.reporting.caption import Caption
from causal_core.reporting.cross_mapping import plot_stacked_series
from causal_core.reporting.summary_graph import plot_edges
from causal_core.simulation.ground_truth import TrueGraph
from causal_core.simulation.latex import render_latex
from causal_core.simulation.lint import notes_on
from causal_core.simulation.model import EquationError
from causal_core.simulation.parser import MAX_TEXT_LENGTH, decode_system_file
from causal_core.simulation.reserved_names import DISTRIBUTIONS, FUNCTIONS
from causal_core.validation import InputError
from pages.ui import navigation, url_state, user_system
from pages.ui.components.chart import render_chart
from pages.ui.components.code_snippet import render_code
from pages.ui.components.editor import SAVE_BUTTON_KEY, render_editor
from pages.ui.markdown import escape_markdown
from pages.ui.source import activate_user_system, select_user_system
from pages.ui.user_system import EditorState

UPLOADER_KEY = "editor_upload"
MAX_PLOTTED_SERIES = 6
MAX_DISPLAYED_WARNINGS = 8
RELATED_PAGES = {"method_map": "Which method works here?", "cross_mapping": "Cross-map it"}
SYNTAX_GUIDE = f"""
| write | for |
|---|---|
| `X[t] = a*X[t-1] + normal()` | a map; `Y[t]` on the right is an instant effect |
| `dX/dt = -a*X + Y` with `step 0.1` | a differential equation, and the time between samples |
| `param a = 0.5 in [0, 1] "Meaning"` | a slider's value and range; any other new name is a slider too |
| `start X = 0.2`, `warmup 100` | the first value, and samples to discard |
| `hidden Z`, `delay Y = 3` | a variable that is not measured, or is measured late |

Arithmetic: `+ - * / ** < >`, `t`, `pi`, `{" ".join(FUNCTIONS)}`. Noise: `{" ".join(DISTRIBUTIONS)}`.
"""


def apply_editor_text() -> None:
    """Parse the editor's text and activate it. On an error, keep both the text and the active system."""
    try:
        activate_user_system(cc.parse_system(user_system.get_editor_state().text))
        user_system.update_editor_state(parse_error=None)
    except InputError as error:
        user_system.update_editor_state(parse_error=error)


def handle_edit(text: str, is_submitted: bool) -> None:
    """Store the typed text, and apply it if the user submitted it."""
    user_system.store_typed_text(text)
    if is_submitted:
        apply_editor_text()


def load_text(text: str) -> None:
    """Replace the editor's text and apply it."""
    user_system.replace_editor_text(text)
    apply_editor_text()


def handle_upload() -> None:
    """Load the uploaded system file into the editor."""
    if upload := st.session_state[UPLOADER_KEY]:
        try:
            load_text(decode_system_file(upload.getvalue()))
        except InputError as error:
            user_system.update_editor_state(parse_error=error)


def render_toolbar(state: EditorState) -> None:
    """Render the buttons that run, save, open and restore the text."""
    st.button("Run", type="primary", icon=":material/play_arrow:", on_click=apply_editor_text)
    st.button("Save", icon=":material/download:", key=SAVE_BUTTON_KEY)
    with st.popover("Open", icon=":material/folder_open:", key=f"open_{state.revision}"):
        label = f"A saved system, of up to {MAX_TEXT_LENGTH:,} characters"
        st.file_uploader(label, key=UPLOADER_KEY, on_change=handle_upload, max_upload_size=1)
        st.caption("Or start from a built-in system. Your own text can be brought back.")
        with st.container(gap=None):
            for system in cc.built_in_systems().values():
                title = escape_markdown(system.title)
                st.button(title, type="tertiary", on_click=load_text, args=(system.text,))
    if state.history:
        st.button("Bring back my text", icon=":material/undo:", on_click=load_text, args=(state.history[0],))


def render_messages(
    state: EditorState, simulation_error: InputError | None, warnings: Sequence[object]
) -> None:
    """Render the parse or simulation error, the lint warnings, and a notice of unapplied changes."""
    if state.parse_error:
        message = f"{escape_markdown(state.parse_error)}\n\nThe earlier equations are still in use."
        st.error(message, icon=":material/error:")
    elif simulation_error:
        st.error(escape_markdown(simulation_error), icon=":material/error:")
    # A simulation error already quotes the warning that probably caused it.
    warnings = [warning for warning in warnings if str(warning) not in str(simulation_error)]
    if warnings:
        paragraphs = list(warnings[:MAX_DISPLAYED_WARNINGS])
        if len(warnings) > MAX_DISPLAYED_WARNINGS:
            paragraphs.append(f"And {len(warnings) - MAX_DISPLAYED_WARNINGS} more, on the marked lines.")
        st.warning("\n\n".join(map(escape_markdown, paragraphs)), icon=":material/spellcheck:")
    if state.has_unapplied_changes:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption("The pictures do not show these changes yet.", width="content")
            st.button(
                "Show the text that runs",
                icon=":material/history:",
                on_click=load_text,
                args=(state.system.text,),
            )


def render_preview(truth: TrueGraph, frame: pd.DataFrame) -> None:
    """Render the true graph, the simulated series and links to the analysis pages."""
    st.markdown(f"**The true graph.** {escape_markdown(truth)}")
    height = 120 if len(truth.names) <= 2 else 240
    render_chart(
        plot_edges(truth.names, truth.edges, height=height),
        truth.to_frame(),
        "true_graph",
        caption=Caption(title="The true graph", method="read from the equations"),
    )
    figure = plot_stacked_series(frame.iloc[:, :MAX_PLOTTED_SERIES])
    render_chart(figure, frame, "series", caption=Caption(title="The simulated series"))
    with st.container(horizontal=True):
        for page, label in RELATED_PAGES.items():
            st.page_link(f"pages/{page}.py", label=label, icon=":material/arrow_forward:")


navigation.start_page("Your own system")
source = select_user_system()
state = user_system.get_editor_state()
try:
    frame, simulation_error = source.frame, None
except InputError as error:
    frame, simulation_error = None, error
warnings = [] if state.parse_error else notes_on(source.system)

# The line numbers of warnings and simulation errors refer to the active system, not to an edited text.
if state.has_unapplied_changes:
    line_markers, marked_error = {}, state.parse_error
else:
    line_markers, marked_error = {warning.line: "warning" for warning in warnings}, simulation_error
if isinstance(marked_error, EquationError):
    line_markers[marked_error.line] = "error"

st.markdown("Write equations, and every page works on them. Parameters become sliders in the sidebar.")
editor_column, preview_column = st.columns(2, gap="medium")
with editor_column:
    render_editor(state.text, revision=state.revision, line_markers=line_markers, on_edit=handle_edit)
    with st.container(horizontal=True, gap="xsmall"):
        render_toolbar(state)
    render_messages(state, simulation_error, warnings)
    with url_state.render_expander("How to write a system"):
        st.markdown(SYNTAX_GUIDE)

with preview_column:
    st.latex(render_latex(source.system))
    if frame is not None:
        render_preview(source.truth, frame)
if frame is not None:
    parameters = {name: source.settings[name] for name in source.system.parameters}
    truth_call = format_call("cc.true_graph", source.system_code[1], **parameters)
    render_code(f"{source.code}truth = {truth_call}\nprint(truth, frame, sep='\\n')\n")
