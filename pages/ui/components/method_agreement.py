"""A summary of the arrows that several methods find on the same series."""

from collections import defaultdict
from collections.abc import Mapping

import streamlit as st

from causal_core.formatting import format_count, join_phrases
from causal_core.graph import Edge, Graph
from pages.ui.markdown import escape_markdown

_MAX_LISTED_EDGES = 5


def render_agreement(graphs: Mapping[str, Graph]) -> None:
    """List the arrows that most of ``graphs``, which are keyed by title, contain."""
    titles_by_edge: dict[Edge, list[str]] = defaultdict(list)
    for title, graph in graphs.items():
        for edge in sorted(graph.edges):
            titles_by_edge[edge].append(title)
    ranked = sorted(titles_by_edge.items(), key=lambda item: -len(item[1]))
    if not ranked:
        st.markdown("No method draws an arrow.")
        return
    lines = []
    for (cause, effect), titles in ranked[:_MAX_LISTED_EDGES]:
        line = f"- **{escape_markdown(f'{cause} → {effect}')}**: {len(titles)} of {len(graphs)} methods"
        if 2 * len(titles) <= len(graphs):
            line += f" ({join_phrases(titles)})"
        elif other_titles := [title for title in graphs if title not in titles]:
            line += f" (all but {join_phrases(other_titles)})"
        lines.append(line)
    st.markdown("\n".join(lines))
    caption = "Agreement is no proof: a trend or a hidden driver misleads most methods alike."
    if unlisted_count := len(ranked[_MAX_LISTED_EDGES:]):
        caption = f"The graphs have {format_count(unlisted_count, 'more arrow')}. {caption}"
    st.caption(caption)
