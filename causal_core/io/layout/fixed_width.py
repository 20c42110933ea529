"""Split fixed-width text, where a word's character position determines its column."""

import re
from itertools import pairwise

from causal_core.io.layout.lines import Row
from causal_core.io.layout.schema import Schema


def find_column_spans(texts: list[str], schema: Schema) -> list[tuple[int, int]]:
    """Return each column's (start, end) character range in `texts`, or [] if the columns are not aligned."""
    if not schema.is_space_separated:
        return []
    word_spans = [[word.span() for word in re.finditer(r"\S+", text.expandtabs())] for text in texts]
    columns = zip(*(row for row in word_spans if len(row) == schema.width), strict=True)
    spans = [(min(start for start, _ in column), max(end for _, end in column)) for column in columns]
    return (
        spans if all(left_end <= right_start for (_, left_end), (right_start, _) in pairwise(spans)) else []
    )


def split_by_position(text: str, spans: list[tuple[int, int]]) -> Row:
    """Assign each word of `text` to the span that it overlaps most, or else to the nearest."""
    column_words: list[list[str]] = [[] for _ in spans]
    uncommented = re.sub(r"^\s*[#%/]+", lambda marker: " " * len(marker[0]), text.expandtabs())
    for word in re.finditer(r"\([^()]*\)|\S+", uncommented):
        overlaps = [min(end, word.end()) - max(start, word.start()) for start, end in spans]
        column_words[overlaps.index(max(overlaps))].append(word[0])
    return [" ".join(words) for words in column_words]
