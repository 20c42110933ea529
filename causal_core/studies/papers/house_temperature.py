"""Experiment 11 of the TiMINo paper: room temperatures of a house, which no model fits."""

from functools import partial

import pandas as pd

from causal_core.methods.timino.discovery import timino
from causal_core.studies.papers.entry import (
    AS_PUBLISHED_NOTE,
    Entry,
    ExplorerLink,
    Replication,
    ReplicationInputs,
    UploadSpec,
    build_job_grid,
    collect_job_results,
)
from causal_core.studies.papers.grading import Result, compare_answers
from causal_core.studies.papers.panels import Precedence
from causal_core.validation import InputError

_MAX_LAG = 6
_MAX_ORDERING_LAG = 12  # a causal order is estimated at each max_lag from 1 to this
_MAX_SERIES = 12
_MODEL_TITLES = {"linear": "TiMINo-linear", "gam": "TiMINo-GAM"}
_MODELS = tuple(_MODEL_TITLES)
_PUBLISHED_ROOMS = ["shed", "outside", "kitchen boiler", "living room", "WC", "bathroom"]
_PUBLISHED_PRECEDENCE = Precedence(
    "The paper's house",
    pd.DataFrame(
        [
            [0, 0.25, 0.83, 1, 1, 1],
            [0.75, 0, 0.83, 1, 1, 1],
            [0.17, 0.17, 0, 0.75, 0.33, 0.33],
            [0, 0, 0.25, 0, 0, 0],
            [0, 0, 0.67, 1, 0, 0],
            [0, 0, 0.67, 1, 1, 0],
        ],
        pd.Index(_PUBLISHED_ROOMS, name="comes first"),
        _PUBLISHED_ROOMS,
    ),
)


def _run_model(frame: pd.DataFrame, model_index: int) -> list[str]:
    """Return whether TiMINo is "decided" or "undecided", as published and then with its additions."""
    graphs = (
        timino(frame, model=_MODELS[model_index], max_lag=_MAX_LAG, published=published)
        for published in (True, False)
    )
    return ["decided" if graph.decided else "undecided" for graph in graphs]


def _estimate_ranks(frame: pd.DataFrame, job_index: int) -> dict[str, int]:
    """Return each series' rank in the causal order at α = 0, for one combination of model and lag."""
    model_index, lag_index = divmod(job_index, _MAX_ORDERING_LAG)
    graph = timino(frame, model=_MODELS[model_index], max_lag=lag_index + 1, alpha=0, published=True)
    return {name: rank for rank, name in enumerate(graph.order)}


def _build_replication(inputs: ReplicationInputs) -> Replication:
    frame = inputs.data.rename(columns=str)
    if frame.shape[1] > _MAX_SERIES:
        raise InputError(f"The table has {frame.shape[1]} series. Keep at most {_MAX_SERIES} temperatures.")
    rank_grid = build_job_grid(len(_MODELS) * _MAX_ORDERING_LAG, partial(_estimate_ranks, frame))
    decision_grid = build_job_grid(len(_MODELS), partial(_run_model, frame))

    def build_result() -> Result:
        ranks = pd.DataFrame(collect_job_results(rank_grid))[frame.columns]
        fractions = pd.DataFrame({name: ranks.lt(ranks[name], axis=0).mean() for name in ranks})
        fractions = fractions.rename_axis("comes first")
        outside, rooms = frame.columns[0], frame.columns[1:]
        later_room_count = (fractions.loc[outside, rooms] > 0.5).sum()
        comparisons = [
            compare_answers(
                "Rooms that the outside temperature comes before, in most runs at α = 0",
                "5 of 5",
                f"{later_room_count} of {len(rooms)}, from {len(ranks)} runs",
                None,
            )
        ]
        decisions = zip(_MODEL_TITLES.values(), collect_job_results(decision_grid), strict=False)
        comparisons += [
            compare_answers(f"{title} at α = 0.05", "undecided", as_published, None, with_additions)
            for title, (as_published, with_additions) in decisions
        ]
        return Result([[Precedence("Your table", fractions), _PUBLISHED_PRECEDENCE]], comparisons, fractions)

    return Replication([rank_grid, decision_grid], build_result, requires_all_grids=False)


EXPERIMENT_11 = Entry(
    key="timino-11",
    label="Experiment 11",
    title="Rooms of a house",
    claim="No model fits the hourly temperatures of a house, so TiMINo stays undecided. Forced to guess, "
    "it puts the outside temperature before every room.",
    notes=(
        f"We guess at α = 0 with the linear model and the GAM, at each order from 1 to {_MAX_ORDERING_LAG}. "
        "No theory backs such a guess, as the paper says too.",
        "Another house tests the same idea, but cannot be graded against the paper's.",
        AS_PUBLISHED_NOTE,
    ),
    build_replication=_build_replication,
    explorer=ExplorerLink(
        "timino", None, {"model": "linear", "max_lag": _MAX_ORDERING_LAG, "alpha": 0.0, "published": True}
    ),
    code="""import causal_core as cc

frame = cc.read_table("house.csv").frame
print(cc.precedence(frame, max_lag=12, published=True).round(2))""",
    upload=UploadSpec(
        "The authors measured their own house, and the paper names no source. Candanedo and others (2017) "
        "publish another house's temperatures as “Appliances energy prediction” in the UCI repository.",
        ("the outside temperature",),
        (_PUBLISHED_PRECEDENCE,),
    ),
)
