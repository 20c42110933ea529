"""The output formats of ``whodrives run``, which are the same for every method."""

import json
import math
from collections.abc import Mapping
from itertools import permutations
from textwrap import fill

import pandas as pd

from causal_core.graph import Edge, Graph
from causal_core.methods.registry import MethodSpec

_LINE_WIDTH = 100


def format_graph_text(spec: MethodSpec, graph: Graph) -> str:
    """Format the answer, its reason and the method's assumptions as paragraphs."""
    explanations = [fill(text, _LINE_WIDTH) for text in (graph.reason, spec.assumptions) if text]
    return "\n\n".join([f"{graph.method}: {graph.answer}", *explanations])


def format_graph_json(spec: MethodSpec, graph: Graph, provenance: Mapping[str, object]) -> str:
    """Format the graph as a JSON object, followed by the fields in `provenance`."""
    pairs = [
        {
            "cause": edge[0],
            "effect": edge[1],
            "answer": graph.get_edge_status(edge),
            "lags": [int(lag) for lag in graph.lags.get(edge, ())],
            "p_value": _get_p_value(graph, edge),
        }
        for edge in permutations(graph.names, 2)
    ]
    fields = {
        "key": spec.key,
        "method": graph.method,
        "series": graph.names,
        "decided": bool(graph.decided),
        "answer": graph.answer,
        "reason": graph.reason,
        "assumptions": spec.assumptions,
        "pairs": pairs,
    }
    return json.dumps({**fields, **provenance}, indent=2)


def tabulate_pairs(graph: Graph) -> pd.DataFrame:
    """Return `Graph.answers_frame` with a ``p_value`` column, which is NaN for an untested pair."""
    table = graph.answers_frame()
    p_values = [_get_p_value(graph, edge) for edge in zip(table["cause"], table["effect"], strict=True)]
    return table.assign(p_value=pd.Series(p_values, dtype=float))


def _get_p_value(graph: Graph, edge: Edge) -> float | None:
    p_value = float(graph.p_values.get(edge, math.nan))
    return None if math.isnan(p_value) else p_value
