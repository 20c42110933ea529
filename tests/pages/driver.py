"""A page object over Streamlit's AppTest, for workflows that need no browser."""

import base64
import io
import json
from unittest.mock import patch

import numpy as np
import pandas as pd
import streamlit as st

from tests.pages.test_explore_pages import open_page

_TEXT_ELEMENT_TYPES = ("subheader", "markdown", "caption", "info", "success", "warning", "error", "toast")


class PageDriver:
    """One session. Each action reruns the script, checks that it raised nothing, and returns ``self``."""

    def __init__(self, page, **query_params):
        self.app = open_page(page, **query_params)

    def rerun(self):
        assert not self.app.run().exception
        return self

    def navigate_to(self, page):
        self.app.switch_page(f"pages/{page}.py" if page else "app.py")
        return self.rerun()

    def find_widget(self, widget_type, name):
        """Return the widget whose label or key is `name`. A key may end in "--" and a table's ID."""
        for widget in self.app.get(widget_type):
            if name in (_unescape_markdown(widget.label), (widget.key or "").partition("--")[0]):
                return widget
        raise LookupError(f"The page has no {widget_type} with the label or key {name!r}.")

    def set_value(self, widget_type, name, value):
        self.find_widget(widget_type, name).set_value(value)
        return self.rerun()

    def click(self, label):
        return self.set_value("button", label, True)

    def upload(self, name, content):
        data = content.encode() if isinstance(content, str) else content
        self.app.file_uploader[0].set_value([(name, data, "text/csv")])
        return self.rerun()

    @property
    def text(self):
        elements = [element for name in _TEXT_ELEMENT_TYPES for element in self.app.get(name)]
        return _unescape_markdown("\n".join(element.value for element in elements))

    @property
    def query_params(self):
        return {
            key: value if isinstance(value, str) else value[-1]
            for key, value in self.app.query_params.items()
        }

    def read_traces(self, chart):
        """Return the y values of each trace."""
        (element,) = (
            item for item in self.app.get("plotly_chart") if item.proto.id.endswith(f"-figure_{chart}")
        )
        return [_decode_array(trace.get("y", [])) for trace in json.loads(element.proto.spec)["data"]]

    def download_file(self, name):
        """Return the content of the download button whose label or key is `name`, which AppTest omits."""
        with patch("streamlit.download_button", wraps=st.download_button) as download_button:
            self.rerun()
        *_, call = (
            call for call in download_button.mock_calls if name in (call.args[0], call.kwargs.get("key"))
        )
        content = call.args[1]() if callable(call.args[1]) else call.args[1]
        return content.encode() if isinstance(content, str) else content

    def download(self, chart):
        return pd.read_csv(io.BytesIO(self.download_file(f"numbers_{chart}")))


def _unescape_markdown(text):
    return text.replace("\\", "").replace("\u2060", "")


def _decode_array(values):
    if isinstance(values, dict):
        return np.frombuffer(base64.b64decode(values["bdata"]), values["dtype"]).tolist()
    return values
