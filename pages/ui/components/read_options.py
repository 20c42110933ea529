"""The reader's assumptions about the files, each with the control that overrides it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from causal_core.io.options import CHOICES, Note, ReadOptions
from causal_core.io.result import Table
from causal_core.io.time.zones import COMMON_TIMEZONES
from causal_core.validation import InputError
from pages.ui import url_state
from pages.ui.components.controlled_widget import bind_widget_to_value
from pages.ui.loaded_data import LoadedData
from pages.ui.markdown import escape_markdown
from pages.ui.user_data import capture_input_errors, update_read_options

_AUTODETECT_LABEL = "Found from the file"
_GROUP_OPTIONS = ("groups", "only", "pivot", "absent", "pool")
# With several files, these options apply to the joined table. "events" also applies to each file.
_JOIN_OPTIONS = ("align", "stack", "holidays", "events", "spacing")
_ENCODINGS = (
    *("utf-8", "utf-16"),
    *("cp1252", "cp1250", "cp1251", "koi8-r", "cp1253", "cp1254", "mac-roman", "cp850"),
    *("cp932", "euc-jp", "gb18030", "big5", "cp949"),
)
_MAX_GROUP_LABELS = 2000
_MAX_QUOTED_CHARACTERS = 40
_VALUE_LABELS = {
    "time": "Follow the times, and break at gaps",
    "rows": "Take each row as one step",
    "skip": "Skip them",
    "break": "Break the series there",
    "keep": "Keep them",
    "convert": "Convert scales and units, and drop flags",
    "drop": "Use the digits alone",
    "nearest": "Move them onto one grid",
    "exact": "Leave them as they are",
}


@dataclass(frozen=True)
class OptionScope:
    """The file, or the join of all files, that a set of controls applies to.

    Attributes
    ----------
    file_index : int or None
        The file's index, or None for all files.
    options : ReadOptions
        The current options.
    table : Table
        The table that was read with those options.
    """

    file_index: int | None
    options: ReadOptions
    table: Table

    def bind_option(
        self, option: str, value: Any, parse: Callable[[Any], Any] = lambda value: value
    ) -> dict[str, Any]:
        """Return widget arguments that display `value`, and set `option` to the parsed input on a change."""
        return self.bind_changes(option, value, lambda new_value: {option: parse(new_value)})

    def bind_changes(
        self, name: str, value: Any, build_changes: Callable[[Any], dict[str, Any]]
    ) -> dict[str, Any]:
        """Return widget arguments that display `value`, and apply ``build_changes(input)`` on a change."""

        def apply_changes(new_value: Any) -> None:
            with capture_input_errors(None):
                update_read_options(self.file_index, **build_changes(new_value))

        return bind_widget_to_value(self.qualify_key(f"reading_{name}"), value, apply_changes)

    def qualify_key(self, key: str) -> str:
        """Return a widget key that is unique to this scope."""
        return key if self.file_index is None else f"{key}_{self.file_index}"


def render_assumptions(loaded: LoadedData) -> None:
    """List the reader's notes, warnings first. Options without a note go in an expander below them."""
    overall_scope, file_scopes = _build_scopes(loaded)
    if not file_scopes:
        _render_notes(overall_scope, loaded.data.assumptions, CONTROLS)
        return
    if not overall_scope.table.choice:
        join_notes = [note for note in loaded.data.assumptions if note.part is None]
        _render_notes(overall_scope, join_notes, _JOIN_OPTIONS)
    file_options = [option for option in CONTROLS if option not in _JOIN_OPTIONS or option == "events"]
    for scope in file_scopes:
        st.markdown(f"**{escape_markdown(scope.table.title)}**")
        file_notes = [note for note in scope.table.assumed if note.option not in ("spacing", "holidays")]
        # The join repeats each file's notes under its title, and adds one if it assumes or converts a zone.
        join_notes = [
            note
            for note in overall_scope.table.assumed
            if note.part == scope.file_index and not note.text.startswith(f"{scope.table.title}: ")
        ]
        file_notes = [*join_notes, *file_notes]
        _render_notes(scope, file_notes, file_options)


def render_required_choice(loaded: LoadedData) -> None:
    """Ask how to read panel data or duplicate timestamps, which the reader cannot decide."""
    overall_scope, file_scopes = _build_scopes(loaded)
    scope = next(scope for scope in file_scopes or [overall_scope] if scope.table.choice)
    with st.container(border=True, key="choice"):
        st.markdown(f"**One choice is needed.** {escape_markdown(loaded.data.table.choice)}")
        _render_group_controls(scope)
        if _has_unresolved_duplicates(scope.table):
            CONTROLS["duplicates"](scope)
            st.button(
                "Take each row as one step",
                on_click=update_read_options,
                args=(scope.file_index,),
                kwargs={"spacing": "rows"},
            )


def _build_scopes(loaded: LoadedData) -> tuple[OptionScope, list[OptionScope]]:
    """Return the scope of the whole table, and one scope per file if several files are joined."""
    options, table = list(loaded.read_options.values()), loaded.data.table
    file_scopes = [
        OptionScope(index, file_options, file_table)
        for index, (file_options, file_table) in enumerate(zip(options, table.parts, strict=False))
    ]
    return OptionScope(None, options[0], table), file_scopes


def _render_notes(scope: OptionScope, notes: Iterable[Note], options: Iterable[str]) -> None:
    """Render `notes` grouped by option, then the controls of the remaining `options`."""
    # render_required_choice has already rendered these controls.
    rendered_options = set()
    if scope.table.choice:
        rendered_options.add("groups")
        if _has_unresolved_duplicates(scope.table):
            rendered_options.add("duplicates")

    texts_by_option: dict[str, list[str]] = {}
    for note in sorted(notes, key=lambda note: not note.warning):
        option = "groups" if note.option in _GROUP_OPTIONS else note.option
        if note.text != scope.table.choice and option in CONTROLS and option not in rendered_options:
            icon = ":orange[:material/warning:] " if note.warning else ""
            texts_by_option.setdefault(option, []).append(icon + escape_markdown(note.text))
    for option, texts in texts_by_option.items():
        row_key = scope.qualify_key(f"assumed_{option}")
        with st.container(horizontal=True, wrap=False, vertical_alignment="center", key=row_key):
            st.markdown(" ".join(texts), width="stretch")
            with st.popover("Change", type="tertiary", key=scope.qualify_key(f"change_{option}")):
                CONTROLS[option](scope)
    with url_state.render_expander("Other reading options", key=scope.qualify_key("other_options")):
        for option in options:
            if option not in rendered_options and option not in texts_by_option:
                CONTROLS[option](scope)


def _has_unresolved_duplicates(table: Table) -> bool:
    return any(note.option == "duplicates" and note.text == table.choice for note in table.assumed)


def _render_select(option: str, label: str, scope: OptionScope, values: Iterable[str | None] = ()) -> None:
    """Render a select box over `values`, by default the option's allowed values. None means autodetect."""
    current = getattr(scope.options, option)
    st.selectbox(
        label,
        list(dict.fromkeys([*(values or CHOICES[option]), current])),
        format_func=lambda value: _AUTODETECT_LABEL if value is None else _VALUE_LABELS.get(value, value),
        placeholder=_AUTODETECT_LABEL,
        **scope.bind_option(option, current),
    )


def _render_integer_input(option: str, label: str, scope: OptionScope) -> None:
    binding = scope.bind_option(option, getattr(scope.options, option))
    st.number_input(label, 0, value=None, placeholder=_AUTODETECT_LABEL, **binding)


def _render_toggle(option: str, label: str, scope: OptionScope) -> None:
    st.toggle(label, **scope.bind_option(option, getattr(scope.options, option)))


def _render_member_control(scope: OptionScope) -> None:
    if len(scope.table.members) > 1:
        _render_select("member", "File in the archive", scope, (None, *scope.table.members))


def _render_sheet_control(scope: OptionScope) -> None:
    if len(scope.table.sheets) > 1:
        st.multiselect(
            "Sheets, joined on time if several",
            scope.table.sheets,
            placeholder=_AUTODETECT_LABEL,
            **scope.bind_option("sheet", list(scope.options.sheet or ()), lambda names: names or None),
        )


def _render_table_control(scope: OptionScope) -> None:
    titles_by_number = dict(enumerate(scope.table.tables, start=1))
    if len(titles_by_number) > 1:
        st.selectbox(
            "Table",
            titles_by_number,
            index=None,
            format_func=titles_by_number.__getitem__,
            placeholder=_AUTODETECT_LABEL,
            **scope.bind_option("table", scope.options.table),
        )


def _render_time_control(scope: OptionScope) -> None:
    st.multiselect(
        "Columns that hold the time",
        scope.table.columns,
        placeholder="None: take the rows in order",
        **scope.bind_option("time", list(scope.table.time_columns)),
    )


def _render_timezone_control(scope: OptionScope) -> None:
    current = scope.options.timezone
    st.selectbox(
        "Time zone",
        list(dict.fromkeys(filter(None, [current, "UTC", *COMMON_TIMEZONES]))),
        index=None,
        accept_new_options=True,
        placeholder="Choose, or type Asia/Tokyo or UTC+9",
        help="Times without an offset are in this zone. Times with one are converted to it.",
        **scope.bind_option("timezone", current),
    )


def _render_missing_codes_control(scope: OptionScope) -> None:
    st.text_input(
        "Numbers that mean a missing value",
        placeholder=_AUTODETECT_LABEL,
        help="Separate them with spaces. Write 'none' if every number is a real reading.",
        **scope.bind_option("missing", _format_missing_codes(scope.options.missing), _parse_missing_codes),
    )


def _format_missing_codes(codes: Iterable[float] | None) -> str:
    if codes is None:
        return ""
    return " ".join(f"{code:.12g}" for code in codes) or "none"


def _parse_missing_codes(text: str) -> list[str] | None:
    """Split `text` into codes. Blank text gives None (autodetect), and "none" gives an empty list."""
    tokens = text.lower().replace("−", "-").replace(", ", " ").split()
    return [token for token in tokens if token != "none"] if tokens else None


def _render_word_values_control(scope: OptionScope) -> None:
    text = "; ".join(
        f"{word} = missing" if value is None else f"{word} = {value:.12g}"
        for word, value in scope.options.words.items()
    )
    st.text_input(
        "What words among the numbers mean",
        placeholder="- = 0; dry = missing; <0.05 = 0.025",
        **scope.bind_option("words", text, _parse_word_values),
    )


def _parse_word_values(text: str) -> dict[str, float | None]:
    """Parse ``word = value`` entries separated by semicolons. The value "missing" gives None."""
    values = {}
    for entry in filter(str.strip, text.split(";")):
        word, _, value = map(str.strip, entry.rpartition("="))
        try:
            values[word] = None if value.lower() == "missing" else float(value)
        except ValueError:
            raise InputError(
                f"The entry '{entry.strip()[:_MAX_QUOTED_CHARACTERS]}' has no numeric value. "
                "Write 'dry = 0' or 'dry = missing'."
            ) from None
    return values


def _render_keep_control(scope: OptionScope) -> None:
    excluded_names = [name for name, reason in scope.table.left_out.items() if reason != "empty"]
    if names := [*scope.options.keep, *excluded_names]:
        st.multiselect(
            "Use as series after all",
            names,
            help="Categories become series of 0 and 1. As they are, they can choose the verdict's rows.",
            **scope.bind_option("keep", list(scope.options.keep)),
        )
    elif scope.table.left_out:
        st.caption("Empty columns cannot be series.")


def _render_group_controls(scope: OptionScope) -> None:
    """Render the controls for panel data: pooling, pivoting, filtering and the grouping columns."""
    options, groups = scope.options, scope.table.groups
    if groups:
        st.toggle(
            "Pool the groups as replicates",
            help="Many short series of one system then give one answer. No lag reaches from one to the next.",
            **scope.bind_option("pool", options.pool),
        )
        # Pivoting on a column gives a series for each of its labels, so it removes that column's filter.
        binding = scope.bind_changes(
            "pivot",
            options.pivot,
            lambda column: {
                "pivot": column,
                "only": _replace_filter(options, column, None),
                "absent": options.absent if column else "missing",
            },
        )
        st.selectbox("Make a series of each", groups, index=None, placeholder="No column", **binding)
    if options.pivot:
        _render_select("absent", "Where one has no row, its value is", scope)
    for index, (column, labels) in enumerate(groups.items()):
        if column != options.pivot or column in options.only:
            _render_group_filter(scope, column, labels, f"only_{index}")
    candidates = [name for name in (*groups, *scope.table.columns) if name not in scope.table.time_columns]
    st.multiselect(
        "Columns that tell the groups apart",
        list(dict.fromkeys(candidates)),
        placeholder="None: the table is one record",
        **scope.bind_changes(
            "groups",
            list(groups),
            lambda names: {
                "groups": names,
                "only": {},
                "pivot": None,
                "absent": "missing",
                "pool": options.pool and bool(names),
            },
        ),
    )


def _render_group_filter(scope: OptionScope, column: str, labels: tuple[str, ...], key: str) -> None:
    current_label = scope.options.only.get(column)
    listed_labels = list(labels[:_MAX_GROUP_LABELS])
    if current_label and current_label not in listed_labels:
        listed_labels.append(current_label)
    st.selectbox(
        f"Keep only one {escape_markdown(column)}",
        listed_labels,
        index=None,
        placeholder="All",
        **scope.bind_changes(
            key, current_label, lambda label: {"only": _replace_filter(scope.options, column, label)}
        ),
    )


def _replace_filter(options: ReadOptions, column: str, label: str | None) -> dict[str, str]:
    """Return ``options.only`` with `column` restricted to `label`, or unrestricted if `label` is None."""
    filters = {**options.only, column: label}
    return {name: value for name, value in filters.items() if value is not None}


# The function that renders the control for each field of ReadOptions, in display order.
CONTROLS: dict[str, Callable[[OptionScope], None]] = {
    "member": _render_member_control,
    "sheet": _render_sheet_control,
    "table": _render_table_control,
    "encoding": partial(_render_select, "encoding", "Encoding", values=(None, *_ENCODINGS)),
    "separator": partial(_render_select, "separator", "Separator"),
    "header_line": partial(
        _render_integer_input, "header_line", "Line of the column names (0 if there is none)"
    ),
    "footer_lines": partial(_render_integer_input, "footer_lines", "Lines to skip at the end"),
    "blank_lines": partial(_render_select, "blank_lines", "Blank lines and comments among the rows"),
    "unfold": partial(_render_toggle, "unfold", "Read years or months across the header as time"),
    "decimal": partial(_render_select, "decimal", "Decimal mark"),
    "suffixes": partial(_render_select, "suffixes", "Numbers such as 2.4K, 961 MiB and 7.1 b"),
    "words": _render_word_values_control,
    "missing": _render_missing_codes_control,
    "time": _render_time_control,
    "date_order": partial(_render_select, "date_order", "Order within a date"),
    "timezone": _render_timezone_control,
    "spacing": partial(_render_select, "spacing", "Steps"),
    "duplicates": partial(_render_select, "duplicates", "Merge rows that share a time by their"),
    "events": partial(_render_select, "events", "Empty rows, and rows of another kind, between two steps"),
    "holidays": partial(_render_select, "holidays", "Working days without a value"),
    "align": partial(_render_select, "align", "Times of sensors or files that differ a little"),
    "stack": partial(_render_toggle, "stack", "Let files with the same columns continue one another"),
    "keep": _render_keep_control,
    "groups": _render_group_controls,
}
