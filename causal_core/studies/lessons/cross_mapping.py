"""Three lessons on how cross-mapping works: delay embedding, the algorithm, and mirage correlation."""

from functools import cache

import numpy as np
import pandas as pd

from causal_core.methods.cross_mapping.convergence import convergence
from causal_core.methods.cross_mapping.pair import cross_map
from causal_core.simulation.parser import parse_system
from causal_core.simulation.simulate import simulate
from causal_core.studies.lessons.panels import (
    Lesson,
    Neighborhood,
    PhasePortrait,
    Skill,
    SliderControl,
    ToggleControl,
    View,
    Weights,
    format_decimal,
)
from causal_core.studies.papers.panels import ColorRole, Curves, Estimates

_LORENZ_EQUATIONS = """dX/dt = 10*(Y - X)
dY/dt = X*(28 - Z) - Y
dZ/dt = X*Y - 8/3*Z
start X = 1
step 0.02
warmup 500"""
_COLOR_ROLES: dict[str, ColorRole] = {"X": "forward", "Y": "backward"}
# In samples. Closer points lie on the same orbit, and are true neighbours in any embedding.
_EXCLUSION_RADIUS = 25
_MAX_FALSE_NEIGHBOR_FRACTION = 0.1
_MAX_COORDINATE_CORRELATION = 0.95
_PLOTTED_ROW_COUNT = 600
_WINDOW_SIZE = 30
_REVERSE_COUPLING = 0.02  # from Y to X


@cache
def _simulate_lorenz() -> pd.DataFrame:
    return simulate(parse_system(_LORENZ_EQUATIONS), L=2500)


def _compute_embedding_view(*, tau: int, measure_z: bool) -> View:
    frame = _simulate_lorenz()
    name = "Z" if measure_z else "X"
    wing = pd.Series(np.where(frame.X < 0, "left wing", "right wing"), name="wing")
    pair = cross_map(frame[name], frame.Y, E=2, tau=tau, exclusion=_EXCLUSION_RADIUS)
    vectors = pair.delay_vectors(0).set_axis([f"{name} now", f"{name}, τ = {tau} steps earlier"], axis=1)
    neighbor_table = pair.pair.build_manifold(0).find_neighbours()

    # A neighbour in the embedding is false if its full state is over half the attractor's radius away.
    states = frame.to_numpy()
    distances = np.linalg.norm(states[neighbor_table.neighbours] - states[neighbor_table.times, None], axis=2)
    attractor_radius = np.sqrt(frame.var().sum())
    has_false_neighbor = (distances > attractor_radius / 2).any(axis=1)

    correlation = vectors.corr().iat[0, 1]
    if measure_z:
        shape = "Z cannot tell the wings apart, so they lie on top of each other."
    elif has_false_neighbor.mean() > _MAX_FALSE_NEIGHBOR_FRACTION:
        shape = "The shadow is tangled: its path crosses itself."
    elif correlation > _MAX_COORDINATE_CORRELATION:
        shape = (
            f"The shadow is squeezed against the diagonal: its coordinates correlate at {correlation:.2f}."
        )
    else:
        shape = "The shadow opens both wings."
    summary = (
        f"{shape} {has_false_neighbor.mean():.0%} of its points (marked) have a false neighbour: one that is "
        "near in the shadow, but far away on the attractor. The neighbours estimate the third variable, Y, "
        f"with ρ = {format_decimal(pair.y_from_x)}."
    )
    series = frame[[name]].iloc[:_PLOTTED_ROW_COUNT].rename_axis("Step")
    false_neighbor_rows = tuple(neighbor_table.times[has_false_neighbor].tolist())
    panels = [
        PhasePortrait("The attractor", frame[["X", "Z"]].join(wing)),
        Curves(f"What we measure: {name} alone", series, {name: "accent"}, name),
        PhasePortrait(f"The shadow, from {name} and its past", vectors.join(wing), false_neighbor_rows),
    ]
    return View(panels, summary)


def _compute_five_steps_view(*, time: int, reverse: bool) -> View:
    frame = simulate("coupled_logistic", L=300, r_x=3.7, r_y=3.7, beta_xy=0.0, beta_yx=0.32)
    target, source = ("Y", "X") if reverse else ("X", "Y")
    pair = cross_map(frame[target], frame[source], E=2)
    target_vectors, source_vectors = (
        pair.delay_vectors(series_index).set_axis([f"{name} now", f"{name} one step earlier"], axis=1)
        for series_index, name in enumerate((target, source))
    )
    neighbor_table = pair.pair.build_manifold(1).find_neighbours()
    row_index = np.flatnonzero(neighbor_table.times == time)[0]
    neighbors = tuple(neighbor_table.neighbours[row_index].tolist())
    distances = np.linalg.norm(source_vectors.loc[list(neighbors)] - source_vectors.loc[time], axis=1)
    weights = pd.DataFrame(
        {"distance": distances, "weight": neighbor_table.weights[row_index]}, pd.Index(neighbors, name="time")
    )
    points = pair.estimates()[["x", "x_from_y"]].set_axis([target, f"{target}, from {source}"], axis=1)
    observed, estimate = points.loc[time]
    skill = format_decimal(pair.x_from_y)
    source_role, target_role = _COLOR_ROLES[source], _COLOR_ROLES[target]
    panels = [
        Neighborhood(f"1, 2. Neighbours in {source}", source_vectors, source_role, time, neighbors),
        Weights("3. Nearer weighs more", weights),
        Neighborhood(f"4. Those times in {target}", target_vectors, target_role, time, neighbors, estimate),
        Estimates(f"5. All times: ρ = {skill}", points, target_role, time),
    ]
    weighted_sum = " + ".join(
        f"{weight:.2f} × {frame[target][neighbor]:.3f}" for neighbor, weight in weights["weight"].items()
    )
    if reverse:
        conclusion = f"ρ is only {skill}: X's history holds next to no trace of Y, because Y does not drive X"
    else:
        conclusion = f"ρ = {skill}: Y's history recovers X, because X drives Y"
    summary = (
        f"{source} at time {time} looks most like it did at times {neighbors[0]}, {neighbors[1]} and "
        f"{neighbors[2]}. {target} at those times gives {weighted_sum} ≈ {estimate:.3f} (dashed), and the "
        f"true value is {observed:.3f}. Over all times {conclusion}."
    )
    return View(panels, summary)


@cache
def _analyze_populations(coupling: float) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    """Return the series, their rolling correlation by window start, and their convergence summary."""
    frame = simulate(
        "coupled_logistic",
        L=1000,
        r_x=3.8,
        r_y=3.5,
        beta_xy=_REVERSE_COUPLING,
        beta_yx=coupling,
        x0=0.4,
        y0=0.2,
    )
    correlations = frame.X.rolling(_WINDOW_SIZE).corr(frame.Y).shift(1 - _WINDOW_SIZE).dropna()
    return frame, correlations, convergence(frame.X, frame.Y, E=2, samples=20).summary()


def _compute_mirage_view(*, start: int, coupling: float) -> View:
    frame, correlations, skills = _analyze_populations(coupling)
    window = frame.iloc[start : start + _WINDOW_SIZE].rename_axis("Step")
    panels = [
        Curves(f"One window of {_WINDOW_SIZE} steps", window, _COLOR_ROLES, "Population", y_range=(0, 1)),
        Curves(
            "The correlation in each window",
            correlations.to_frame("correlation").rename_axis("First step of the window"),
            {"correlation": "accent"},
            "Correlation",
            y_range=(-1, 1),
            reference_x=start,
        ),
        Skill("Cross-mapping, with more data", skills),
    ]
    forward_skill = format_decimal(skills["x_from_y"].iloc[-1])
    backward_skill = format_decimal(skills["y_from_x"].iloc[-1])
    if coupling:
        forward_trend = f"rises to {forward_skill}, as X drives Y"
    else:
        forward_trend = f"ends at {forward_skill}, as X does not drive Y"
    summary = (
        f"Here X and Y correlate at {format_decimal(correlations[start])}, and in other windows at anything "
        f"from {format_decimal(correlations.min())} to {format_decimal(correlations.max())}. The blue skill "
        f"{forward_trend}. The orange one rises to {backward_skill}, rightly: Y drives X at every setting, "
        f"with a strength of {_REVERSE_COUPLING}."
    )
    return View(panels, summary)


EMBEDDING = Lesson(
    key="embedding",
    title="One series rebuilds the whole",
    introduction="The Lorenz system moves on a butterfly with two wings. Suppose that we can measure only "
    "one of its variables. Plot that against its own value τ steps earlier, and a shadow of the butterfly "
    "appears.",
    task="Find a delay that opens both wings, and one that tangles them. Then measure Z: what is lost?",
    system="The Lorenz system, L = 2500",
    controls=(
        SliderControl("tau", "τ · Delay, in steps", 5, 1, 40),
        ToggleControl("measure_z", "Measure Z instead of X"),
    ),
    compute_view=_compute_embedding_view,
    code=f'''import causal_core as cc

lorenz = cc.parse_system("""{_LORENZ_EQUATIONS}""")
frame = cc.simulate(lorenz, L=2500)
measured = frame.Z if {{measure_z}} else frame.X
print(cc.cross_map(measured, frame.Y, E=2, tau={{tau}}).delay_vectors(0))''',
)
FIVE_STEPS = Lesson(
    key="five-steps",
    title="The five steps of cross-mapping",
    introduction="Here X drives Y, so Y's history carries a trace of X. CCM builds one series' shadow (1), "
    "finds the moments most like this one (2), weighs them (3), averages the other series over them (4), and "
    "compares with the truth (5).",
    task="Move the time (★). Do its neighbours (○) stay together in the other shadow? Then swap the roles.",
    system="Coupled logistic maps in which X drives Y, L = 300",
    controls=(
        SliderControl("time", "Time", 150, 1, 299),
        ToggleControl("reverse", "Estimate Y from X instead"),
    ),
    compute_view=_compute_five_steps_view,
    code="""import causal_core as cc

frame = cc.simulate("coupled_logistic", L=300, r_x=3.7, r_y=3.7, beta_xy=0.0, beta_yx=0.32)
pair = cc.cross_map(frame.X, frame.Y, E=2)
print(pair.estimates().loc[{time}], pair, sep="\\n")""",
)
MIRAGE = Lesson(
    key="mirage",
    title="Correlation comes and goes",
    introduction="Two populations follow fixed rules, yet they move together at some times and oppositely at "
    "others. Cross-mapping asks something steadier: does a larger library of past states give a better "
    "estimate?",
    task="Find a window where they rise together, and one where they oppose. Then take the coupling to zero.",
    system="Coupled logistic maps, L = 1000",
    controls=(
        SliderControl("start", "First step of the window", 60, 0, 970, 10),
        SliderControl("coupling", "How hard X drives Y", 0.1, 0, 0.3, 0.02),
    ),
    compute_view=_compute_mirage_view,
    code="""import causal_core as cc

frame = cc.simulate("coupled_logistic", r_x=3.8, r_y=3.5, beta_xy=0.02, beta_yx={coupling}, x0=0.4, y0=0.2)
print(frame.iloc[{start}:].head(30).corr())
print(cc.convergence(frame.X, frame.Y, E=2, samples=20).summary()[["x_from_y", "y_from_x"]])""",
)
