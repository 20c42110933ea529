"""Experiments 1 to 6 of the TiMINo paper on new data sets, compared with the published results.

python benchmarks/timino_accuracy.py [--runs 200] [--first-seed 200000] [--published] [EXPERIMENT ...]
"""

import argparse
from typing import Any

from causal_core.studies.timino_experiments import (
    PUBLISHED_RESULTS,
    SINK_DELAY,
    compute_hamming_distances,
    summarize_distances,
)

SETTINGS_BY_EXPERIMENT: dict[int, list[dict[str, Any]]] = {
    1: [{"a": a} for a in (0, 0.25, 0.5, 0.75, 0.95)],
    4: [{"L": length} for length in (100, 250, 500, 1000, 2000)],
    6: [{"delay": delay} for delay in (SINK_DELAY, -SINK_DELAY, 0)],
}


def main() -> None:
    """Print a Markdown table with one row for each experiment, method and setting."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="*", type=int, default=list(PUBLISHED_RESULTS))
    parser.add_argument("--runs", type=int, default=200, help="data sets per row; the GP uses a quarter")
    parser.add_argument("--first-seed", type=int, default=200_000)
    parser.add_argument("--published", action="store_true", help="run Algorithm 1 without additions")
    options = parser.parse_args()
    print("| experiment | method | correct / wrong / undecided, % | SHD | paper |\n|---|---|---|---|---|")
    for experiment in options.experiments:
        for method in [*PUBLISHED_RESULTS[experiment], "Phase slope index"]:
            runs = options.runs // 4 if method == "TiMINo-GP" else options.runs
            seeds = range(options.first_seed, options.first_seed + runs)
            for settings in SETTINGS_BY_EXPERIMENT.get(experiment, [{}]):
                result = summarize_distances(
                    compute_hamming_distances(
                        experiment, method, seeds, published=options.published, **settings
                    )
                )
                label = ", ".join(
                    [str(experiment), *(f"{name} = {value}" for name, value in settings.items())]
                )
                percentages = f"{result.correct:g} / {result.wrong:g} / {result.undecided:g}"
                is_published_setting = settings.get("delay", SINK_DELAY) == SINK_DELAY
                published_result = (
                    PUBLISHED_RESULTS[experiment].get(method, "wrong or undecided")
                    if is_published_setting
                    else ""
                )
                print(
                    f"| {label} | {method} | {percentages} | {result.hamming:.2f} | {published_result} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
