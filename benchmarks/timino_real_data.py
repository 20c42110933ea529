"""Experiments 7 to 11 of the TiMINo paper at order 6, and the authors' HSIC values.

python benchmarks/timino_real_data.py DATA_DIRECTORY

DATA_DIRECTORY contains series/ and oracles/ with the files named below. docs/papers.md lists their sources.
"""

import sys
from pathlib import Path

import pandas as pd

import causal_core as cc
from causal_core.studies.timino_experiments import run_variant

FILE_STEMS = {
    7: "gas_furnace",
    8: "old_faithful_194",
    9: "abalone",
    10: "dairy_weekly",
    11: "house_rooms_hourly",
}
VARIANTS = [
    (f"TiMINo-{model}", published) for model in ("linear", "GAM", "GP") for published in (True, False)
]
VARIANTS += [(method, True) for method in ("Granger", "Nonlinear Granger", "TS-LiNGAM", "Phase slope index")]
# n × HSIC and its p-value, from the authors' R code.
REFERENCE_HSIC = {
    "hsic_independent": (0.480575566081, 0.152969),
    "hsic_dependent": (0.990946411695, 0.000548786),
}


def main(data_directory: Path) -> None:
    """Print each method's answer for each experiment."""
    for name, expected in REFERENCE_HSIC.items():
        pair = pd.read_csv(data_directory / "oracles" / f"{name}.csv")
        print(name, cc.hsic(pair["z"], pair["r"], null="gamma"), "expected", expected)
    for experiment, name in FILE_STEMS.items():
        frame = pd.read_csv(data_directory / "series" / f"{name}.csv").select_dtypes("number")
        if name == "abalone":
            frame = frame.sample(1000, random_state=0).reset_index(drop=True)
        print(f"\nExperiment {experiment}: {name}")
        for method, published in VARIANTS:
            graph = run_variant(method, frame, max_lag=6, published=published)
            if experiment == 11 and graph.decided:
                reversed_count = sum(effect == "outside" for _, effect in graph.edges)
                print(
                    f"  {graph.method}: {len(graph.edges)} edges, {reversed_count} from a room to outside",
                    flush=True,
                )
            else:
                print(f"  {graph.method}: {graph.answer} {'' if graph.decided else graph.reason}", flush=True)
    print(cc.precedence(frame, max_lag=6).round(2).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
