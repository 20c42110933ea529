"""Sidebar controls that load data: uploaded files, a saved analysis, an example or pasted text."""

import streamlit as st

from causal_core.analysis import Analysis, is_analysis_file
from causal_core.formatting import format_count, quote_values
from causal_core.io.limits import MAX_BYTES, validate_byte_count
from causal_core.preprocessing.examples import EXAMPLES
from causal_core.preprocessing.summary import describe_extent
from causal_core.validation import InputError
from pages.ui import pending_analysis, streamlit_adapter, url_state, user_data
from pages.ui.components.controlled_widget import bind_widget_to_value
from pages.ui.loaded_data import PASTED_TITLE, InputFile, LoadedData, join_titles
from pages.ui.markdown import escape_markdown
from pages.ui.pending_analysis import PendingAnalysis

_VISIBLE_HISTORY_LENGTH = 2
_UPLOAD_COUNT_KEY = "upload_count"
_PASTED_TEXT_KEY = "own_pasted"

streamlit_adapter.set_upload_memory_limit(2 * MAX_BYTES)


def render_data_picker(*, on_data_page: bool = False) -> None:
    """Render the uploader, the examples and any load error.

    The Data page also gets a form for pasted text. Other pages get a summary that links to the Data page.
    """
    user_data.synchronize_with_url()
    loaded, is_missing = user_data.get_loaded_data(), user_data.is_table_missing()
    st.file_uploader(
        "Upload tables, or a saved analysis",
        accept_multiple_files=True,
        key=_get_uploader_key(),
        on_change=_handle_upload,
        max_upload_size=MAX_BYTES // 2**20,
        help="CSV, text in columns, Excel, ods, Parquet, Stata or JSON, packed or not, as it was saved. "
        "Several files are joined on time. They stay in memory.",
    )
    example_title = loaded.title if loaded.file.example and not is_missing else None
    st.selectbox(
        "Or try real data",
        EXAMPLES,
        index=None,
        placeholder="Choose an example",
        **bind_widget_to_value("own_example", example_title, user_data.load_example),
    )
    # The container is unconditional: a message that shifted the expander below would collapse it.
    with st.container(gap="xsmall"):
        user_data.render_load_message(about_file=True)
        if pending := pending_analysis.get_pending_analysis():
            _render_pending_analysis(pending, None if is_missing else loaded)
        _render_history(loaded)
    if on_data_page:
        with url_state.render_expander("Or paste a table"), st.form("own_paste", border=False):
            st.text_area("Rows copied from a spreadsheet or a text file", key=_PASTED_TEXT_KEY)
            st.form_submit_button("Read it", on_click=_handle_paste)
    elif not is_missing:
        _render_data_summary(loaded)


def _render_pending_analysis(pending: PendingAnalysis, loaded: LoadedData | None) -> None:
    """Say what the analysis waits for, and offer to use the open table or to discard the analysis."""
    if pending.titles:
        _render_title_form(pending)
    else:
        text = f"The analysis is waiting for {format_count(pending.missing_count, 'file')}."
        if pending.analysis.files:
            text += f" It was saved from {quote_values(pending.analysis.files, max_count=9)}."
        if pending.files:
            text += f" It has {join_titles(pending.files)}."
        st.info(escape_markdown(text))
        if loaded and loaded.file.is_own and loaded.file not in pending.files:
            st.button(
                f"Use {escape_markdown(loaded.title)} for it",
                on_click=lambda: pending_analysis.receive_files(user_data.get_loaded_data().files),
                icon=":material/check:",
            )
    st.button("Discard the analysis", on_click=pending_analysis.discard_analysis, icon=":material/close:")


def _render_title_form(pending: PendingAnalysis) -> None:
    """Ask which title of the analysis each file has."""
    keys = [f"own_title_{index}_{file.title}" for index, file in enumerate(pending.files)]
    choices = list(pending.analysis.files)

    def submit_titles() -> None:
        with user_data.capture_input_errors(join_titles(pending.files)):
            titles = [st.session_state[key] for key in keys]
            if None in titles:
                raise InputError("Choose a title for every file.")
            pending_analysis.receive_files(pending.files, titles)

    with st.form("own_titles"):
        st.markdown("**Which file is which?** Their names and columns do not tell.")
        for key, file, title in zip(keys, pending.files, pending.titles, strict=True):
            index = None if title is None else choices.index(title)
            st.selectbox(f"{escape_markdown(file.title)} stands for", choices, index=index, key=key)
        st.form_submit_button("Apply the analysis", on_click=submit_titles)


def _render_history(current: LoadedData) -> None:
    """Offer the tables that were open earlier. All but the latest are in an expander."""
    entries = user_data.list_previous_data()
    for previous in entries[:_VISIBLE_HISTORY_LENGTH]:
        _render_previous_data_buttons(previous, current)
    if len(entries) > _VISIBLE_HISTORY_LENGTH:
        with url_state.render_expander("Earlier tables"):
            for previous in entries[_VISIBLE_HISTORY_LENGTH:]:
                _render_previous_data_buttons(previous, current)


def _render_previous_data_buttons(previous: LoadedData, current: LoadedData) -> None:
    title = escape_markdown(previous.title)
    if user_data.can_join(previous, current):
        st.button(
            f"Join with {title}",
            key=f"join_{previous.key}--{current.table_id}",
            on_click=user_data.bind_to_current_table(user_data.join_previous_data),
            args=(previous.key,),
            icon=":material/add:",
        )
    steps = previous.data.prepared.steps.values() if previous.data.prepared else ()
    st.button(
        "Undo the join" if previous.key == current.key_before_join else f"Back to {title}",
        key=f"restore_{previous.key}",
        help=escape_markdown(" ".join(steps)) or None,
        on_click=user_data.restore_previous_data,
        args=(previous.key,),
        icon=":material/undo:",
    )


def _render_data_summary(loaded: LoadedData) -> None:
    st.caption(f"**{escape_markdown(loaded.title)}**: {escape_markdown(describe_extent(loaded.frame))}")
    if warning_count := len(loaded.data.warnings):
        label, icon = f"Check the data ({format_count(warning_count, 'warning')})", ":material/warning:"
    else:
        label, icon = "Check the data", ":material/table_chart:"
    st.page_link("pages/data.py", label=label, icon=icon)


def _get_uploader_key() -> str:
    """Return a key that changes after each upload, so that new files replace the previous ones."""
    return f"own_upload_{st.session_state.get(_UPLOAD_COUNT_KEY, 0)}"


def _handle_upload() -> None:
    uploads = st.session_state.get(_get_uploader_key())
    if not uploads:
        return  # A slow browser has sent the previous uploader's files again.
    files = [InputFile(upload.name, upload.getvalue()) for upload in uploads]
    st.session_state[_UPLOAD_COUNT_KEY] = st.session_state.get(_UPLOAD_COUNT_KEY, 0) + 1
    streamlit_adapter.release_uploads(upload.file_id for upload in uploads)
    _load_inputs(files)


def _handle_paste() -> None:
    content = st.session_state[_PASTED_TEXT_KEY].encode(errors="replace")
    _load_inputs([InputFile(PASTED_TITLE, content)])


def _load_inputs(files: list[InputFile]) -> None:
    """Load data files and at most one saved analysis. Invalid input is stored as a message."""
    with user_data.capture_input_errors(join_titles(files)):
        validate_byte_count(sum(len(file.content) for file in files))
        analysis_files = [file for file in files if is_analysis_file(file.content)]
        if len(analysis_files) > 1:
            raise InputError(f"{len(analysis_files)} of the files are saved analyses. Upload only one.")
        analysis = Analysis.load(analysis_files[0].content) if analysis_files else None
        data_files = [file for file in files if file not in analysis_files]
        if analysis:
            pending_analysis.receive_analysis(analysis, data_files)
        elif pending_analysis.get_pending_analysis():
            pending_analysis.receive_files(data_files)
        else:
            user_data.load_files(data_files)
