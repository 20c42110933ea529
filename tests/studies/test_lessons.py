"""Each lesson's summary agrees with its data at every setting, and its task can be completed.

The summaries are the product here, so these tests parse them and compare them with the panels' values.
"""

import re
from functools import cache
from itertools import product

import numpy as np
import plotly.graph_objects as go
import pytest
from scipy.spatial import KDTree

import causal_core as cc
from causal_core.reporting.lesson_panels import render_panel
from causal_core.studies.lessons import LESSONS
from causal_core.studies.lessons.panels import Residuals, SliderControl
from causal_core.studies.papers.panels import Curves

MAX_SUMMARY_LENGTH = 3 * 110  # three lines on the page
NUMBER_PATTERN = r"([-+]?\d+(?:\.\d+)?(?:e-\d+)?)"


@cache
def compute_cached_view(key, *values):
    names = [control.name for control in LESSONS[key].controls]
    return LESSONS[key].compute_view(**dict(zip(names, values, strict=True)))


def compute_view(key, **overrides):
    settings = {control.name: control.default for control in LESSONS[key].controls} | overrides
    return compute_cached_view(key, *settings.values())


def list_control_values(control):
    if not isinstance(control, SliderControl):
        return [False, True]
    values = np.arange(control.low, control.high + control.step / 2, control.step)
    return values.round(2).astype(type(control.step)).tolist()


def assert_view_is_displayable(view):
    assert not re.search(r"\bnan\b", view.summary)
    assert len(view.summary) < MAX_SUMMARY_LENGTH
    for panel in view.panels:
        if isinstance(panel, Curves) and panel.y_range:
            assert panel.table.min(axis=None) >= panel.y_range[0]
            assert panel.table.max(axis=None) <= panel.y_range[1]


def iterate_views(key):
    """Yield each combination of the two controls' values, followed by its view."""
    for values in product(*map(list_control_values, LESSONS[key].controls)):
        view = compute_cached_view(key, *values)
        assert_view_is_displayable(view)
        yield *values, view


def parse_numbers(view, pattern):
    """Return the number in the summary at each # of the regular expression ``pattern``."""
    match = re.search(pattern.replace("#", NUMBER_PATTERN), view.summary.replace("−", "-"))
    assert match, view.summary
    return [float(number) for number in match.groups()]


@pytest.mark.parametrize("key", LESSONS)
def test_lesson_renders_and_code_runs_at_control_limits(key, capsys):
    lesson = LESSONS[key]
    minimums = {control.name: list_control_values(control)[0] for control in lesson.controls}
    maximums = {control.name: list_control_values(control)[-1] for control in lesson.controls}
    for settings in (minimums, maximums):
        for panel in compute_view(key, **settings).panels:
            assert go.Figure(render_panel(panel).figure.to_dict()).data
    exec(lesson.code.format(**maximums), {})
    assert capsys.readouterr().out.strip()


def find_reference_neighbors(times, vectors):
    """Return the times of each vector's three nearest neighbours that are over 25 steps away."""
    candidates = times[KDTree(vectors).query(vectors, 30)[1]]
    is_excluded = abs(candidates - times[:, None]) <= 25
    return np.take_along_axis(candidates, np.argsort(is_excluded, axis=1, kind="stable")[:, :3], axis=1)


@pytest.mark.slow
def test_embedding_summary_matches_false_neighbor_fraction():
    namespace = {}
    exec(LESSONS["embedding"].code.format(tau=1, measure_z=False), namespace)
    states = namespace["frame"].to_numpy()
    shapes = {}
    for tau, measure_z, view in iterate_views("embedding"):
        portrait = view.panels[2]
        times = portrait.points.index.to_numpy()
        neighbors = find_reference_neighbors(times, portrait.points.iloc[:, :2].to_numpy())
        distances = np.linalg.norm(states[neighbors] - states[times, None], axis=2)
        false_fraction = (distances > 7.37).any(axis=1).mean()  # half the attractor's radius
        assert parse_numbers(view, "#% of its points")[0] == pytest.approx(100 * false_fraction, abs=1)
        assert len(portrait.false_neighbor_rows) / len(times) == pytest.approx(false_fraction, abs=0.005)
        other_wing_fraction = (states[neighbors, 0] * states[times, None, 0] < 0).mean()
        assert (other_wing_fraction > 0.3) == measure_z
        assert ("cannot tell the wings apart" in view.summary) == measure_z
        if not measure_z:
            shapes[tau] = re.search("squeezed|opens|tangled", view.summary)[0]
            assert (shapes[tau] == "tangled") == (false_fraction > 0.1)
    assert [shapes[tau] for tau in (1, 5, 20, 40)] == ["squeezed", "opens", "tangled", "tangled"]


@pytest.mark.parametrize(("time", "reverse"), [(1, False), (150, False), (299, True)])
def test_five_steps_match_published_algorithm(time, reverse):
    source, weights, target, estimates = compute_view("five-steps", time=time, reverse=reverse).panels
    distances = np.hypot(*(source.vectors - source.vectors.loc[time]).to_numpy().T)
    nearest_rows = np.argsort(distances)[1:4]
    expected_times = source.vectors.index[nearest_rows]
    expected_weights = np.exp(-distances[nearest_rows] / distances[nearest_rows[0]])
    expected_weights /= expected_weights.sum()
    assert source.neighbors == tuple(expected_times)
    assert target.neighbors == tuple(expected_times)
    assert np.allclose(weights.table, np.column_stack([distances[nearest_rows], expected_weights]))
    assert target.estimate == pytest.approx(expected_weights @ target.vectors.loc[expected_times].iloc[:, 0])
    assert estimates.points.loc[time].iloc[1] == target.estimate


@pytest.mark.slow
def test_five_steps_summary_has_correct_sum_and_direction():
    for time, reverse, view in iterate_views("five-steps"):
        points = view.panels[3].points
        *factors, estimate, observed = parse_numbers(view, r"# × # \+ # × # \+ # × # ≈ # .* true value is #")
        assert np.dot(factors[::2], factors[1::2]) == pytest.approx(estimate, abs=0.015)
        assert [observed, estimate] == pytest.approx(points.loc[time].tolist(), abs=0.0006)
        if reverse:
            (skill,) = parse_numbers(view, "ρ is only #.* Y does not drive X")
            assert skill < 0.25
        else:
            (skill,) = parse_numbers(view, "ρ = #.* X drives Y")
            assert skill > 0.9
        assert skill == pytest.approx(np.corrcoef(points.T)[0, 1], abs=0.005)


@pytest.mark.slow
def test_mirage_correlation_changes_sign_while_skill_converges():
    for _, coupling, view in iterate_views("mirage"):
        window, _, skill = view.panels
        correlation, minimum, maximum = parse_numbers(view, "correlate at #, .* from # to #")
        assert correlation == pytest.approx(np.corrcoef(window.table.to_numpy().T)[0, 1], abs=0.0051)
        assert minimum <= correlation <= maximum
        assert minimum < -0.4
        assert maximum > 0.4

        forward, backward = skill.summary.x_from_y.to_numpy(), skill.summary.y_from_x.to_numpy()
        pattern = "rises to #, as X drives Y" if coupling else "ends at #, as X does not"
        skills = parse_numbers(view, f"blue skill {pattern}.* orange one rises to #, rightly: Y drives X")
        assert skills == pytest.approx([forward[-1], backward[-1]], abs=0.0051)
        assert backward[-1] > backward[0] + 0.25
        assert (forward[-1] > forward[0] + 0.25) == (coupling > 0)


@pytest.mark.slow
def test_circuit_summary_matches_selected_frequency():
    for frequency, E, view in iterate_views("circuit"):
        cells = view.panels[1].cells
        (delta,) = cells.delta[np.isclose(cells.Omega, frequency)]
        assert parse_numbers(view, "Δ = # reads") == pytest.approx([delta], rel=0.05)
        assert ("which is right" in view.summary) == (delta < 0)
        assert parse_numbers(view, "wrong at # of #") == [(cells.delta >= 0).sum(), 200]
        assert (cells.delta > 0).any()
        if frequency in (0.05, 1.9):
            frame = cc.simulate("rl_circuit", Omega=frequency)
            assert delta == pytest.approx(cc.cross_map(frame.V, frame.I, E=E, standardize=False).delta)


@pytest.mark.slow
def test_pai_summary_counts_signs():
    for power, _, view in iterate_views("pai"):
        ccm, pai, independent = (panel.cells[panel.statistic] for panel in view.panels)
        expected = [10.0**power, sum(ccm < 0), 50, sum(pai < 0)]
        assert parse_numbers(view, "by #, Δ is right at # of # .* at #") == expected
        assert parse_numbers(view, "# times and .* # times") == [sum(independent < 0), sum(independent > 0)]


@pytest.mark.slow
def test_units_change_pai_but_not_ccm():
    ccm, pai, _ = compute_view("pai").panels
    rescaled_ccm, rescaled_pai, _ = compute_view("pai", power=3).panels
    assert np.allclose(ccm.cells.delta, rescaled_ccm.cells.delta, atol=1e-9)
    assert (pai.cells.delta_prime < 0).all()
    assert (rescaled_pai.cells.delta_prime < 0).mean() < 0.5


@pytest.mark.slow
def test_autocorrelation_biases_pai():
    assert 0.2 < (compute_view("pai").panels[2].cells.delta_prime < 0).mean() < 0.8
    assert (compute_view("pai", memory=0.9).panels[2].cells.delta_prime < 0).all()


def classify_residual_pattern(panel):
    if isinstance(panel, Residuals):
        x, y = panel.points.to_numpy().T
        return "a diamond" if y[abs(x) > 1.5 * x.std()].std() < 0.6 * y.std() else "only noise"
    means = panel.table["mean"].to_numpy()
    return "a tilt" if (np.diff(means) > 0).sum() >= 3 and means[-1] - means[0] > 0.15 else "only noise"


@pytest.mark.slow
def test_residual_descriptions_match_plotted_patterns():
    for _, _, view in iterate_views("residuals"):
        forward, backward, answer = view.panels
        backward_pattern = classify_residual_pattern(backward)
        assert classify_residual_pattern(forward) == "only noise"
        assert "only noise is left" in forward.title
        assert f"{backward_pattern} is left" in backward.title
        assert f"X from Y leaves {backward_pattern}" in view.summary
        assert not re.search(r"correlation[^.]*\.\d+[^.]*p [=<]", view.summary)  # p is not the correlation's
        assert answer.graph.edges == (set() if backward_pattern == "only noise" else {("X", "Y")})


@pytest.mark.parametrize(
    ("settings", "expected_edges", "expected_text"),
    [
        ({}, {("X", "Y")}, "X drives Y"),
        ({"gaussian": True}, set(), "both directions pass"),
        ({"gaussian": True, "memory": 0.5}, {("X", "Y")}, "X drives Y"),
    ],
)
def test_direction_is_identifiable_unless_gaussian_and_iid(settings, expected_edges, expected_text):
    """Theorem 1 of the TiMINo paper."""
    view = compute_view("residuals", **settings)
    assert view.panels[-1].graph.edges == expected_edges
    assert expected_text in view.summary


def find_false_positive_methods(graphs):
    return [title for title, graph in graphs.items() if graph.edges & {("X", "Y"), ("Y", "X")}]


def assert_summary_lists_methods(view, graphs):
    match = re.search(r"Fooled[^:]*: ([^.]*)\.", view.summary)
    listed_titles = re.split(", | and ", match[1]) if match else []
    assert listed_titles == find_false_positive_methods(graphs)
    for title in graphs:
        assert title in view.summary


@pytest.mark.slow
def test_timino_is_undecided_until_confounder_is_observed():
    for memory, measured, view in iterate_views("confounder"):
        truth, *answers = view.panels
        graphs = {panel.title.partition(":")[0]: panel.graph for panel in answers}
        assert_summary_lists_methods(view, graphs)
        if not measured:
            assert "Granger" in find_false_positive_methods(graphs)
        if "declines" in view.summary:
            assert view.summary.count("Undecided: TiMINo.") == 1
        expected_edges = truth.graph.edges if measured else set()
        for panel in answers:
            if panel.title.endswith("right"):
                assert panel.graph.edges == expected_edges
        if memory == 0.2:
            assert graphs["TiMINo"].decided == measured
            assert graphs["TiMINo"].edges == expected_edges


@pytest.mark.slow
def test_persistent_confounder_gives_granger_reverse_edge():
    assert ("Y", "X") in compute_view("confounder", memory=0.95).panels[1].graph.edges


@pytest.mark.slow
def test_deseasonalizing_reduces_false_positives():
    false_positives = {}
    for strength, removed, view in iterate_views("season"):
        graphs = view.panels[1].graphs
        assert_summary_lists_methods(view, graphs)
        false_positives[strength, removed] = set(find_false_positive_methods(graphs))
    assert len(false_positives[1, False]) >= 4
    assert "The verdict" not in false_positives[1, False]
    assert len(false_positives[1, True]) < len(false_positives[1, False]) - 1
    assert set.intersection(*false_positives.values()) == {"Sign of Δ"}


def get_next_day_response(curves, label):
    return [curves.table.at[1, label + suffix] for suffix in ("", " low", " high")]


@pytest.mark.slow
def test_confounder_biases_ozone_effect_only_while_hidden():
    hidden_assessments = {}
    for push, measured, view in iterate_views("ozone"):
        _, verdict, curves = view.panels
        original = parse_numbers(view, r"temperature drives ozone: .* raises .* by # .* interval # to #")
        assert original == pytest.approx(get_next_day_response(curves, "the file"), abs=0.051)
        if not push and not measured:
            continue
        confounded = parse_numbers(view, r"the estimate is # \(# to #\)")
        assert confounded == pytest.approx(get_next_day_response(curves, "with Z"), abs=0.051)
        assert ("no longer" in view.summary) == (("temperature", "ozone") not in verdict.graph.edges)

        (size, low, high), original_size = get_next_day_response(curves, "with Z"), original[0]
        is_accurate = {
            "agrees": abs(size - original_size) < 1,
            "from zero": low <= 0 <= high,
            "wrong sign": high < 0,
            "too large": size > original_size,
            "too small": low > 0 and high < original_size,
        }
        assessment = re.search("|".join(is_accurate), view.summary)[0]
        assert is_accurate[assessment]
        if measured:
            assert assessment == "agrees"
        else:
            hidden_assessments[push] = assessment
    assert hidden_assessments[-30] == "wrong sign"
    assert hidden_assessments[30] == "too large"


@pytest.mark.slow
def test_methods_lesson_shows_where_each_family_fails():
    outcomes = compute_view("methods").panels[0].outcomes
    assert set(outcomes.index) >= {spec.short_title for spec in cc.list_methods()}
    assert outcomes.loc[["Tested CCM", "Granger"], "Chaos"].tolist() == ["right", "wrong"]
    assert outcomes.loc[["PCMCI+", "Cross-correlation"], "Shared Z"].tolist() == ["right", "wrong"]
    assert compute_view("methods", measured=False).panels[0].outcomes.loc["PCMCI+", "Shared Z"] == "wrong"
