"""Experiments 1 to 6 of the TiMINo paper, with its Figures 1 and 2 and Tables 1 and 2."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import pandas as pd

from causal_core.methods.timino.discovery import timino
from causal_core.methods.timino.result import TiminoGraph
from causal_core.simulation.simulate import simulate
from causal_core.studies.papers.arms import (
    ARMS,
    SHIFTED_MAX_LAG,
    TIMINO_GAM,
    TIMINO_GP,
    TIMINO_LINEAR,
    build_confounded_system,
    parse_published_rates,
)
from causal_core.studies.papers.entry import (
    AS_PUBLISHED_NOTE,
    TUNED_GP_NOTE,
    Entry,
    ExplorerLink,
    Replication,
    ReplicationInputs,
)
from causal_core.studies.papers.panels import OUTCOMES, ColorRole, Curves, OutcomeRates, Panel, TimeGraph
from causal_core.studies.papers.scoring import (
    MAJORITY_PERCENT,
    MIN_GRADED_RUNS,
    SLOW_RUN_DIVISOR,
    UNQUALIFIED_PERCENT,
    build_experiment,
)
from causal_core.studies.timino_experiments import (
    DEFAULT_MAX_LAG,
    SERIES_LENGTHS,
    SINK_DELAY,
    generate_dataset,
    is_timino_variant,
)

_TABLE_NUMBERS = {2: 1, 3: 2}  # the paper's table for each experiment that has one
_SETTINGS_NOTE = (
    f"Unless a row says otherwise, methods fit up to order {DEFAULT_MAX_LAG} at α = 0.05. Brackets hold 95% "
    f"confidence intervals. An outcome that the paper states outright must occur in {UNQUALIFIED_PERCENT}% "
    f"of the runs, and one that “mostly” occurs in {MAJORITY_PERCENT}%. Fewer than {MIN_GRADED_RUNS} runs "
    "are graded only if they contradict the paper."
)
_SLOW_GP_NOTE = f"TiMINo-GP is slow, so it runs last, on one data set in {SLOW_RUN_DIVISOR}."


@cache
def _fit_with_confounder_observed() -> TiminoGraph:
    frame = simulate(build_confounded_system(measured=True), L=SERIES_LENGTHS[1])
    return timino(frame, max_lag=DEFAULT_MAX_LAG)


def _build_rate_curves(
    summaries: pd.DataFrame,
    method: str,
    parameter: str,
    axis_title: str,
    color_roles: Mapping[str, ColorRole],
) -> Curves:
    """Plot the rates in ``color_roles`` against ``parameter``, for ``method`` as published."""
    rows = summaries[summaries["published"] & (summaries["method"] == method)]
    rows = rows.drop_duplicates(parameter).set_index(parameter)
    columns = [name + suffix for name in color_roles for suffix in ("", " low", " high")]
    title = f"{method}, as published" if is_timino_variant(method) else method
    return Curves(title, rows[columns].rename_axis(axis_title), color_roles, "% of data sets", (-3, 103))


def _build_confounder_panels(summaries: pd.DataFrame) -> list[list[Panel]]:
    color_roles: dict[str, ColorRole] = {
        "X drives Y": "forward",
        "Y drives X": "backward",
        "undecided": "undecided",
    }
    curves: list[Panel] = [
        _build_rate_curves(summaries, method, "a", "a · Memory of the hidden driver", color_roles)
        for method in (TIMINO_LINEAR, "Granger", "TS-LiNGAM")
    ]
    title = "With Z measured too: what TiMINo finds, with our additions"
    return [curves, [TimeGraph(title, _fit_with_confounder_observed())]]


def _build_interaction_panels(summaries: pd.DataFrame) -> list[list[Panel]]:
    color_roles = {str(outcome): outcome for outcome in OUTCOMES}
    curves: list[Panel] = [
        _build_rate_curves(summaries, method, "L", "L · Length of the series", color_roles)
        for method in (TIMINO_LINEAR, TIMINO_GAM, TIMINO_GP)
    ]
    return [curves]


def _build_rate_panels(number: int, summaries: pd.DataFrame) -> list[list[Panel]]:
    panels: list[Panel] = []
    if number in _TABLE_NUMBERS:
        published_rates = pd.DataFrame(parse_published_rates(number)).T
        panels.append(OutcomeRates(f"The paper's Table {_TABLE_NUMBERS[number]}", published_rates))
    rates = summaries[list(OUTCOMES)]
    panels.append(OutcomeRates("Ours, as published", rates[summaries["published"]]))
    panels.append(OutcomeRates("TiMINo with our additions", rates[~summaries["published"]]))
    return [panels]


def _build_replication(inputs: ReplicationInputs, *, number: int) -> Replication:
    panel_builders: dict[int, Callable[[pd.DataFrame], list[list[Panel]]]] = {
        1: _build_confounder_panels,
        4: _build_interaction_panels,
    }
    build_panels = panel_builders.get(number, partial(_build_rate_panels, number))
    return build_experiment(number, ARMS[number], build_panels, inputs.runs)


def _generate_shifted_example() -> pd.DataFrame:
    frame, _ = generate_dataset(6, 0)
    return frame.sort_index(axis=1)


def _build_entry(
    number: int, method: str, notes: tuple[str, ...], *, code_arguments: str = "", **fields: Any
) -> Entry:
    """Build an entry whose example script runs ``method`` with the extra ``code_arguments``."""
    code = f"""\
from causal_core.studies.timino_experiments import compute_hamming_distances, summarize_distances

for published in (True, False):  # on the first 10 data sets
    distances = compute_hamming_distances(
        {number}, "{method}", range(10), published=published{code_arguments}
    )
    print(summarize_distances(distances))"""
    return Entry(
        key=f"timino-{number}",
        notes=(*notes, _SETTINGS_NOTE, AS_PUBLISHED_NOTE),
        build_replication=partial(_build_replication, number=number),
        code=code,
        uses_runs=True,
        **fields,
    )


def _build_explorer_link(number: int, model: str, **parameters: Any) -> ExplorerLink:
    settings = {"L": SERIES_LENGTHS[number], "model": model, "max_lag": DEFAULT_MAX_LAG, "published": True}
    return ExplorerLink("timino", f"timino_{number}", settings | parameters)


EXPERIMENT_1 = _build_entry(
    1,
    TIMINO_LINEAR,
    (
        "The paper varies a from 0 to 0.95, and we chose six values. No link between X and Y counts as "
        "correct.",
    ),
    code_arguments=", a=0.6",
    label="Experiment 1, Figure 1",
    title="A hidden driver",
    claim="A hidden Z, with memory a, reaches X first and Y a step later. Granger and TS-LiNGAM conclude "
    "that X drives Y. TiMINo finds no model that fits, and says so.",
    differences=(
        "A driver with a long memory is mostly absorbed by each series' own past, and HSIC on the "
        "heavy-tailed values can miss what is left. Our additions test ranks and innovations for that "
        "reason.",
        "With Gaussian noise the false link is weak, so HSIC sometimes overlooks it and it is dropped.",
    ),
    explorer=_build_explorer_link(1, "linear", a=0.6),
)
EXPERIMENT_2 = _build_entry(
    2,
    TIMINO_LINEAR,
    ("Each data set has its own random coefficients, as in the paper. The explorer opens one fixed choice.",),
    label="Experiment 2, Table 1",
    title="Instant effects",
    claim="Among four linear, Gaussian series, two links act within one time step. "
    "Only TiMINo finds the whole graph most of the time.",
    explorer=_build_explorer_link(2, "linear"),
)
EXPERIMENT_3 = _build_entry(
    3,
    TIMINO_GAM,
    (
        _SLOW_GP_NOTE,
        "The paper does not say how TS-LiNGAM prunes its links; ours uses the adaptive lasso.",
    ),
    label="Experiment 3, Table 2",
    title="A nonlinear chain",
    claim="X drives Y and Y drives Z, through curves. TiMINo is right with a nonlinear model and undecided "
    "with a linear one. The other methods answer regardless, and are often wrong.",
    differences=(
        "At this length, Y passes as the last of the chain too, and HSIC prefers it to Z in a quarter of the "
        "runs. It does so with pyGAM, with another null and even on the true noise, so the cause is HSIC's "
        "low power against a weak linear dependence. The paper's quicker recipe, which searches by "
        "cross-correlation and checks by HSIC, gives its rates.",
        "AIC gives Granger order 2, at which it adds a link from X to Z. At order 1 it has the paper's "
        "rates. They also swing widely with how the series start, which the paper does not say.",
    ),
    explorer=_build_explorer_link(3, "gam"),
)
EXPERIMENT_4 = _build_entry(
    4,
    TIMINO_GAM,
    (
        "The text gives no lengths or rates for its figure. We chose five lengths, and read “more often” "
        "as 20%.",
        _SLOW_GP_NOTE,
    ),
    label="Experiment 4, Figure 2",
    title="Lags that interact",
    claim="Y depends on two past values of X together, which no sum of curves can fit. TiMINo-GP finds the "
    "link once the series are long, and the simpler models mostly stay undecided.",
    differences=(TUNED_GP_NOTE,),
    explorer=_build_explorer_link(4, "gp"),
)
EXPERIMENT_5 = _build_entry(
    5,
    "TiMINo-GAM, cross-correlation",
    (
        "Our additions keep a cause that clearly improves the fit, whichever test is used, so they can find "
        "a link that cross-correlation misses.",
    ),
    label="Experiment 5",
    title="No correlation",
    claim="Y follows the square of X, so the two are linked but not correlated. TiMINo finds the link "
    "when it tests by HSIC, and misses it when it tests by cross-correlation.",
    explorer=_build_explorer_link(5, "gam"),
)
EXPERIMENT_6 = _build_entry(
    6,
    TIMINO_GAM,
    (
        "The paper records the last effect three steps late, which puts its causes at lag 4. Allowing for a "
        f"shift adds only future values, so that search takes the paper's other order, {SHIFTED_MAX_LAG}. "
        f"Our additions reach back too, and keep order {DEFAULT_MAX_LAG}.",
        "It also speaks of effects that seem to come before their causes. That takes an early effect, which "
        "we run too, with nothing to grade it against.",
        f"With five series the shifted search is slow, and runs on one data set in {SLOW_RUN_DIVISOR}. "
        "The explorer opens the first data set with a late effect.",
    ),
    label="Experiment 6",
    title="Shifted clocks",
    claim="One series of a random graph is recorded three steps out of line. Granger's errors multiply, "
    "TiMINo mostly stops answering, and allowing for the shift brings most of its answers back.",
    differences=(
        "The paper leaves the lags and the size of the noise open, and both decide how many links are too "
        "weak to find. We use lag 1 and a standard deviation of 1.",
    ),
    explorer=ExplorerLink(
        "timino",
        None,
        {"model": "gam", "max_lag": SHIFTED_MAX_LAG, "max_shift": SINK_DELAY, "published": True},
        load_table=_generate_shifted_example,
    ),
)
