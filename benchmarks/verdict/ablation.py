"""Score the verdict with each of its mechanisms disabled in turn.

python -m benchmarks.verdict.ablation DIRECTORY [--runs 3] [--exclude FILE ...] [--only FIELD ...]

DIRECTORY holds real records, as for benchmarks.verdict.records.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

import causal_core as cc
from benchmarks.verdict.accuracy import compute_totals, draw_cases, score_cases
from benchmarks.verdict.kinds import Edges
from benchmarks.verdict.records import read_records
from causal_core.verdict.rule import decide_pair

# For each field of VerdictConfig, the value that disables its mechanism. The rule's need no new tests.
RULE_FIELDS = {
    "min_retained_fraction": 0,
    "feedback_ratio": 1e9,
    "lead_ratio": 1,
    "min_contested_size": 0,
    "min_sharp_statistic": 1e9,
    "common_driver_ratio": 1,
    "variance_trace_ratio": 1,
}
MODEL_FIELDS = {
    "horizon_ratio": 10**6,
    "log_gain": 1e9,
    "dither": 0,
    "max_trend_degree": 24,
    "max_trend_autocorrelation": 1,
    "max_level_shifts": 6,
    "term_penalty": 1e9,
    "huber_limit": 1e9,
    "max_parents": 0,
    "max_tie_fraction": 0,
}


def find_edges(fields: list[str], frame: pd.DataFrame) -> dict[str, Edges]:
    """Return the table's edges by default, and with each of ``fields`` disabled."""
    verdict = cc.check(frame)
    edges = {"nothing": verdict.edges}
    for name in fields:
        config = replace(cc.VerdictConfig(), **{name: (RULE_FIELDS | MODEL_FIELDS)[name]})
        if name in MODEL_FIELDS:
            edges[name] = cc.check(frame, config=config).edges
        else:
            edges[name] = {
                finding.get_edge(direction)
                for finding in verdict.findings
                for direction in decide_pair(finding.evidence, config).directions
            }
    return edges


def main() -> None:
    """Print a row of scores for each field."""
    parser, fields = argparse.ArgumentParser(description=__doc__), list(RULE_FIELDS | MODEL_FIELDS)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="for each simulated kind")
    parser.add_argument("--exclude", nargs="+", default=[], metavar="FILE")
    parser.add_argument("--only", nargs="+", default=fields, choices=fields, metavar="FIELD")
    options = parser.parse_args()
    records = [record for record in read_records(options.directory) if record.name not in options.exclude]
    files = "kinds.toml", "record_kinds.toml"
    cases = [case for file in files for case in draw_cases(file, 600, options.runs, 40_000)]
    with ProcessPoolExecutor() as pool:
        real = list(pool.map(partial(find_edges, options.only), [record.frame for record in records]))
        simulated = list(pool.map(partial(find_edges, options.only), [frame for _, frame, _ in cases]))
    table = {}
    for name in real[0]:
        scores = pd.DataFrame(
            record.score_edges(edges[name]) for record, edges in zip(records, real, strict=True)
        )
        table[name] = scores.mean().to_dict() | compute_totals(
            score_cases(cases, [edges[name] for edges in simulated])
        )
    print(pd.DataFrame(table).T.rename_axis("disabled").round(1).to_string())


if __name__ == "__main__":
    main()
