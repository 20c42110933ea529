"""The user's system of equations and the editor's text. Both are tab state, and survive a reload."""

import uuid
from dataclasses import dataclass, replace
from typing import Any

import causal_core as cc
from causal_core.simulation.model import System
from causal_core.simulation.parser import MAX_TEXT_LENGTH
from causal_core.validation import InputError
from pages.ui import session, url_state
from pages.ui.markdown import escape_markdown

SYSTEM_NAME = "own"
EQUATIONS_PARAM = "equations"
_STATE_KEY = "editor_state"
_MAX_HISTORY_LENGTH = 10
# Above the parser's limit, so that the user can shorten a text that is too long to parse.
_MAX_EDITOR_TEXT_LENGTH = 2 * MAX_TEXT_LENGTH
_DEFAULT_TEXT = """\
title A delayed square
param b = 0.8 in [0, 2] "How hard X drives Y"
param a = 0.6 in [0, 0.95] "Memory of X"
param sigma = 0.3 in [0.05, 2] "Noise in Y"

X[t] = a*X[t-1] + normal()
Y[t] = 0.4*Y[t-1] + b*X[t-2]**2 + sigma*normal()
"""


@dataclass(frozen=True)
class EditorState:
    """The state of the equation editor.

    Attributes
    ----------
    system : System
        The active system: the last one that parsed.
    text : str
        The editor's content.
    revision : str
        An identifier that changes whenever the server replaces `text`.
    history : tuple of str
        The user's texts that were replaced, most recent first.
    parse_error : InputError or None
        The reason that `text` could not be applied.
    """

    system: System
    text: str
    revision: str = ""
    history: tuple[str, ...] = ()
    parse_error: InputError | None = None

    @property
    def has_unapplied_changes(self) -> bool:
        """Whether the editor's text differs from the active system's."""
        return self.text.splitlines() != self.system.text.splitlines()

    @property
    def nbytes(self) -> int:
        """An upper bound on the size of the texts, at four bytes per character."""
        return 4 * sum(map(len, [self.text, *self.history]))


def get_editor_state() -> EditorState:
    """Return the tab's editor state.

    Equations in a newly loaded URL become the active system. They replace the editor's text only if it has
    no unapplied changes.
    """
    tab_state = session.get_tab_state()
    url_system = _consume_url_system()
    if _STATE_KEY not in tab_state:
        system = url_system or cc.parse_system(_DEFAULT_TEXT)
        tab_state[_STATE_KEY] = EditorState(system, system.text)
    elif url_system and url_system != tab_state[_STATE_KEY].system:
        if not tab_state[_STATE_KEY].has_unapplied_changes:
            replace_editor_text(url_system.text)
        update_editor_state(system=url_system)
    return tab_state[_STATE_KEY]


def get_system() -> System:
    """Return the last system that was parsed from the editor or the URL, or else the default example."""
    return get_editor_state().system


def update_editor_state(**changes: Any) -> None:
    """Replace fields of the tab's `EditorState`."""
    session.get_tab_state()[_STATE_KEY] = replace(get_editor_state(), **changes)


def store_typed_text(text: str) -> None:
    """Store text that the user typed, without parsing it."""
    if text.count("\n") != get_editor_state().text.count("\n"):
        update_editor_state(parse_error=None)  # The error's line number is out of date.
    update_editor_state(text=text[:_MAX_EDITOR_TEXT_LENGTH])


def replace_editor_text(text: str) -> None:
    """Replace the editor's text. The previous text is added to the history, unless it is an example."""
    state = get_editor_state()
    text = text[:_MAX_EDITOR_TEXT_LENGTH]
    # Restoring an entry appends the current text, so that repeated restores cycle through the history.
    candidates = [*state.history, state.text] if text in state.history else [state.text, *state.history]
    excluded = {"", text, _DEFAULT_TEXT, *(system.text for system in cc.built_in_systems().values())}
    history = tuple(entry for entry in dict.fromkeys(candidates) if entry not in excluded)
    update_editor_state(
        text=text, revision=uuid.uuid4().hex, history=history[:_MAX_HISTORY_LENGTH], parse_error=None
    )


def _consume_url_system() -> System | None:
    """Remove the equations from the pending URL parameters, and parse them. Warn if they are invalid."""
    encoded_texts = url_state.get_pending_params().pop(EQUATIONS_PARAM, None)
    if not encoded_texts:
        return None
    try:
        return cc.parse_system(url_state.decompress_text(encoded_texts[0]))
    except InputError as error:
        url_state.add_warning(
            f"The link's equations cannot be used, so others are shown. {escape_markdown(error)}"
        )
        return None
