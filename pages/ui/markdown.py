"""Escaping of user text for the labels and messages that Streamlit renders as Markdown."""

import re

_ASCII_PUNCTUATION_PATTERN = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit detects links, emoji, icons and arrows after it has processed backslash escapes. A word joiner,
# inserted at the positions that this pattern matches, prevents the detection.
_AUTOFORMAT_PATTERN = re.compile(r"(?<=[:@])(?=\S)|(?<=www)(?=\.)|(?<=[-<>])(?=[-=>])", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def escape_markdown(text: object) -> str:
    """Return ``str(text)`` on a single line, escaped so that Streamlit displays it literally."""
    single_line = " ".join(str(text).splitlines())
    return _ASCII_PUNCTUATION_PATTERN.sub(r"\\\g<0>", _AUTOFORMAT_PATTERN.sub(_WORD_JOINER, single_line))
