"""Widgets that display a value which is stored elsewhere, such as a read option of the user's table."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from pages.ui import user_data


def bind_widget_to_value(key: str, value: Any, on_change: Callable[[Any], None]) -> dict[str, Any]:
    """Return the keyword arguments that make a widget display `value` and pass edits to `on_change`.

    The widget is set to `value` on every run, so it reverts if `on_change` rejects an edit. Each table gets
    its own widget, because a browser that has not yet rendered a new table reports the old widgets' values.
    """
    key = f"{key}--{user_data.get_loaded_data().table_id}"
    st.session_state[key] = value
    return {
        "key": key,
        "on_change": user_data.bind_to_current_table(lambda: on_change(st.session_state[key])),
    }
