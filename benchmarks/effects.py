"""Score total effects on links of known gain planted in real noise, and on records with accepted gains.

python -m benchmarks.effects DIRECTORY [--cases 100] [--seed 0] [--exclude FILE ...]

The planted links are those of benchmarks.verdict.spliced. Each arrow is asserted, so that a link counts
whether or not the verdict would claim it.
"""

import argparse
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

import causal_core as cc
from benchmarks.verdict.records import Record, read_records
from benchmarks.verdict.spliced import TIME_CONSTANTS, plant_link, splice_columns

TOLERANCE = 0.25  # of the true gain


def score_planted_links(records: Sequence[Record], case_count: int, seed: int) -> pd.DataFrame:
    """Return the percentages of totals within ``TOLERANCE`` of the gain, and of intervals that cover it."""
    rng, rows = np.random.default_rng(seed), []
    for time_constant in np.repeat(TIME_CONSTANTS, case_count):
        frame = splice_columns(records, 2, rng)
        gain = plant_link(frame, ("X", "Y"), time_constant, rng)
        try:
            size, low, high = cc.estimate_effect(frame, "X", "Y", graph=[("X", "Y")]).total
        except cc.InputError:
            size = low = high = np.nan
        rows.append((time_constant, abs(size / gain - 1) <= TOLERANCE, low <= gain <= high))
    scores = pd.DataFrame(rows, columns=["time constant", "accurate", "covered"]).set_index("time constant")
    table = scores.groupby(level=0).mean()
    table.loc["all"] = scores.mean()
    return (100 * table).round(1)


def score_records(directory: Path, records: Sequence[Record]) -> pd.DataFrame:
    """Return the totals of each link that INDEX.json gives a sign or a range of gains.

    ``verdict`` is under the graph that the verdict finds, and ``asserted`` under the record's certain arrows.
    """
    records_by_name, rows = {record.name: record for record in records}, []
    for entry in json.loads((directory / "INDEX.json").read_text(encoding="utf-8")):
        ranges = [("gain", *gain) for gain in entry.get("gains", [])]
        ranges += [("sign", *edge, *sorted([0, sign * np.inf])) for *edge, sign in entry.get("signs", [])]
        if not ranges or entry["file"] not in records_by_name:
            continue
        record = records_by_name[entry["file"]]
        verdict = cc.check(record.frame)
        for kind, cause, effect, low, high in ranges:
            found = asserted = np.nan
            with suppress(cc.InputError):
                found = verdict.total(cause, effect).overall.total.size
            with suppress(cc.InputError):
                graph = sorted(record.must | {(cause, effect)})
                asserted = cc.estimate_effect(record.frame, cause, effect, graph=graph).total.size
            is_met = low < found < high, low < asserted < high
            rows.append((kind, record.name, cause, effect, found, asserted, *is_met))
    columns = ["kind", "record", "cause", "effect", "verdict", "asserted", "verdict met", "asserted met"]
    return pd.DataFrame(rows, columns=columns)


def main() -> None:
    """Print the scores on planted links, and then on the records."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--cases", type=int, default=100, help="for each time constant")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--exclude", nargs="+", default=[], metavar="FILE")
    options = parser.parse_args()
    records = [record for record in read_records(options.directory) if record.name not in options.exclude]
    if options.cases:
        print(score_planted_links(records, options.cases, options.seed).to_string())
    scores = score_records(options.directory, records)
    print(scores.to_string(index=False, float_format="{:.3g}".format))
    print(scores.groupby("kind")[["verdict met", "asserted met"]].agg(["sum", "count"]).to_string())


if __name__ == "__main__":
    main()
