"""Experiments 7 to 10 of the TiMINo paper, on real pairs of series."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from causal_core.graph import Graph
from causal_core.methods.hsic import hsic
from causal_core.preprocessing.columns import validate_columns
from causal_core.studies.papers.datasets import ABALONE, GEYSER, format_credit, load_example
from causal_core.studies.papers.entry import (
    AS_PUBLISHED_NOTE,
    TUNED_GP_NOTE,
    Entry,
    ExplorerLink,
    Replication,
    ReplicationInputs,
    UploadSpec,
    build_job_grid,
    collect_job_results,
)
from causal_core.studies.papers.grading import Comparison, Result, compare_answers
from causal_core.studies.papers.panels import Panel, SummaryGraph
from causal_core.studies.timino_experiments import is_timino_variant, run_variant


class PairAnswer(Enum):
    """A method's answer about two series. ``FORWARD`` means that the first drives the second."""

    FORWARD = auto()
    BACKWARD = auto()
    FEEDBACK = auto()
    NO_LINK = auto()
    UNDECIDED = auto()


AcceptedAnswers = Mapping[str, tuple[PairAnswer, ...]]  # by method, the answers that match the paper's
_Version = tuple[str, bool]  # a method, and whether it runs as published

_MAX_LAG = 6
_MAX_ADDITIVE_NOISE_ROWS = 2000
_ANSWER_TEMPLATES = {
    PairAnswer.FORWARD: "{x} drives {y}",
    PairAnswer.BACKWARD: "{y} drives {x}",
    PairAnswer.FEEDBACK: "both ways",
    PairAnswer.NO_LINK: "no link",
    PairAnswer.UNDECIDED: "undecided",
}
_WRONG_OR_UNDECIDED = tuple(answer for answer in PairAnswer if answer is not PairAnswer.FORWARD)
# Where the paper calls TiMINo correct, it allows the linear model to be undecided.
_CORRECT_TIMINO_ANSWERS = {
    "TiMINo-GAM": (PairAnswer.FORWARD,),
    "TiMINo-linear": (PairAnswer.FORWARD, PairAnswer.UNDECIDED),
    "TiMINo-GP": (PairAnswer.UNDECIDED,),
}


@dataclass(frozen=True)
class Fingerprint:
    """Summary statistics that identify a published pair of series without redistributing it.

    Attributes
    ----------
    row_count : int
    means, standard_deviations : (float, float)
    lag : int
    lagged_correlation : float
        The correlation of the second series with the first series ``lag`` steps earlier.
    """

    row_count: int
    means: tuple[float, float]
    standard_deviations: tuple[float, float]
    lag: int
    lagged_correlation: float

    def matches(self, frame: pd.DataFrame) -> bool:
        """Return whether ``frame`` has these statistics within 0.01, as copies differ in the last digits."""
        if len(frame) != self.row_count:
            return False
        actual = [*frame.mean(), *frame.std(), frame.iloc[:, 1].corr(frame.iloc[:, 0].shift(self.lag))]
        expected = [*self.means, *self.standard_deviations, self.lagged_correlation]
        return np.allclose(actual, expected, rtol=0, atol=0.01)


SERIES_J = Fingerprint(296, (-0.057, 53.509), (1.073, 3.202), 5, -0.951)


def _load_abalone_sample() -> pd.DataFrame:
    return load_example(ABALONE).sample(1000, random_state=0).reset_index(drop=True)


def _run_version(frame: pd.DataFrame, versions: Sequence[_Version], index: int) -> tuple[_Version, Graph]:
    method, published = versions[index]
    return versions[index], run_variant(method, frame, max_lag=_MAX_LAG, published=published)


def classify_pair_graph(graph: Graph) -> PairAnswer:
    """Classify a graph of exactly two series."""
    if not graph.decided:
        return PairAnswer.UNDECIDED
    x, y = graph.names
    if (x, y) in graph.edges:
        return PairAnswer.FEEDBACK if (y, x) in graph.edges else PairAnswer.FORWARD
    return PairAnswer.BACKWARD if (y, x) in graph.edges else PairAnswer.NO_LINK


def _format_answers(answers: tuple[PairAnswer, ...], names: Sequence[str]) -> str:
    if len(answers) > 2:
        return "wrong or undecided"
    return " or ".join(_ANSWER_TEMPLATES[answer].format(x=names[0], y=names[1]) for answer in answers)


def _format_graph(graph: Graph | None) -> str:
    return _format_answers((classify_pair_graph(graph),), graph.names) if graph else ""


def _test_additive_noise_model(frame: pd.DataFrame, cause_index: int) -> float:
    """Return the p-value of the additive noise model of Hoyer et al. (2009), which ignores time.

    A spline regresses the other column on the column ``cause_index``. HSIC tests its residuals.
    """
    from pygam import LinearGAM, s  # slow to import

    values = frame.dropna().to_numpy()[:_MAX_ADDITIVE_NOISE_ROWS]
    standardized = (values - values.mean(axis=0)) / values.std(axis=0)
    cause, effect = standardized.T[[cause_index, 1 - cause_index]]
    residuals = effect - LinearGAM(s(0, n_splines=10)).fit(cause, effect).predict(cause)
    return hsic(cause, residuals).p_value


def _build_replication(
    inputs: ReplicationInputs,
    *,
    accepted_answers: AcceptedAnswers,
    published_names: tuple[str, str],
    load_table: Callable[[], pd.DataFrame] | None,
    is_gas_furnace: bool,
) -> Replication:
    """Run each method on the shipped table, or on the first two columns of the upload."""
    frame = load_table() if load_table else inputs.data.iloc[:, :2]
    validate_columns(frame)  # reject an invalid upload before any computation
    is_published_data = load_table is not None or (is_gas_furnace and SERIES_J.matches(frame))
    versions = [(method, True) for method in accepted_answers]
    versions += [(method, False) for method in _CORRECT_TIMINO_ANSWERS]
    slow_versions = [version for version in versions if version[0] == "TiMINo-GP"]
    fast_versions = [version for version in versions if version not in slow_versions]
    method_grids = [
        build_job_grid(len(group), partial(_run_version, frame, group))
        for group in (fast_versions, slow_versions)
    ]
    additive_noise_grid = build_job_grid(2, partial(_test_additive_noise_model, frame))

    def build_result() -> Result:
        completed = dict(job for grid in method_grids for job in collect_job_results(grid))
        graphs = {version: completed[version] for version in versions if version in completed}
        comparisons = [
            compare_answers(
                method,
                _format_answers(answers, published_names),
                _format_graph(graph),
                classify_pair_graph(graph) in answers if is_published_data else None,
                _format_graph(graphs.get((method, False))),
            )
            for method, answers in accepted_answers.items()
            if (graph := graphs.get((method, True)))
        ]
        p_values = collect_job_results(additive_noise_grid)
        if len(p_values) == additive_noise_grid.size:
            comparisons.append(_compare_additive_noise_tests(p_values, is_published_data))
        rows = [(graph.method, graph.answer, graph.reason) for graph in graphs.values()]
        table = pd.DataFrame(rows, columns=["method", "answer", "reason"])
        return Result(_build_graph_panels(graphs), comparisons, table)

    grids = [*method_grids, additive_noise_grid] if is_gas_furnace else method_grids
    return Replication(grids, build_result, requires_all_grids=False)


def _compare_additive_noise_tests(p_values: Sequence[float], is_published_data: bool) -> Comparison:
    forward_p, backward_p = p_values
    return compare_answers(
        "Ignoring time, p for the true and the false direction",
        "0.048 and 0.091, so the false one fits better",
        f"{forward_p:.2g} and {backward_p:.2g}",
        forward_p < backward_p if is_published_data else None,
    )


def _build_graph_panels(graphs: Mapping[_Version, Graph]) -> list[list[Panel]]:
    """Arrange the graphs in three rows: TiMINo as published, TiMINo with additions, and the baselines."""
    published_row: list[Panel] = []
    additions_row: list[Panel] = []
    baseline_row: list[Panel] = []
    for (method, published), graph in graphs.items():
        if not is_timino_variant(method):
            baseline_row.append(SummaryGraph(method, graph))
        elif published:
            published_row.append(SummaryGraph(f"{method}, as published", graph))
        else:
            additions_row.append(SummaryGraph(f"{method}, with our additions", graph))
    return [published_row, additions_row, baseline_row]


def _build_entry(
    number: int,
    accepted_answers: AcceptedAnswers,
    published_names: tuple[str, str],
    load_code: str,
    *,
    notes: tuple[str, ...],
    load_table: Callable[[], pd.DataFrame] | None = None,
    **fields: Any,
) -> Entry:
    """Build an entry whose example script gets its table from the expression ``load_code``."""
    imports = "import causal_core as cc"
    if load_table:
        imports += "\nfrom causal_core.studies.papers.datasets import load_example"
    explorer_settings = {"model": "gam", "max_lag": _MAX_LAG, "published": True}
    return Entry(
        key=f"timino-{number}",
        label=f"Experiment {number}",
        notes=(
            *notes,
            f"As in the paper, the methods fit up to order {_MAX_LAG} at α = 0.05. Where it gives one answer "
            "for Granger, we hold both our linear and our nonlinear test to it.",
            AS_PUBLISHED_NOTE,
        ),
        build_replication=partial(
            _build_replication,
            accepted_answers=accepted_answers,
            published_names=published_names,
            load_table=load_table,
            is_gas_furnace=number == 7,
        ),
        explorer=ExplorerLink("timino", None, explorer_settings, load_table=load_table),
        code=f"{imports}\n\nframe = {load_code}\n"
        f'print(cc.timino(frame, model="gam", max_lag={_MAX_LAG}, published=True))\n'
        f'print(cc.granger(frame, max_lag={_MAX_LAG}, criterion="aic"))',
        **fields,
    )


def _build_baseline_answers(
    granger: PairAnswer,
    nonlinear_granger: PairAnswer,
    var_lingam: PairAnswer,
    phase_slope: tuple[PairAnswer, ...] = _WRONG_OR_UNDECIDED,
) -> dict[str, tuple[PairAnswer, ...]]:
    return {
        "Granger": (granger,),
        "Nonlinear Granger": (nonlinear_granger,),
        "TS-LiNGAM": (var_lingam,),
        "Phase slope index": phase_slope,
    }


EXPERIMENT_7 = _build_entry(
    7,
    {
        **_CORRECT_TIMINO_ANSWERS,
        "TiMINo-linear": (PairAnswer.FORWARD,),
        **_build_baseline_answers(
            PairAnswer.FORWARD, PairAnswer.FORWARD, PairAnswer.FORWARD, (PairAnswer.FORWARD,)
        ),
    },
    ("gas rate", "CO₂"),
    'cc.read_table("gas_furnace.csv").frame',
    title="The gas furnace",
    claim="The gas fed to a furnace drives the CO₂ that leaves it. The methods that use time find this, "
    "and one that ignores time prefers the wrong direction.",
    notes=(
        "For the test that ignores time we fit a spline, and test its residuals by HSIC.",
        "Results are graded only if the table is Series J, which we know by its length, means, spreads "
        "and correlation.",
    ),
    differences=(
        TUNED_GP_NOTE,
        "The paper does not say how TS-LiNGAM prunes its links. Ours can keep a reverse one.",
    ),
    upload=UploadSpec(
        "It is Series J (296 rows) of Box, Jenkins and Reinsel, Time Series Analysis, and openmv.net "
        "publishes it as “Gas furnace” under CC BY-SA 4.0.",
        ("the gas rate", "the CO₂"),
    ),
)
EXPERIMENT_8 = _build_entry(
    8,
    {
        **_CORRECT_TIMINO_ANSWERS,
        **_build_baseline_answers(PairAnswer.FORWARD, PairAnswer.BACKWARD, PairAnswer.FORWARD),
    },
    ("duration", "next interval"),
    f'load_example("{GEYSER}")',
    load_table=partial(load_example, GEYSER),
    title="Old Faithful",
    claim="The duration of an eruption drives the wait until the next. TiMINo and TS-LiNGAM find this, "
    "and nonlinear Granger reverses it.",
    notes=(
        "With the GAM, the evidence against the reverse direction is slight. Our tests on ranks let it "
        "pass, and BIC does not apply to the two-peaked durations. The paper's HSIC then decides.",
        format_credit(GEYSER),
    ),
    differences=(
        TUNED_GP_NOTE,
        "Our nonlinear Granger test is not the paper's. It too leans to the reverse direction, but falls "
        "just short of significance.",
    ),
)
EXPERIMENT_9 = _build_entry(
    9,
    {
        **_CORRECT_TIMINO_ANSWERS,
        **_build_baseline_answers(PairAnswer.NO_LINK, PairAnswer.NO_LINK, PairAnswer.BACKWARD),
    },
    ("rings", "diameter"),
    f'load_example("{ABALONE}").sample(1000, random_state=0).reset_index(drop=True)',
    load_table=_load_abalone_sample,
    title="Abalone",
    claim="A sea snail's age, counted in rings, drives its diameter, and the rows have no order in time. "
    "Granger sees nothing, TS-LiNGAM reverses the link, and TiMINo finds it.",
    notes=(format_credit(ABALONE),),
    differences=(
        "The paper draws 1000 of the 4177 snails at random, so ours are not the same ones. The GAM fits only "
        "roughly, and passes as published on some draws and not on others.",
    ),
)
EXPERIMENT_10 = _build_entry(
    10,
    dict.fromkeys(_CORRECT_TIMINO_ANSWERS, (PairAnswer.UNDECIDED,))
    | _build_baseline_answers(
        PairAnswer.FORWARD,
        PairAnswer.FORWARD,
        PairAnswer.FORWARD,
        (PairAnswer.FORWARD, PairAnswer.BACKWARD, PairAnswer.UNDECIDED),
    ),
    ("butter", "cheddar"),
    'cc.read_table("dairy.csv").frame',
    title="Butter and cheese",
    claim="The prices of butter and cheddar both follow the price of milk, which is not in the data. "
    "Granger and TS-LiNGAM conclude that butter drives cheddar. TiMINo stays undecided.",
    notes=(
        "Prices from other years or markets test the same idea, but need not give the paper's answers. We "
        "cannot recognise the paper's own file, so no table is graded.",
    ),
    upload=UploadSpec(
        "The paper took 522 weekly prices from future.aae.wisc.edu/tab/prices.html, and we have not found "
        "that file. The USDA's Agricultural Marketing Service publishes weekly butter and cheddar prices.",
        ("the price of butter", "the price of cheddar"),
    ),
)
