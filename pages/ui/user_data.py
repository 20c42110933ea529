"""The user's files, read options and preparation. They are tab state, and never enter a shared cache."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import streamlit as st

from causal_core.analysis import Analysis, read_matched_files
from causal_core.cli.launcher import START_FILE_VARIABLE
from causal_core.file_matching import FileMatch
from causal_core.io.column_names import make_names_unique
from causal_core.io.options import AmbiguousInputError, ReadOptions
from causal_core.io.reader import derive_titles, read_sources
from causal_core.io.sources import Source, load_bytes
from causal_core.preprocessing.columns import validate_series_count
from causal_core.preprocessing.dataset import Dataset
from causal_core.preprocessing.examples import EXAMPLES
from causal_core.preprocessing.merge import merge_preparations
from causal_core.preprocessing.prepare import Preparation
from causal_core.validation import InputError
from pages.ui import session, url_state
from pages.ui.loaded_data import InputFile, LoadedData, compute_digest, generate_table_id, join_titles
from pages.ui.markdown import escape_markdown

# Limits on the tables that a tab keeps besides the open one. The latest is kept whatever its size.
MAX_HISTORY_LENGTH = 8
MAX_HISTORY_BYTES = session.MAX_RETAINED_BYTES // 2
_TABLE_PARAM = "table"
_USER_TABLE = "own"  # The value of the table parameter for any table that is not an unmodified example.
# Keys of the tab state.
_LOADED_KEY = "loaded_data"
_HISTORY_KEY = "data_history"
_IS_MISSING_KEY = "is_table_missing"
# Key of the Streamlit session state, so that a reload discards the message.
_MESSAGE_KEY = "load_message"
_TABLE_LOCATION_OPTIONS = frozenset({"member", "sheet", "table"})


@dataclass(frozen=True)
class _History:
    """The data that was open earlier and cannot be loaded again from the application, latest first."""

    entries: tuple[LoadedData, ...] = ()

    @property
    def nbytes(self) -> int:
        return sum(entry.nbytes for entry in self.entries)


@dataclass(frozen=True)
class _LoadMessage:
    """The outcome of the last load or change: why it was rejected, or what else it did.

    `retry_actions` maps a button label to a callback for each resolution of an ambiguous input.
    """

    text: str
    about_file: bool
    retry_actions: Mapping[str, Callable[[], None]] = field(default_factory=dict)
    level: Literal["error", "warning", "success"] = "error"


def get_loaded_data() -> LoadedData:
    """Return the tab's data. Initially that is the command line's files, or else the first example."""
    tab_state = session.get_tab_state()
    if _LOADED_KEY not in tab_state:
        was_missing = is_table_missing()
        load_example(next(iter(EXAMPLES)))
        if path_list := os.environ.get(START_FILE_VARIABLE):
            paths = [Path(path) for path in path_list.split(os.pathsep)]
            with capture_input_errors(paths[0].name):
                load_files([InputFile(path.name, load_bytes(path)) for path in paths], is_default=True)
        tab_state[_IS_MISSING_KEY] = was_missing
    return tab_state[_LOADED_KEY]


def get_validated_data() -> LoadedData:
    """Return the tab's data, or raise InputError if the methods cannot analyse it."""
    validate_table_present()
    loaded = get_loaded_data()
    if loaded.data.prepared is None:
        raise InputError(f"{loaded.data.table.choice} You can do so on the Data page.")
    validate_series_count(loaded.frame)
    return loaded


def list_previous_data() -> tuple[LoadedData, ...]:
    """Return the user's tables and modified examples that were open earlier, latest first."""
    return session.get_tab_state().get(_HISTORY_KEY, _History()).entries


def bind_to_current_table[**Params](callback: Callable[Params, None]) -> Callable[Params, None]:
    """Wrap a widget's callback so that it has no effect once another table is open.

    The browser displays the previous table's widgets until the new table has been rendered.
    """
    table_id = get_loaded_data().table_id

    def call_if_current(*args: Params.args, **kwargs: Params.kwargs) -> None:
        if get_loaded_data().table_id == table_id:
            callback(*args, **kwargs)

    return call_if_current


def is_table_missing() -> bool:
    """Return whether the URL refers to a user's table that this tab does not have."""
    return session.get_tab_state().get(_IS_MISSING_KEY, False)


def validate_table_present() -> None:
    """Raise InputError if the URL refers to a user's table that this tab does not have."""
    if is_table_missing():
        raise InputError(
            "This view is of a table that is not here. A table stays in the server's memory, for the tab "
            "that opened it alone, and is lost when the server restarts or the tab has been closed for "
            "long. Upload it again."
        )


def synchronize_with_url() -> None:
    """Load the example that the URL names, and write the current table to the URL.

    For a user's table, the URL records only that there is one.
    """
    requested = url_state.get_pending_params().get(_TABLE_PARAM, [""])[-1]
    loaded = get_loaded_data()
    if requested == _USER_TABLE and loaded.is_default:
        # The table may be restored after the handshake. An example must not be displayed in its place.
        session.wait_for_handshake(st, "Looking for your table…")
        if previous := list_previous_data():
            restore_previous_data(previous[0].key)
        else:
            session.get_tab_state()[_IS_MISSING_KEY] = True
    elif requested in EXAMPLES and (not loaded.is_default or loaded.title != requested or is_table_missing()):
        load_example(requested)
    url_state.get_pending_params().pop(_TABLE_PARAM, None)

    loaded = get_loaded_data()
    if is_table_missing() or not loaded.is_default:
        url_state.write_param(_TABLE_PARAM, _USER_TABLE)
    elif loaded.file.example:
        url_state.write_param(_TABLE_PARAM, loaded.title)
    else:
        url_state.write_param(_TABLE_PARAM)


def load_source(title: str, source: Source) -> None:
    """Load an upload, a path or pasted text. If it cannot be read, the current data is kept."""
    with capture_input_errors(title):
        load_files([InputFile(title, load_bytes(source))])


def load_example(title: str | None) -> None:
    """Load the example with this title. None, from a cleared select box, has no effect."""
    if title is not None:
        example = EXAMPLES[title]
        file = InputFile(title, example.content(), example, is_own=False)
        load_files([file], Analysis(files={title: ReadOptions(pool=example.pooled)}), is_default=True)


def load_bundled_file(file: InputFile, options: ReadOptions) -> None:
    """Load a table that is bundled with the application. The user's data can be restored afterwards."""
    load_files([replace(file, is_own=False)], Analysis(files={file.title: options}))


def load_files(
    files: Sequence[InputFile], analysis: Analysis | None = None, *, is_default: bool = False
) -> None:
    """Load `files` as `load_matched_files` does, with the read options and the preparation of `analysis`."""
    analysis = analysis or Analysis()
    matches = analysis.match_files(derive_titles(files), [file.content for file in files])
    load_matched_files(files, matches, analysis.preparation, is_default=is_default)


def load_matched_files(
    files: Sequence[InputFile],
    matches: Sequence[FileMatch],
    preparation: Preparation,
    *,
    is_default: bool = False,
    on_success: Callable[[], None] | None = None,
) -> None:
    """Read, join and prepare files, and make them the tab's data.

    If they are rejected, the current data is kept, and a message is stored.

    Parameters
    ----------
    files : sequence of InputFile
    matches : sequence of FileMatch
        The title and the read options of each file.
    preparation : Preparation
    is_default : bool, default=False
        See `LoadedData`.
    on_success : callable, optional
        Called once the files are loaded, which may be after the user has resolved an ambiguous input.
    """
    ordered_files = tuple(files[match.index] for match in matches)
    read_options = {match.title: match.options for match in matches}

    def retry(file_index: int, changes: Mapping[str, Any]) -> None:
        updated = _apply_option_changes(read_options, file_index, changes)
        updated_matches = [replace(match, options=updated[match.title]) for match in matches]
        load_matched_files(files, updated_matches, preparation, on_success=on_success)

    with capture_input_errors(join_titles(files), retry):
        dataset = Dataset.from_table(
            read_matched_files(matches, [file.content for file in files]), preparation
        )
        _open_data(
            LoadedData(ordered_files, read_options, dataset, compute_digest(ordered_files), is_default)
        )
        if on_success:
            on_success()


def restore_previous_data(key: str) -> None:
    """Open the earlier data that has this `key`, and keep the current data in its place."""
    st.session_state[_MESSAGE_KEY] = None
    if previous := _find_previous_data(key):
        _open_data(previous)


def can_join(first: LoadedData, second: LoadedData) -> bool:
    """Return whether both are the user's own, and have no file in common."""
    is_disjoint = set(first.digest.split(", ")).isdisjoint(second.digest.split(", "))
    return first.file.is_own and second.file.is_own and is_disjoint


def join_previous_data(key: str) -> None:
    """Join the earlier data that has this `key` with the current data. Each keeps its options and steps."""
    if (previous := _find_previous_data(key)) is None:
        return
    operands = [previous, get_loaded_data()]
    files = [file for operand in operands for file in operand.files]
    options = [options for operand in operands for options in operand.read_options.values()]
    # The titles within an existing join are part of its series names.
    titles = make_names_unique(
        title
        for operand in operands
        for title in (operand.read_options if len(operand.files) > 1 else derive_titles(operand.files))
    )
    matches = [FileMatch(index, title, title, options[index]) for index, title in enumerate(titles)]

    def restore_preparations() -> None:
        joined = replace(get_loaded_data(), key_before_join=operands[1].key)
        merged = merge_preparations([operand.data for operand in operands], joined.data.table)
        _store_modified_data(joined, *merged)

    load_matched_files(files, matches, Preparation(), on_success=restore_preparations)


def update_read_options(file_index: int | None = None, **changes: Any) -> None:
    """Read the files again, with `changes` to the options of one file, or of all if `file_index` is None.

    The preparation steps that still apply are kept.
    """
    loaded = get_loaded_data()

    def retry_update(ambiguous_index: int, resolution: Mapping[str, Any]) -> None:
        index = ambiguous_index if file_index is None else file_index
        update_read_options(index, **{**changes, **resolution})

    with capture_input_errors(None, retry_update):
        read_options = _apply_option_changes(loaded.read_options, file_index, changes)
        table = read_sources([file.content for file in loaded.files], list(read_options.items()))
        table_id = loaded.table_id if _TABLE_LOCATION_OPTIONS.isdisjoint(changes) else generate_table_id()
        updated = replace(loaded, read_options=read_options, table_id=table_id)
        _store_modified_data(updated, *loaded.data.replace_table(table))


def update_preparation(**changes: Any) -> None:
    """Prepare the table again, with `changes` to the fields of its `Preparation`."""
    with capture_input_errors(None):
        loaded = get_loaded_data()
        _store_modified_data(loaded, *loaded.data.replace_preparation(**changes))


@contextmanager
def capture_input_errors(
    file_title: str | None, retry: Callable[[int, Mapping[str, Any]], None] | None = None
) -> Iterator[None]:
    """Catch an `InputError`, and store it for `render_load_message`.

    Parameters
    ----------
    file_title : str or None
        The file that is being loaded, or None for a change of options.
    retry : callable, optional
        Called with a file index and option changes, when the user resolves an `AmbiguousInputError`.
    """
    st.session_state[_MESSAGE_KEY] = None
    try:
        yield
    except InputError as error:
        retry_actions = {}
        if isinstance(error, AmbiguousInputError) and retry:
            retry_actions = {
                label: partial(retry, error.part, changes) for label, changes in error.answers.items()
            }
        summary = f"{file_title} was not opened." if file_title else "That change was not made."
        st.session_state[_MESSAGE_KEY] = _LoadMessage(f"{summary} {error}", bool(file_title), retry_actions)


def store_confirmation(text: str) -> None:
    """Store a message about a successful load for `render_load_message`, before any warning about it."""
    if warning := st.session_state.get(_MESSAGE_KEY):
        st.session_state[_MESSAGE_KEY] = replace(warning, text=f"{text} {warning.text}")
    else:
        st.session_state[_MESSAGE_KEY] = _LoadMessage(text, about_file=True, level="success")


def render_load_message(*, about_file: bool) -> None:
    """Render the stored message about a file or, if `about_file` is false, about a change of options."""
    message: _LoadMessage | None = st.session_state.get(_MESSAGE_KEY)
    if message is None or message.about_file != about_file:
        return
    getattr(st, message.level)(escape_markdown(message.text))
    for index, (label, action) in enumerate(message.retry_actions.items()):
        st.button(escape_markdown(label), key=f"retry_load_{index}", on_click=action)


def _apply_option_changes(
    read_options: Mapping[str, ReadOptions], file_index: int | None, changes: Mapping[str, Any]
) -> dict[str, ReadOptions]:
    """Return `read_options` with `changes` applied to one file, or to all if `file_index` is None."""
    selects_other_table = not _TABLE_LOCATION_OPTIONS.isdisjoint(changes)
    updated = {}
    for index, (title, options) in enumerate(read_options.items()):
        if file_index in (None, index):
            if selects_other_table:
                # Options that refer to columns do not apply to another table. Keep only its location.
                sheet = options.sheet if "table" in changes else None
                options = ReadOptions(member=options.member, sheet=sheet)
            options = replace(options, **changes)
        updated[title] = options
    return updated


def _store_modified_data(loaded: LoadedData, dataset: Dataset, warnings: list[str]) -> None:
    """Store `loaded` with a new dataset, and `warnings` about the preparation steps that were reverted."""
    _store_data(replace(loaded, data=dataset, is_default=False))
    if warnings:
        st.session_state[_MESSAGE_KEY] = _LoadMessage(" ".join(warnings), about_file=False, level="warning")


def _find_previous_data(key: str) -> LoadedData | None:
    return next((entry for entry in list_previous_data() if entry.key == key), None)


def _open_data(loaded: LoadedData) -> None:
    """Make `loaded` the tab's data, and move the current data to the history.

    Past the history's limits, examples are discarded first, and then the user's oldest tables.
    """
    current = session.get_tab_state().get(_LOADED_KEY)
    entries = [current] if current and not current.is_default else []
    entries = [entry for entry in (*entries, *list_previous_data()) if entry.key != loaded.key]
    entries = list({entry.key: entry for entry in entries}.values())
    discarded_titles = []
    while len(entries) > 1 and (
        len(entries) > MAX_HISTORY_LENGTH or sum(entry.nbytes for entry in entries) > MAX_HISTORY_BYTES
    ):
        index = min(range(len(entries)), key=lambda index: (entries[index].file.is_own, -index))
        discarded_titles.append(entries.pop(index).title)
    session.get_tab_state()[_HISTORY_KEY] = _History(tuple(entries))
    _store_data(loaded)
    if discarded_titles:
        text = f"To save memory, this tab no longer keeps {', '.join(discarded_titles)}."
        st.session_state[_MESSAGE_KEY] = _LoadMessage(text, about_file=True, level="warning")


def _store_data(loaded: LoadedData) -> None:
    session.get_tab_state().update({_LOADED_KEY: loaded, _IS_MISSING_KEY: False})
