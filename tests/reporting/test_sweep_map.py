import re

import numpy as np
import pandas as pd
import pytest

from causal_core.reporting.caption import get_caption
from causal_core.reporting.sweep_map import plot_sweep
from tests.reporting.helpers import validate_figure

TITLES = {"a": "<b>a", "b": "b"}
PROBLEM = "The system diverges"


def build_cells(values):
    """Build the table of a sweep in which ``values[a, b]`` is Δ′ and X is the true driver."""
    a, b = np.indices(values.shape).reshape(2, -1)
    problems = np.where(np.isnan(values.ravel()), PROBLEM, "")
    return pd.DataFrame(
        {"a": a, "b": b, "delta_prime": values.ravel(), "true_driver": "X", "problem": problems}
    )


def plot_values(values, names=("X", "Y"), **options):
    return validate_figure(plot_sweep(build_cells(values), "delta_prime", TITLES, names, **options))


def parse_segments(shape):
    return np.array(re.split("[ML,]", shape.path)[1:], float).reshape(-1, 2, 2)


@pytest.fixture(scope="module")
def step_figure():
    """An 8 × 8 map that is positive for a ≥ 6 and NaN for b = 7."""
    values = np.full((8, 8), -1.0)
    values[6:] = 3.0
    values[:, 7] = np.nan
    return plot_values(values)


def test_color_scale_is_symmetric(step_figure):
    assert step_figure.data[0].zmin == -step_figure.data[0].zmax


def test_axis_title_is_escaped(step_figure):
    assert step_figure.layout.xaxis.title.text == "&lt;b&gt;a"


def test_zero_contour_follows_sign_change_and_skips_nan_cells(step_figure):
    contour = parse_segments(step_figure.layout.shapes[0])
    assert (contour[..., 0] == 5.5).all()
    assert sorted(contour[..., 1].mean(axis=1)) == list(range(7))


def test_crosses_mark_cells_with_wrong_sign(step_figure):
    _, crosses = map(parse_segments, step_figure.layout.shapes)
    centers = {tuple(center) for center in crosses.mean(axis=1).round(5)}
    assert centers == {(a, b) for a in (6, 7) for b in range(7)}


def test_every_sign_of_unlinked_pair_has_cross():
    cells = build_cells(np.array([[-1.0, 1.0], [1.0, -1.0]])).assign(true_driver="", unlinked=True)
    figure = plot_sweep(cells, "delta_prime", TITLES, ("X", "Y"))
    assert len(parse_segments(figure.layout.shapes[-1])) == 2 * len(cells)


def test_crosses_of_dense_map_are_at_least_one_pixel_wide():
    assert plot_values(np.ones((51, 51))).layout.shapes[-1].line.width >= 1


@pytest.mark.parametrize("mark", ["×", "Black lines", "Grey: the system diverges"])
def test_export_key_explains_mark(step_figure, mark):
    assert mark in get_caption(step_figure).key


def test_curve_selects_point_by_x_alone():
    figure = plot_sweep(build_cells(np.ones((5, 1))), "delta_prime", {"a": "a"}, ("X", "Y"))
    assert figure.layout.hovermode == "x"


def test_hover_label_reports_problem_of_nan_cell(step_figure):
    assert any(PROBLEM in (trace.hovertemplate or "") for trace in step_figure.data)


def test_isolated_cell_has_cross_but_no_contour():
    values = np.full((9, 9), -1.0)
    values[4, 4] = 1
    assert len(plot_values(values).layout.shapes) == 1


def test_noise_has_almost_no_contour():
    values = np.random.default_rng(0).normal(size=(50, 50))
    assert len(parse_segments(plot_values(values).layout.shapes[0])) < 0.03 * values.size


def test_color_bar_names_statistic(step_figure):
    assert "Δ′" in step_figure.data[0].colorbar.ticktext[1]


def test_partial_map_is_labeled_and_marks_only_computed_cells():
    figure = plot_values(np.ones((3, 3)), is_computed=np.arange(9) < 2)
    assert [annotation.text for annotation in figure.layout.annotations] == ["Partial: 2 of 9 cells"]
    assert len(parse_segments(figure.layout.shapes[0])) == 4  # two segments per cross


def test_complete_map_has_no_partial_label():
    assert not plot_values(np.ones((3, 3))).layout.annotations


def test_legend_keeps_direction_with_long_names():
    names = [
        f"Mean daily discharge in cubic metres a second at the gauge of {city}" for city in ("Ulm", "Linz")
    ]
    figure = plot_values(np.ones((2, 2)), names)
    negative_label, positive_label = (trace.name for trace in figure.data[-2:])
    assert re.search("Ulm.*drives.*Linz", negative_label)
    assert re.search("Linz.*drives.*Ulm", positive_label)
    assert max(map(len, negative_label.split(" <br>"))) <= 45
    assert figure.layout.height > 430
