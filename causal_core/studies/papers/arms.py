"""The arms of Experiments 1 to 6 of the TiMINo paper, with the paper's claims about each."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from causal_core.graph import Edge
from causal_core.simulation.catalog import resolve_system
from causal_core.simulation.model import System
from causal_core.simulation.parser import parse_system
from causal_core.simulation.simulate import simulate
from causal_core.studies.papers.panels import OUTCOMES
from causal_core.studies.papers.scoring import (
    MAJORITY_PERCENT,
    NEVER_CORRECT,
    NOT_TRIED,
    Arm,
    Claim,
    build_distance_claim,
    build_outcome_claim,
    build_rate_claim,
)
from causal_core.studies.timino_experiments import (
    DEFAULT_MAX_LAG,
    PUBLISHED_RESULTS,
    SERIES_LENGTHS,
    SINK_DELAY,
)

# Keys of timino_experiments.VARIANTS.
TIMINO_LINEAR = "TiMINo-linear"
TIMINO_GAM = "TiMINo-GAM"
TIMINO_GP = "TiMINo-GP"
_TIMINO_SHIFTED = "TiMINo-GAM, shifted"
_PHASE_SLOPE = "Phase slope index"

SHIFTED_MAX_LAG = 6
_CONFOUNDER_COEFFICIENTS = (0, 0.2, 0.4, 0.6, 0.8, 0.95)  # autoregressive, in Experiment 1
_INTERACTION_LENGTHS = (100, 250, 500, 1000, 2000)  # in Experiment 4


class _PublishedDistance(NamedTuple):
    """A result of Experiment 6."""

    mean_distance: float
    undecided_percent: float = 0


@cache
def build_confounded_system(*, measured: bool = False, gaussian: bool = False) -> System:
    """Build the system of Experiment 1, optionally with the confounder Z observed or with Gaussian noise."""
    text = resolve_system("timino_1").text
    if measured:
        text = text.replace("hidden Z", "")
    if gaussian:
        text = text.replace("normal()**3", "normal()")
    return parse_system(text)


def parse_published_rates(number: int) -> dict[str, dict[str, float]]:
    """Return the published percentages of Experiment 2 or 3, by method and outcome."""
    return {
        method: dict(zip(OUTCOMES, map(float, text.split("/")), strict=True))
        for method, text in PUBLISHED_RESULTS[number].items()
    }


def _generate_gaussian_dataset(number: int, seed: int, **settings: Any) -> tuple[pd.DataFrame, set[Edge]]:
    system = build_confounded_system(gaussian=True)
    return simulate(system, L=SERIES_LENGTHS[number], seed=seed, **settings), set()


def _build_confounder_arms() -> list[Arm]:
    undecided = build_outcome_claim("undecided")
    false_edge = build_outcome_claim("X drives Y", "wrongly, “X drives Y”")
    claims = {
        **{(TIMINO_LINEAR, a): undecided for a in (0, 0.6, 0.95)},
        **{(method, 0.6): false_edge for method in ("Granger", "TS-LiNGAM", "Nonlinear Granger")},
        ("Granger", 0.95): build_outcome_claim("Y drives X", "wrongly, also “Y drives X”"),
        (TIMINO_GAM, 0.6): undecided,
        ("TiMINo-linear, cross-correlation", 0): false_edge,
        (_PHASE_SLOPE, 0.6): NEVER_CORRECT,
    }
    plotted = [
        (method, a) for method in (TIMINO_LINEAR, "Granger", "TS-LiNGAM") for a in _CONFOUNDER_COEFFICIENTS
    ]
    gaussian_arm = Arm(
        TIMINO_LINEAR,
        (build_outcome_claim("wrong"),),
        "a = 0, Gaussian noise",
        {"a": 0},
        generate_data=_generate_gaussian_dataset,
    )
    return [*_build_swept_arms("a", plotted, claims), gaussian_arm]


def _build_interaction_arms() -> list[Arm]:
    length = SERIES_LENGTHS[4]
    mostly_undecided = build_outcome_claim("undecided", "mostly undecided", min_percent=MAJORITY_PERCENT)
    wrong = build_outcome_claim("wrong", "over 90% wrong")
    claims = {
        (TIMINO_LINEAR, length): mostly_undecided,
        (TIMINO_GAM, length): mostly_undecided,
        (TIMINO_GAM, 100): build_outcome_claim(
            "correct", "more often correct than one would expect", min_percent=20
        ),
        (TIMINO_GP, 100): build_outcome_claim(
            "undecided", "undecided more often on short series", min_percent=20
        ),
        (TIMINO_GP, length): build_outcome_claim("correct", "reliable on long series"),
        ("Granger", length): wrong,
        ("TS-LiNGAM", length): wrong,
        ("Nonlinear Granger", length): build_outcome_claim(
            "correct", "mostly correct", min_percent=MAJORITY_PERCENT
        ),
        (_PHASE_SLOPE, length): NEVER_CORRECT,
    }
    plotted = [(method, L) for method in (TIMINO_LINEAR, TIMINO_GAM, TIMINO_GP) for L in _INTERACTION_LENGTHS]
    return _build_swept_arms("L", plotted, claims)


def _build_swept_arms(
    parameter: str, plotted: Sequence[tuple[str, float]], claims: Mapping[Any, Claim]
) -> list[Arm]:
    """Build an arm for each (method, value of ``parameter``) in ``plotted`` or in the keys of ``claims``."""
    return [
        Arm(
            method,
            (claims[method, value],) if (method, value) in claims else (),
            f"{parameter} = {value}",
            {parameter: value},
            is_slow=method == TIMINO_GP,
        )
        for method, value in dict.fromkeys([*plotted, *claims])
    ]


def _build_table_arms(number: int) -> list[Arm]:
    claims = {method: build_rate_claim(**rates) for method, rates in parse_published_rates(number).items()}
    claims[_PHASE_SLOPE] = NEVER_CORRECT
    arms = [Arm(method, (claim,), is_slow=method == TIMINO_GP) for method, claim in claims.items()]
    if number == 3:
        arms += [
            Arm(f"{TIMINO_GAM}, cross-correlation then HSIC", (claims[TIMINO_GAM],)),
            Arm("Granger", (claims["Granger"],), max_lag=1),
        ]
    return arms


def _build_uncorrelated_arms() -> list[Arm]:
    return [
        Arm(TIMINO_GAM, (build_outcome_claim("correct", "correct, by HSIC"),)),
        Arm(f"{TIMINO_GAM}, cross-correlation", (build_outcome_claim("wrong", "misses the link"),)),
        Arm(_PHASE_SLOPE, (NEVER_CORRECT,)),
    ]


def _build_shifted_arms() -> list[Arm]:
    # By setting label: the node count, the delay, and each method's published result, if there is one.
    settings: dict[str, tuple[int, int, dict[str, _PublishedDistance | None]]] = {
        "no delay": (3, 0, {"Granger": _PublishedDistance(0.38), TIMINO_GAM: _PublishedDistance(0.13, 17)}),
        "effect late": (
            3,
            SINK_DELAY,
            {
                "Granger": _PublishedDistance(1.73),
                TIMINO_GAM: _PublishedDistance(0.71, 79),
                _TIMINO_SHIFTED: _PublishedDistance(0.70, 18),
            },
        ),
        "five series, effect late": (
            5,
            SINK_DELAY,
            {
                "Granger": _PublishedDistance(4.5),
                TIMINO_GAM: _PublishedDistance(1.5, 92),
                _TIMINO_SHIFTED: _PublishedDistance(2.4, 38),
            },
        ),
        "effect early": (3, -SINK_DELAY, dict.fromkeys(("Granger", TIMINO_GAM, _TIMINO_SHIFTED))),
    }
    return [
        Arm(
            method,
            _build_shifted_claims(published),
            label,
            {"nodes": node_count, "delay": delay},
            max_lag=SHIFTED_MAX_LAG if method == _TIMINO_SHIFTED and delay > 0 else DEFAULT_MAX_LAG,
            is_slow=method == _TIMINO_SHIFTED and node_count > 3,
        )
        for label, (node_count, delay, results) in settings.items()
        for method, published in results.items()
    ]


def _build_shifted_claims(published: _PublishedDistance | None) -> tuple[Claim, ...]:
    if published is None:
        return (NOT_TRIED,)
    claims = [build_distance_claim(published.mean_distance, undecided_percent=published.undecided_percent)]
    if published.undecided_percent:
        claims.append(build_rate_claim(undecided=published.undecided_percent))
    return tuple(claims)


ARMS = {
    1: _build_confounder_arms(),
    2: _build_table_arms(2),
    3: _build_table_arms(3),
    4: _build_interaction_arms(),
    5: _build_uncorrelated_arms(),
    6: _build_shifted_arms(),
}
