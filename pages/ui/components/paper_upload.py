"""Upload and column selection for a paper's entry whose data cannot be distributed."""

import pandas as pd
import streamlit as st

from causal_core.io.limits import MAX_BYTES
from causal_core.studies.papers.entry import Entry, UploadSpec
from pages.ui import url_state, user_data
from pages.ui.markdown import escape_markdown

_UPLOADER_KEY = "papers_upload"


def select_uploaded_frame(entry: Entry, upload: UploadSpec) -> pd.DataFrame | None:
    """Render an uploader, and a column selector for each of ``upload.roles``.

    Returns
    -------
    DataFrame or None
        The user's table with the selected columns first, or None until every role has a column.
    """
    left, right = st.columns([2, 3], gap="large")
    with left:
        st.file_uploader(
            "Upload a table", key=_UPLOADER_KEY, on_change=_load_upload, max_upload_size=MAX_BYTES // 2**20
        )
        user_data.render_load_message(about_file=True)
        st.page_link("pages/data.py", label="Check and prepare the data", icon=":material/table_chart:")
    with right:
        st.info(
            "This data cannot ship with the app, so the entry runs on your upload. It is graded only on the "
            f"paper's own data. {escape_markdown(upload.source_note)}"
        )
        if not user_data.get_loaded_data().file.is_own:
            return None
        data = user_data.get_validated_data()
        selected_names: list[str] = []
        for column, role in zip(st.columns(len(upload.roles)), upload.roles, strict=True):
            choices = {name: name for name in data.frame if name not in selected_names}
            selected_name = url_state.render_choice(
                column.selectbox,
                f"Which column of {escape_markdown(data.title)} is {role}?",
                {"": "Choose a column"} | choices,
                key=f"{entry.key}:{len(selected_names)}:{data.digest[:16]}",
                private=True,
            )
            if not selected_name:
                return None
            selected_names.append(selected_name)
    other_names = [name for name in data.frame if name not in selected_names]
    return data.frame[selected_names + other_names]


def _load_upload() -> None:
    if file := st.session_state[_UPLOADER_KEY]:
        user_data.load_source(file.name, file.getvalue())
