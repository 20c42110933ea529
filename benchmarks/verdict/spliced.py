"""Score the verdict on tables spliced from unrelated records, with and without a planted link.

python -m benchmarks.verdict.spliced DIRECTORY [--cases 200] [--seed 0] [--exclude FILE ...]

Columns of different records are independent, and have real trends, cycles, gaps and tails. A planted link
adds a delayed first-order response of one column to another, with the same variance as that column.
"""

import argparse
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import causal_core as cc
from benchmarks.verdict.records import Record, read_records
from causal_core.graph import Edge

MIN_ROWS, MAX_ROWS, MAX_DELAY = 300, 3000, 5
TIME_CONSTANTS = (1, 5, 25)


@dataclass(frozen=True)
class SplicedCase:
    """A table, and the long-run gain of each planted link."""

    group: str
    frame: pd.DataFrame
    gains: dict[Edge, float]


def splice_columns(records: Sequence[Record], column_count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Draw standardised windows of equal length from ``column_count`` different records."""
    frames = [record.frame for record in records if len(record.frame) >= MIN_ROWS]
    while True:
        chosen = [frames[index] for index in rng.choice(len(frames), column_count, replace=False)]
        row_count = min(MAX_ROWS, *map(len, chosen))
        columns = {}
        for name, frame in zip("XYZW", chosen, strict=False):
            start = rng.integers(len(frame) - row_count + 1)
            columns[name] = frame.iloc[start : start + row_count, rng.integers(frame.shape[1])].to_numpy()
        table = pd.DataFrame(columns)
        if (table.nunique() > 1).all() and (table.count() > row_count / 2).all():
            return (table - table.mean()) / table.std()


def plant_link(frame: pd.DataFrame, edge: Edge, time_constant: float, rng: np.random.Generator) -> float:
    """Add the cause's response to the effect, in place, and return its long-run gain."""
    cause, effect = edge
    inputs = frame[cause].interpolate(limit_direction="both").shift(rng.integers(1, MAX_DELAY + 1)).bfill()
    decay = np.exp(-1 / time_constant)
    response, _ = lfilter([1 - decay], [1, -decay], inputs, zi=[decay * inputs.iloc[0]])
    gain = rng.choice([-1, 1]) * frame[effect].std() / response.std()
    frame[effect] += gain * response
    return float(gain)


def draw_cases(records: Sequence[Record], case_count: int, seed: int) -> list[SplicedCase]:
    """Draw ``case_count`` unrelated pairs, half as many for each time constant, and a quarter of tables."""
    rng = np.random.default_rng(seed)
    cases = [SplicedCase("unrelated pair", splice_columns(records, 2, rng), {}) for _ in range(case_count)]
    for time_constant in TIME_CONSTANTS:
        for _ in range(case_count // 2):
            frame = splice_columns(records, 2, rng)
            gains = {("X", "Y"): plant_link(frame, ("X", "Y"), time_constant, rng)}
            cases.append(SplicedCase(f"time constant {time_constant}", frame, gains))
    for _ in range(case_count // 4):
        cases.append(SplicedCase("unrelated table of 4", splice_columns(records, 4, rng), {}))
        frame = splice_columns(records, 4, rng)
        gains = {edge: plant_link(frame, edge, rng.choice(TIME_CONSTANTS), rng) for edge in pairwise("XYZ")}
        cases.append(SplicedCase("chain in a table of 4", frame, gains))
    return cases


def score_case(case: SplicedCase) -> dict[str, object]:
    """Return the case's group, and the fractions of the verdict's claims that are right and wrong."""
    verdict, truth = cc.check(case.frame), set(case.gains)
    outcomes = {finding.outcome for finding in verdict.findings}
    return {
        "group": case.group,
        "any link": bool(outcomes - {"no evidence", "unsuitable"}),
        "found": len(verdict.edges & truth) / len(truth) if truth else np.nan,
        "false arrow": bool(verdict.edges - truth),
    }


def main() -> None:
    """Print the percentages for each group of cases."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--exclude", nargs="+", default=[], metavar="FILE")
    options = parser.parse_args()
    records = [record for record in read_records(options.directory) if record.name not in options.exclude]
    with ProcessPoolExecutor() as pool:
        cases = draw_cases(records, options.cases, options.seed)
        scores = pd.DataFrame(pool.map(score_case, cases, chunksize=10))
    print((100 * scores.groupby("group", sort=False).mean()).round(1).to_string())


if __name__ == "__main__":
    main()
