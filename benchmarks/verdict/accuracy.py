"""Score the verdict on systems with a known answer, beside Granger, PCMCI+ and VAR-LiNGAM.

python -m benchmarks.verdict.accuracy --peer granger=python --peer pcmci=PYTHON --peer lingam=PYTHON
"""

import argparse
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

import causal_core as cc
from benchmarks.verdict.kinds import Edges, Kind, load_kinds
from benchmarks.verdict.peers import find_peer_edges

Case = tuple[Kind, pd.DataFrame, Edges]
PEER_MAX_LAG = 6


def draw_cases(file: str, length: int, run_count: int, first_seed: int) -> list[Case]:
    """Draw ``run_count`` tables of each kind in ``file``. A ``length`` of 0 is drawn at random."""
    rng = np.random.default_rng(first_seed)
    return [
        (kind, *kind.draw_case(length or round(100 * 50 ** rng.random()), first_seed + run))
        for kind in load_kinds(file)
        for run in range(run_count)
    ]


def score_cases(cases: Sequence[Case], claims: Sequence[Edges]) -> pd.DataFrame:
    """Return a row for each case, which compares the claimed edges with the true ones."""
    return pd.DataFrame(
        {"group": kind.group, "kind": kind.name, "exact": edges == truth, "wrong arrow": bool(edges - truth)}
        | {"claimed": len(edges), "true": len(truth), "found": len(edges & truth)}
        for (kind, _, truth), edges in zip(cases, claims, strict=True)
    )


def compute_totals(scores: pd.DataFrame) -> dict[str, float]:
    """Return the percentages over all cases."""
    unlinked, linked, networks = (
        scores[scores.group == group] for group in ("unlinked", "linked", "networks")
    )
    return {
        "arrow if unlinked": 100 * unlinked["wrong arrow"].mean(),
        "exactly right": 100 * linked.exact.mean(),
        "backward": 100 * linked["wrong arrow"].mean(),
        "claimed edges true": 100 * networks.found.sum() / (networks.claimed.sum() or np.nan),
        "true edges found": 100 * networks.found.sum() / (networks.true.sum() or np.nan),
    }


def _find_edges(frame: pd.DataFrame) -> Edges:
    return cc.check(frame).edges


def main() -> None:
    """Print each method's totals, and the kinds on which the verdict does worst."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", default="kinds.toml", help="or record_kinds.toml")
    parser.add_argument("--length", type=int, default=600, help="0 draws it from 100 to 5000, on a log scale")
    parser.add_argument("--runs", type=int, default=20, help="for each kind")
    parser.add_argument("--first-seed", type=int, default=30_000)
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=PYTHON")
    options = parser.parse_args()
    cases = draw_cases(options.kinds, options.length, options.runs, options.first_seed)
    frames = [frame for _, frame, _ in cases]
    with ProcessPoolExecutor() as pool:
        answers = {"verdict": list(pool.map(_find_edges, frames, chunksize=10))}
    for name, _, python in (peer.partition("=") for peer in options.peer):
        answers[name] = find_peer_edges(name, python, frames, PEER_MAX_LAG)
    scores = {method: score_cases(cases, claims) for method, claims in answers.items()}
    print(
        pd.DataFrame({method: compute_totals(method_scores) for method, method_scores in scores.items()})
        .T.round(1)
        .to_string()
    )
    by_kind = pd.DataFrame(
        {
            method: 100 * method_scores.groupby(["group", "kind"], sort=False).exact.mean()
            for method, method_scores in scores.items()
        }
    )
    print("\nExactly right, %, where the verdict is under 90 or behind a peer:")
    print(by_kind[by_kind.verdict < by_kind.max(axis=1).clip(lower=90)].round().astype(int).to_string())


if __name__ == "__main__":
    main()
