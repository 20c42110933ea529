"""Widgets whose values persist across pages and are mirrored in the URL's query string.

A widget writes its value to the URL when it is rendered. When a URL is loaded (by a link, a reload, Back or
Forward), the widgets take their values from it. Streamlit's ``bind`` and ``persist_state`` are not used:
the first stores labels, which may be reworded, and both can lose a value on a page change.

The ``render_*`` functions share these parameters: `key` is the widget key and the URL parameter, `private`
keeps the value out of the URL, and `widget_options` are passed to the Streamlit widget.
"""

import base64
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from causal_core.simulation.parser import MAX_TEXT_LENGTH
from causal_core.validation import InputError
from pages.ui import session, streamlit_adapter
from pages.ui.markdown import escape_markdown

type Widget = Callable[..., Any]
type QueryParams = dict[str, list[str]]

_VIEW_KEY = "url_state_view"
_MAX_TEXT_INPUT_LENGTH = 40
_MAX_DECOMPRESSED_BYTES = 4 * MAX_TEXT_LENGTH  # UTF-8 needs at most four bytes per character.


@dataclass
class _PageView:
    """The state of a page, from when it is opened until another page is opened or another URL is loaded.

    Attributes
    ----------
    page : str
        The page's URL path.
    loaded_params : dict
        The query parameters of the last URL that was loaded.
    pending_params : dict
        The loaded parameters that no widget has consumed.
    written_params : dict
        The parameters written in this script run.
    rendered_keys : set of str
        The widgets rendered in this script run.
    synchronized_keys : set of str
        The widgets whose value has been sent to the browser.
    invalid_keys : list of str
        The parameters with invalid values, until they are reported.
    warnings : list of str
        Other messages about the URL, until they are reported.
    source_key, completed_source_key : str
        The source that this script run displays, and the source of the last run that completed.
    """

    page: str
    loaded_params: QueryParams
    pending_params: QueryParams = field(default_factory=dict)
    written_params: QueryParams = field(default_factory=dict)
    rendered_keys: set[str] = field(default_factory=set)
    synchronized_keys: set[str] = field(default_factory=set)
    invalid_keys: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    source_key: str = ""
    completed_source_key: str = ""


def begin_run(page: str, *, is_session_restored: bool) -> None:
    """Start a script run of `page`. `is_session_restored` is true if a reloaded tab just got its state."""
    view: _PageView | None = st.session_state.get(_VIEW_KEY)
    values, suspended_values = get_widget_values(), _get_suspended_values()
    if view is None or is_session_restored or streamlit_adapter.is_history_navigation():
        params = view.loaded_params if view and is_session_restored else _read_query_params()
        view = _PageView(page, params, dict(params))
        # The URL determines this page's values. The stored values are suspended until the next page change.
        for key in values.keys() - _get_private_keys():
            suspended_values[key] = values.pop(key)
    elif view.page != page:
        view = _PageView(page, view.loaded_params)
        values.update(suspended_values | values)
        suspended_values.clear()
    view.written_params = {}
    view.rendered_keys = set()
    st.session_state[_VIEW_KEY] = view


def end_run() -> None:
    """Finish a script run, and remove from the URL every parameter that the run did not write."""
    view = _get_view()
    view.completed_source_key = view.source_key
    # On a view's first run, the previous page may have written to the URL since it was loaded.
    is_first_run = not view.synchronized_keys
    flush_warnings()
    if is_first_run or list(_read_query_params().items()) != list(view.written_params.items()):
        st.query_params.from_dict(view.written_params)


def hide_results_of_other_source(source_key: str) -> None:
    """Hide the previous run's elements if they belong to a source other than `source_key`.

    Streamlit displays them until they are replaced, which would put old results beside a new table's name.
    """
    view = _get_view()
    view.source_key = source_key
    streamlit_adapter.set_stale_elements_hidden(source_key != view.completed_source_key)


def get_widget_values() -> dict[str, Any]:
    """Return the bound widgets' values by key. Modify one in a callback, or before its widget is rendered."""
    return session.get_tab_state().setdefault("widget_values", {})


def reset_widgets(*keys: str) -> None:
    """Reset widgets to their defaults. Call it from a callback, or before they are rendered."""
    for store in (get_widget_values(), get_pending_params(), _get_suspended_values()):
        for key in keys:
            store.pop(key, None)


def get_pending_params() -> QueryParams:
    """Return the parameters of the loaded URL that no widget has consumed."""
    return _get_view().pending_params


def write_param(key: str, *texts: str) -> None:
    """Set URL parameter `key`, or remove it if `texts` is empty.

    The URL is updated immediately, so that a reload during a long computation restores the value.
    """
    if texts:
        _get_view().written_params[key] = list(texts)
        if st.query_params.get_all(key) != list(texts):
            st.query_params[key] = texts
    elif key in st.query_params:
        del st.query_params[key]


def add_warning(message: str) -> None:
    """Queue a Markdown message about the URL, for `flush_warnings`."""
    _get_view().warnings.append(message)


def flush_warnings() -> None:
    """Display the warnings about the URL, and mark the rendered widgets as sent to the browser.

    Call it after the widgets are rendered, and before a long computation or ``st.stop``.
    """
    view = _get_view()
    if view.invalid_keys:
        keys = escape_markdown(", ".join(view.invalid_keys))
        add_warning(f"The link's value for {keys} is not allowed here, so the default is shown.")
    for message in view.warnings:
        st.toast(message, icon=":material/link_off:", duration="infinite")
    view.invalid_keys = []
    view.warnings = []
    view.synchronized_keys = set(view.rendered_keys)


def _serialize_value(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def bind_widget_to_url[Value](
    widget: Widget,
    key: str,
    default: Value,
    parse: Callable[[list[str]], Value],
    *,
    private: bool = False,
    serialize: Callable[[Any], str] = _serialize_value,
) -> Value:
    """Render a widget, keep its value across pages, and write the value to the URL.

    Parameters
    ----------
    widget : callable
        Renders the widget and returns its value, given the keyword arguments ``key`` and ``on_change``.
    key : str
        The widget key and the URL parameter.
    default : object
        The initial value, which the URL omits.
    parse : callable
        Converts the parameter's strings to a value. Raises ValueError or LookupError if they are invalid.
    private : bool, default=False
        Whether to neither read the value from the URL nor write it there.
    serialize : callable, optional
        Converts the value, or each item of a list or tuple, to a string.

    Returns
    -------
    object
        The widget's value.
    """
    view, values = _get_view(), get_widget_values()
    if private:
        _get_private_keys().add(key)
    else:
        _get_private_keys().discard(key)
    if key not in values:
        values[key] = default
        if not private and (texts := view.pending_params.pop(key, None)):
            try:
                values[key] = parse(texts)
            except ValueError, LookupError:
                view.invalid_keys.append(key)
    # Sending the value on every run would reset a slider while it is being dragged.
    if key not in view.synchronized_keys or st.session_state.get(key) != values[key]:
        st.session_state[key] = values[key]
        view.synchronized_keys.discard(key)

    def store_value() -> None:
        get_widget_values()[key] = st.session_state[key]

    value = widget(key=key, on_change=store_value)
    view.rendered_keys.add(key)
    if private or value == default:
        write_param(key)
    elif isinstance(value, tuple | list):
        write_param(key, *map(serialize, value))
    else:
        write_param(key, serialize(value))
    return value


def render_choice[Value](
    widget: Widget,
    label: str,
    options: Iterable[Value],
    *,
    key: str,
    default: Value | None = None,
    private: bool = False,
    **widget_options: Any,
) -> Value:
    """Render a select box, radio, select slider or segmented control, and return the selected option.

    If `options` is a mapping, its values are the labels. `default` is the first option unless given.
    """
    options_by_text = {str(option): option for option in options}
    option_list = list(options_by_text.values())
    if default is None:
        default = option_list[0]
    if isinstance(options, Mapping):
        widget_options["format_func"] = options.__getitem__
    if get_widget_values().get(key, default) not in option_list:
        get_widget_values()[key] = default
    render = partial(widget, label, option_list, **widget_options)
    return bind_widget_to_url(render, key, default, lambda texts: options_by_text[texts[-1]], private=private)


def render_multiselect(
    label: str,
    options: Sequence[str],
    default: list[str],
    *,
    key: str,
    max_selections: int,
    private: bool,
    **widget_options: Any,
) -> list[str]:
    """Render a multiselect, and return the selected options."""

    def parse_selection(texts: list[str]) -> list[str]:
        if unknown := set(texts) - set(options):
            raise ValueError(f"{key} has no options {sorted(unknown)}.")
        return list(dict.fromkeys(texts))[:max_selections]

    if not set(get_widget_values().get(key, ())) <= set(options):
        del get_widget_values()[key]
    render = partial(st.multiselect, label, options, max_selections=max_selections, **widget_options)
    return bind_widget_to_url(render, key, default, parse_selection, private=private)


def render_text_input(label: str, *, key: str, private: bool, **widget_options: Any) -> str:
    """Render an initially empty text input, and return its text without surrounding whitespace."""
    render = partial(st.text_input, label, max_chars=_MAX_TEXT_INPUT_LENGTH, **widget_options)
    text = bind_widget_to_url(
        render, key, "", lambda texts: texts[-1][:_MAX_TEXT_INPUT_LENGTH], private=private
    )
    return text.strip()


def render_toggle(
    label: str, default: bool = False, *, key: str, widget: Widget = st.toggle, **widget_options: Any
) -> bool:
    """Render a toggle, or another Boolean `widget`, and return its value."""
    return bind_widget_to_url(partial(widget, label, default, **widget_options), key, default, _parse_boolean)


def render_number_input(
    label: str,
    low: float,
    high: float,
    default: float | None = None,
    *,
    key: str,
    private: bool = False,
    **widget_options: Any,
) -> float | None:
    """Render an input for a number of the same type as `low`. Without a `default`, it may be empty."""

    def parse_number(texts: list[str]) -> float:
        value = type(low)(texts[-1])
        if not low <= value <= high:
            raise ValueError(f"{key}={value} is outside [{low}, {high}].")
        return value

    render = partial(st.number_input, label, low, high, default, **widget_options)
    return bind_widget_to_url(render, key, default, parse_number, private=private)


def render_lazy_expander(
    label: str, *, key: str, expanded: bool = False, private: bool = False, **widget_options: Any
) -> Any:
    """Render and return an expander for results. Compute its content only if its ``open`` is true."""
    expander: Any = None

    def render_widget(**binding: Any) -> bool:
        nonlocal expander
        expander = st.expander(label, expanded, **binding, **widget_options)
        return bool(expander.open)

    bind_widget_to_url(render_widget, key, expanded, _parse_boolean, private=private)
    return expander


def render_expander(label: str, *, expanded: bool = False, key: str | None = None) -> Any:
    """Render and return an expander for controls or help. It is not in the URL, and triggers no rerun."""
    return st.expander(label, expanded, key=key)


def render_tabs(labels: Mapping[str, str], *, key: str) -> dict[str, Any]:
    """Render tabs, and return their containers by name. The selected container's ``open`` is true.

    `labels` maps each tab's name, which the URL stores, to its label.
    """
    containers: dict[str, Any] = {}
    names_by_label = {label: name for name, label in labels.items()}
    if get_widget_values().get(key) not in names_by_label:
        get_widget_values().pop(key, None)

    def render_widget(**binding: Any) -> str:
        containers.update(zip(labels, st.tabs(list(names_by_label), **binding), strict=True))
        return st.session_state[key]

    first_label = next(iter(names_by_label))
    bind_widget_to_url(
        render_widget, key, first_label, lambda texts: labels[texts[-1]], serialize=names_by_label.__getitem__
    )
    return containers


def compress_text(text: str) -> str:
    """Encode `text` for a URL: UTF-8, zlib, then URL-safe Base64 without padding."""
    return base64.urlsafe_b64encode(zlib.compress(text.encode(), 9)).decode().rstrip("=")


def decompress_text(encoded: str) -> str:
    """Invert `compress_text`. Raise InputError if the text is corrupt, empty or over the size limit."""
    decompressor = zlib.decompressobj()
    try:
        compressed = base64.urlsafe_b64decode(encoded + "==")
        text = decompressor.decompress(compressed, _MAX_DECOMPRESSED_BYTES).decode()
    except ValueError, zlib.error:
        text = ""
    if not decompressor.eof or not text:
        raise InputError(
            f"The URL parameter is not valid zlib and Base64, or exceeds {_MAX_DECOMPRESSED_BYTES:,} bytes. "
            "Check that the whole link was copied."
        )
    return text


def _parse_boolean(texts: list[str]) -> bool:
    return {"true": True, "false": False}[texts[-1].lower()]


def _get_view() -> _PageView:
    return st.session_state[_VIEW_KEY]


def _get_suspended_values() -> dict[str, Any]:
    """Return the widget values that a loaded URL displaced. They apply again after a page change."""
    return session.get_tab_state().setdefault("suspended_widget_values", {})


def _get_private_keys() -> set[str]:
    return session.get_tab_state().setdefault("private_widget_keys", set())


def _read_query_params() -> QueryParams:
    return {key: st.query_params.get_all(key) for key in st.query_params}
