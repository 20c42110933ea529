"""Three lessons on independent residuals, hidden confounders and shared seasonality."""

from collections.abc import Iterable, Mapping

import pandas as pd

from causal_core.formatting import join_phrases
from causal_core.graph import Edge, Graph, grade
from causal_core.methods.cross_mapping.pair import cross_map
from causal_core.methods.cross_mapping.significance import tested_cross_map
from causal_core.methods.registry import get_method
from causal_core.methods.timino.discovery import timino
from causal_core.methods.timino.result import TiminoGraph
from causal_core.preprocessing.prepare import prepare
from causal_core.simulation.ground_truth import true_graph
from causal_core.simulation.parser import parse_system
from causal_core.simulation.simulate import simulate
from causal_core.studies.lessons.panels import (
    Lesson,
    MethodComparison,
    Residuals,
    SliderControl,
    ToggleControl,
    View,
    format_decimal,
    grade_unlinked_pair,
)
from causal_core.studies.papers.arms import build_confounded_system
from causal_core.studies.papers.panels import Curves, Panel, SummaryGraph
from causal_core.verdict.check import check

# Both noise distributions have unit variance.
_INSTANTANEOUS_EQUATIONS = """\
X[t] = memory*X[t-1] + gaussian*normal() + (1 - gaussian)*uniform(-1.732, 1.732)
Y[t] = memory*Y[t-1] + X[t] + gaussian*normal() + (1 - gaussian)*uniform(-1.732, 1.732)"""
_MIN_DETECTABLE_CORRELATION = 0.08  # with 1,000 rows
_BIN_COUNT = 5  # few enough for the bin means to show that correlation
_HIGH_SKILL_THRESHOLD = 0.2
_SEASON_PERIOD = 12
_PLOTTED_MONTHS = 120
_REGRESSION_METHOD_KEYS = ("granger", "var_lingam", "timino")  # those that the lessons' text discusses
_GRADE_HEADINGS = {
    "wrong": "Fooled into a link between X and Y",
    "right": "Rightly no link between X and Y",
    "undecided": "Undecided",
}


def _compute_residuals_view(*, gaussian: bool, memory: float) -> View:
    frame = simulate(parse_system(_INSTANTANEOUS_EQUATIONS), L=1000, gaussian=int(gaussian), memory=memory)
    graph = timino(frame, max_lag=1)
    fits = {candidate.name: candidate for candidate in graph.rounds[0]}
    # With autocorrelation, the residuals of the reversed fit correlate with the next value of Y. The
    # correlation is too weak for a scatter plot, so both panels then show bin means against that value.
    lead_correlation = pd.Series(fits["X"].residuals).corr(pd.Series(graph.get_shifted_values("Y", -1)))
    has_lead_correlation = abs(lead_correlation) > _MIN_DETECTABLE_CORRELATION

    panels: list[Panel] = []
    sentences, p_texts = [], []
    for cause, effect in (("X", "Y"), ("Y", "X")):
        fit = fits[effect]
        cause_label, lag = (f"{cause} one step later", -1) if has_lead_correlation else (cause, 0)
        points = pd.DataFrame(
            {cause_label: graph.get_shifted_values(cause, lag), f"Left over of {effect}": fit.residuals}
        ).dropna()
        if fit.p_value >= graph.alpha:
            pattern = description = "only noise"
        elif has_lead_correlation:
            pattern = "a tilt"
            description = f"a tilt, a correlation of {format_decimal(lead_correlation)} with the next {cause}"
        else:
            pattern = "a diamond"
            description = f"a diamond, which is narrow where {cause} is extreme"
        title = f"If {cause} drives {effect}, {pattern} is left"
        panels.append(
            _build_bin_mean_panel(title, points) if has_lead_correlation else Residuals(title, points)
        )
        p_text = f"p = {fit.p_value:.2g}" if fit.p_value >= 0.001 else "p < 0.001"
        sentences.append(f"Fitting {effect} from {cause} leaves {description}.")
        p_texts.append(p_text)

    accepted_count = sum(fit.p_value >= graph.alpha for fit in fits.values())
    outcome = ("neither direction passes", "one direction passes", "both directions pass")[accepted_count]
    sentences.append(
        f"TiMINo's test for any dependence gives {join_phrases(p_texts)}, so {outcome} at "
        f"α = {graph.alpha:g}. It answers: {graph.answer}"
    )
    return View([*panels, SummaryGraph("TiMINo's answer", graph)], " ".join(sentences))


def _build_bin_mean_panel(title: str, points: pd.DataFrame) -> Curves:
    """Plot the mean of the second column in quantile bins of the first, with 95% confidence intervals."""
    (x_label, x), (y_label, y) = points.items()
    bins = pd.qcut(x, _BIN_COUNT, labels=False)
    mean = y.groupby(bins).mean()
    margin = 1.96 * y.groupby(bins).sem()
    table = pd.DataFrame({"mean": mean, "mean low": mean - margin, "mean high": mean + margin})
    table.index = pd.Index(x.groupby(bins).mean(), name=x_label)
    return Curves(title, table, {"mean": "accent"}, f"{y_label}, averaged", y_range=(-0.5, 0.5))


def _build_graph(method: str, names: Iterable[str], edges: Iterable[Edge]) -> Graph:
    return Graph(method=method, names=tuple(names), reason="", lags=dict.fromkeys(edges, ()))


def _describe_grades(graphs: Mapping[str, Graph]) -> str:
    """List the methods by grade, for a system in which X and Y have no link."""
    sentences = []
    for outcome, heading in _GRADE_HEADINGS.items():
        if titles := [title for title, graph in graphs.items() if grade_unlinked_pair(graph) == outcome]:
            sentences.append(f"{heading}: {join_phrases(titles)}.")
    return " ".join(sentences)


def _run_regression_methods(frame: pd.DataFrame) -> dict[str, Graph]:
    return {spec.title: spec.run(frame, max_lag=2) for spec in map(get_method, _REGRESSION_METHOD_KEYS)}


def _compute_confounder_view(*, memory: float, measured: bool) -> View:
    system = build_confounded_system(measured=True)
    frame = simulate(system, L=1000, a=memory)[["X", "Y", "Z"]]
    graphs = _run_regression_methods(frame if measured else frame[["X", "Y"]])
    truth = _build_graph("The truth", frame.columns, true_graph(system, a=memory).edges)
    panels = [SummaryGraph("The truth" if measured else "The truth; Z is unseen", truth)]
    panels += [
        SummaryGraph(f"{title}: {grade(graph, truth).outcome}", graph) for title, graph in graphs.items()
    ]
    summary = _describe_grades(graphs)
    if any(isinstance(graph, TiminoGraph) and graph.outcome == "bad fit" for graph in graphs.values()):
        summary += " It declines because no direction leaves only noise."
    return View(panels, summary)


def _compute_season_view(*, strength: float, removed: bool) -> View:
    frame = simulate("shared_season", L=600, A=strength)
    if removed:
        frame = prepare(frame, deseason=["X", "Y"], period=_SEASON_PERIOD).frame
    pair = cross_map(frame.X, frame.Y, E=3)
    skills = {("X", "Y"): pair.x_from_y, ("Y", "X"): pair.y_from_x}
    high_skill_edges = [edge for edge, skill in skills.items() if skill > _HIGH_SKILL_THRESHOLD]
    graphs = {
        "Sign of Δ": _build_graph("Δ", ("X", "Y"), [("X", "Y") if pair.delta < 0 else ("Y", "X")]),
        "High CCM skill": _build_graph("CCM", ("X", "Y"), high_skill_edges),
        "Tested CCM": tested_cross_map(frame.X, frame.Y, E=3, tau=1, exclusion=0, count=39),
        **_run_regression_methods(frame),
        "The verdict": check(frame, seed=0),
    }
    plotted_rows = frame.iloc[:_PLOTTED_MONTHS].rename_axis("Month")
    panels = [
        Curves("The first ten years", plotted_rows, {"X": "forward", "Y": "backward"}, "Value"),
        MethodComparison("What each method says", graphs),
    ]
    return View(panels, _describe_grades(graphs))


RESIDUALS = Lesson(
    key="residuals",
    title="Fit both directions and look",
    introduction="X drives Y within one step, so timing gives no clue. Fit a line each way and plot what is "
    "left over. In the true direction only the noise is left, so the purple lines are level, apart from "
    "chance.",
    task="Swap the uniform noise for Gaussian, and the difference vanishes. Can memory bring it back?",
    system="X drives Y within one step, L = 1000",
    controls=(
        ToggleControl("gaussian", "Gaussian noise"),
        SliderControl("memory", "Memory of both series", 0, 0, 0.8, 0.1),
    ),
    compute_view=_compute_residuals_view,
    code=f'''import causal_core as cc

system = cc.parse_system("""{_INSTANTANEOUS_EQUATIONS}""")
graph = cc.timino(cc.simulate(system, L=1000, gaussian=int({{gaussian}}), memory={{memory}}), max_lag=1)
print(graph, graph.rounds_frame(), sep="\\n")''',
)
CONFOUNDER = Lesson(
    key="confounder",
    title="Why “I do not know” is right",
    introduction="A third series Z reaches X first and Y a step later. X then helps to predict Y, though "
    "changing X would do nothing to Y. Without Z no graph explains the data, so a careful method declines.",
    task="Give Z a longer memory, and watch for a second false arrow. Then measure Z.",
    system="Z drives X and Y, which have no link, L = 1000",
    controls=(
        SliderControl("memory", "Memory of Z", 0.2, 0, 0.95, 0.05),
        ToggleControl("measured", "Measure Z too"),
    ),
    compute_view=_compute_confounder_view,
    code="""import causal_core as cc

system = cc.parse_system(cc.built_in_systems()["timino_1"].text.replace("hidden Z", ""))
frame = cc.simulate(system, L=1000, a={memory})[["X", "Y", "Z"] if {measured} else ["X", "Y"]]
for method in (cc.granger, cc.var_lingam, cc.timino):
    print(method(frame, max_lag=2))""",
)
SEASON = Lesson(
    key="season",
    title="A season fools nearly everything",
    introduction="X and Y follow the same twelve-month season and never touch each other, so every link "
    "below is false. Each still tells the time of year, and with it something about the other.",
    task="Weaken the season until the links go. Which one never does? Then subtract the season instead.",
    system="X and Y share a season and have no link, L = 600",
    controls=(
        SliderControl("strength", "Strength of the season", 1, 0, 3, 0.25),
        ToggleControl("removed", "Subtract the mean season first"),
    ),
    compute_view=_compute_season_view,
    code="""import causal_core as cc

frame = cc.simulate("shared_season", L=600, A={strength})
if {removed}:
    frame = cc.prepare(frame, deseason=["X", "Y"], period=12).frame
print(cc.cross_map(frame.X, frame.Y, E=3), cc.granger(frame, max_lag=2), cc.check(frame), sep="\\n")""",
)
