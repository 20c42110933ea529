"""Measure, wrap and annotate the names of series in diagrams and on axes."""

import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any

from causal_core.reporting.style import (
    Spec,
    join_lines,
    truncate_names,
)

# Sizes are in pixels unless their name says otherwise.
LINE_HEIGHT = 17
_FONT_SIZE = 13
# Streamlit renders no figure narrower than 150, which bounds the width of a label.
MAX_LABEL_WIDTH = 112
_MAX_LABEL_CHARACTERS = 2 * MAX_LABEL_WIDTH // _FONT_SIZE


def wrap_label(text: str) -> list[str]:
    """Wrap ``text`` into the longest lines that fit ``MAX_LABEL_WIDTH`` pixels."""
    candidates = (wrap_name(text, length) for length in range(_MAX_LABEL_CHARACTERS, 0, -1))
    return next(lines for lines in candidates if max(map(estimate_text_width, lines)) <= MAX_LABEL_WIDTH)


def format_tick_labels(names: Sequence[str]) -> list[str]:
    """Truncate, wrap and escape series names, so that as tick labels they fit a phone."""
    return [join_lines(wrap_label(name)) for name in truncate_names(names)]


def build_text(lines: list[str], position: tuple[float, float], **options: Any) -> Spec:
    """Build an annotation of unescaped ``lines``. Labels of one or two characters get a larger font."""
    font_size = _FONT_SIZE + 2 if max(map(len, lines)) <= 2 else _FONT_SIZE
    return {
        "x": float(position[0]),
        "y": float(position[1]),
        "text": join_lines(lines),
        "font": {"size": font_size},
        "borderpad": 0,
        "showarrow": False,
        **options,
    }


def wrap_name(name: str, max_length: int) -> list[str]:
    """Wrap ``name`` at ``max_length`` characters, breaking after spaces, hyphens and underscores."""
    # textwrap has no option for further break characters, so a temporary tab follows each underscore.
    breakable = " ".join(name.splitlines()).replace("\t", " ").replace("_", "_\t")
    lines = textwrap.wrap(breakable, max_length, expand_tabs=False, replace_whitespace=False)
    return [line.replace("\t", "") for line in lines] or [""]


def estimate_text_width(text: str) -> float:
    """Estimate an upper bound on the rendered width of ``text``, in pixels."""
    return _FONT_SIZE * sum(map(_estimate_character_width, text))


def _estimate_character_width(character: str) -> float:
    """Estimate the width of ``character`` as a fraction of the font size."""
    if unicodedata.east_asian_width(character) in ("W", "F") or character in "MWmw…%@":
        return 1.0
    return 0.68 if character.isupper() else 0.52
