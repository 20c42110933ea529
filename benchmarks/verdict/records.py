"""Score the verdict on real records with a partly known answer, beside Granger, PCMCI+ and VAR-LiNGAM.

python -m benchmarks.verdict.records DIRECTORY [--held-out FILE ...] [--peer pcmci=PYTHON ...]

DIRECTORY holds CSV files and an INDEX.json: a list of {"file", "must", "never"}, the last two being lists of
[cause, effect] that are certain and impossible. Each record is scored, and the records are averaged. Of the
held-out records only the mean is printed.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import causal_core as cc
from benchmarks.verdict.peers import find_peer_edges
from causal_core.graph import Edge
from causal_core.preprocessing.columns import validate_columns

PEER_MAX_LAG, SLOW_PEER_MAX_ROWS = 6, 3000


@dataclass(frozen=True)
class Record:
    """A table, with the links that are certain and those that are impossible."""

    name: str
    frame: pd.DataFrame
    must: frozenset[Edge]
    never: frozenset[Edge]

    def score_edges(self, edges: set[Edge]) -> dict[str, float]:
        """Return the percentages of certain links found and reversed, and of impossible ones claimed."""
        reversed_edges = {edge for edge in self.must - edges if edge[::-1] in edges - self.must}
        return {
            "found": _compute_percentage(edges, self.must),
            "impossible": _compute_percentage(edges, self.never),
            "reversed": _compute_percentage(reversed_edges, self.must),
        }

    def score_verdict(self, verdict: cc.Verdict) -> dict[str, float]:
        """Also return the percentage of certain links that get "no evidence" or "unsuitable"."""
        denied = {
            edge for edge in self.must if verdict.finding(*edge).outcome in ("no evidence", "unsuitable")
        }
        return self.score_edges(verdict.edges) | {"denied": _compute_percentage(denied, self.must)}


def _compute_percentage(edges: set[Edge], reference: frozenset[Edge]) -> float:
    return 100 * len(edges & reference) / len(reference) if reference else np.nan


def read_records(directory: Path) -> list[Record]:
    """Read every record that INDEX.json lists."""
    return [
        Record(
            entry["file"],
            cc.read_table(directory / entry["file"]).frame,
            frozenset(map(tuple, entry["must"])),
            frozenset(map(tuple, entry["never"])),
        )
        for entry in json.loads((directory / "INDEX.json").read_text(encoding="utf-8"))
    ]


def score_record(record: Record, peers: list[str]) -> dict[str, dict[str, float]]:
    """Return each method's scores. A peer is given as NAME=PYTHON."""
    verdict = cc.check(record.frame)
    reverse_edges = [edge[::-1] for edge in record.must if edge[::-1] not in record.must]
    scores = {
        "verdict": record.score_verdict(verdict),
        "verdict, reverse forbidden": record.score_verdict(
            cc.check(record.frame, forbid=reverse_edges, reuse=verdict)
        ),
    }
    columns = validate_columns(record.frame)
    frame = pd.DataFrame(columns.values, columns=list(columns.names))
    for name, _, python in (peer.partition("=") for peer in peers):
        rows = frame if name == "granger" else frame[:SLOW_PEER_MAX_ROWS]
        scores[name] = record.score_edges(find_peer_edges(name, python, [rows], PEER_MAX_LAG)[0])
    return scores


def main() -> None:
    """Print each development record's scores, and the means."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=PYTHON")
    parser.add_argument("--held-out", nargs="+", default=[], metavar="FILE")
    parser.add_argument("--only", choices=["development", "held out"])
    options, rows = parser.parse_args(), []
    for record in read_records(options.directory):
        split = "held out" if record.name in options.held_out else "development"
        if options.only in (None, split):
            scores = score_record(record, options.peer)
            rows += [{"split": split, "method": method} | values for method, values in scores.items()]
            if split == "development":
                print(
                    record.name,
                    *(f"{name} {value:.0f}" for name, value in scores["verdict"].items()),
                    flush=True,
                )
    table = pd.DataFrame(rows)
    table = pd.concat([table, table.assign(split="all")])
    print(table.groupby(["split", "method"], sort=False).mean().round(1).to_string())


if __name__ == "__main__":
    main()
