"""The lesson that runs every registered method on the same three systems."""

import pandas as pd

from causal_core.formatting import join_phrases
from causal_core.graph import grade
from causal_core.methods.registry import get_method, list_methods
from causal_core.simulation.ground_truth import true_graph
from causal_core.simulation.parser import parse_system
from causal_core.simulation.simulate import simulate
from causal_core.studies.lessons.panels import Lesson, OutcomeMatrix, SliderControl, ToggleControl, View
from causal_core.studies.method_map import RIGHT, UNDECIDED, WRONG, classify_grade
from causal_core.validation import InputError

_EQUATIONS = {
    "Chaos": """\
X[t] = 3.8*X[t-1]*(1 - X[t-1])
Y[t] = Y[t-1]*(3.7 - 3.7*Y[t-1] - 0.32*X[t-1])
start X = 0.2
start Y = 0.4""",
    "Linear": """\
X[t] = 0.8*X[t-1] + uniform(-1, 1)
Y[t] = 0.4*Y[t-1] + 0.8*X[t-1] + uniform(-1, 1)""",
    "Shared Z": """\
Z[t] = 0.5*Z[t-1] + uniform(-1, 1)
X[t] = 0.4*X[t-1] + Z[t-1] + uniform(-0.5, 0.5)
Y[t] = 0.4*Y[t-1] + Z[t-2] + uniform(-0.5, 0.5)""",
}
_PAIR = ("X", "Y")
_ROW_COUNT = 500
_MAX_LAG = 2
_MAX_NAMED_METHODS = 4
_RECOMMENDATIONS = {
    "Nearly deterministic dynamics, precisely measured": "Tested cross-mapping",
    "Noisy, straight-line effects, with the common drivers measured": "PCMCI+, or Granger for lagged effects",
    "Noisy, curved effects": "Nonlinear PCMCI+; with many rows or discrete values, transfer entropy",
    "Effects act within one step": "TiMINo, which checks its model",
    "A driver may be hidden": "No method rules it out, so measure it. TiMINo detects only some",
    "Trends, seasons, or you cannot tell": "The verdict",
    "Only the delay of a link that you know exists": "Cross-correlation, prewhitened",
}


def _grade_methods(equations: str, noise: float, *, measured: bool) -> dict[str, str]:
    """Return each method's outcome on X and Y, by title. A method that rejects the data is undecided."""
    system = parse_system(equations)
    frame, truth = simulate(system, L=_ROW_COUNT, observation_noise=noise), true_graph(system)
    runs = [(spec.short_title, spec, spec.select_options(max_lag=_MAX_LAG)) for spec in list_methods()]
    runs.append(
        ("Raw correlation", get_method("cross_correlation"), {"max_lag": _MAX_LAG, "prewhiten": False})
    )
    outcomes = {}
    for title, spec, options in runs:
        data = frame if measured and not spec.is_pairwise else frame[list(_PAIR)]
        try:
            graph = spec.run(data, **options, **(spec.comparison.options if spec.comparison else {}))
        except InputError:
            outcomes[title] = UNDECIDED
        else:
            outcomes[title] = classify_grade(grade(graph, truth, pair=_PAIR))
    return outcomes


def _describe_methods(is_selected: pd.Series) -> str:
    titles = list(is_selected.index[is_selected])
    if len(titles) > _MAX_NAMED_METHODS:
        return f"{len(titles)} of the {len(is_selected)} methods"
    return join_phrases(titles) if titles else "none"


def _compute_view(*, noise: float, measured: bool) -> View:
    outcomes = pd.DataFrame(
        {name: _grade_methods(equations, noise, measured=measured) for name, equations in _EQUATIONS.items()}
    )
    summary = (
        f"Right on all three: {_describe_methods((outcomes == RIGHT).all(axis=1))}. "
        f"Never a false arrow: {_describe_methods((outcomes != WRONG).all(axis=1))}. "
        f"This is one run of {_ROW_COUNT} rows; the method map repeats it over many."
    )
    return View([OutcomeMatrix("Each method's answer about X and Y", outcomes)], summary)


ALL_METHODS = Lesson(
    key="methods",
    title="Which method, when?",
    introduction="In deterministic chaos and in a noisy linear system, X drives Y. In the third system Z "
    "drives both, and X and Y have no link. “Wrong” is an arrow that is not there.",
    task="Add noise to the measurements. Which methods go quiet, and which invent arrows? Then hide Z.",
    system="Chaotic and linear systems in which X drives Y, and one in which Z drives both",
    controls=(
        SliderControl("noise", "Measurement noise", 0, 0, 1, 0.25),
        ToggleControl("measured", "Measure Z too", default=True),
    ),
    compute_view=_compute_view,
    code=f'''import causal_core as cc

system = cc.parse_system("""{_EQUATIONS["Shared Z"]}""")
frame = cc.simulate(system, L={_ROW_COUNT}, observation_noise={{noise}})
for spec in cc.list_methods():
    data = frame if {{measured}} and not spec.is_pairwise else frame[["X", "Y"]]
    options = spec.select_options(max_lag={_MAX_LAG})
    options.update(spec.comparison.options if spec.comparison else ())
    print(spec.title, spec.run(data, **options).answer)''',
    closing_table=pd.Series(_RECOMMENDATIONS).rename_axis("When").to_frame("Use"),
)
