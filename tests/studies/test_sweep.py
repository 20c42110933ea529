"""Cross-mapping over a grid of parameters."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import causal_core as cc
from causal_core import parallel
from causal_core.studies.diagnosis import grade_sign
from causal_core.studies.sweep import build_sweep_grid, compute_sign_agreement, grade_cells
from causal_core.studies.wording import describe_failed_cells, describe_sign_accuracy


def test_each_cell_equals_cross_map_of_its_simulation():
    cells = cc.sweep("timino_3", {"b": [0.5, 1], "E": [2, 4], "L": [80, 200]}, seed=4, tau=2, pair=("Z", "X"))
    assert len(cells) == 8
    assert set(cells.true_driver) == {"X"}
    for cell in cells.itertuples():
        frame = cc.simulate("timino_3", L=cell.L, seed=4, b=cell.b)
        expected = cc.cross_map(frame.Z, frame.X, E=cell.E, tau=2)
        assert cell.delta == expected.delta
        assert cell.delta_prime == expected.delta_prime
        assert cell.x_from_y == expected.x_from_y


def test_length_axis_selects_first_rows_of_table():
    frame = cc.simulate("linear", L=300)
    cells = cc.sweep(frame, {"L": [100, 300], "lag": [-1]})
    assert cells.delta.tolist() == [cc.cross_map(frame.X[:L], frame.Y[:L], lag=-1).delta for L in (100, 300)]


def test_array_and_dataframe_give_equal_results():
    frame = cc.simulate("timino_3", L=100)
    axes = {"E": [2, 3]}
    cells = cc.sweep(frame.to_numpy(), axes, pair=(2, 0))
    pd.testing.assert_frame_equal(cells, cc.sweep(frame, axes, pair=("Z", "X")))


@pytest.mark.parametrize("source", [np.arange(50.0), np.ones((3, 3, 3)), None, [["a", "b"]] * 30])
def test_invalid_source_is_rejected(source):
    with pytest.raises(cc.InputError):
        cc.sweep(source, {"E": [2]})


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        ({"unknown": [1]}, {}),
        ({"B": []}, {}),
        ({}, {}),
        (["B"], {}),
        ({"E": [0]}, {}),
        ({"B": [1]}, {"pair": ("X", "X")}),
    ],
)
def test_invalid_axes_or_pair_are_rejected(axes, options):
    with pytest.raises(cc.InputError):
        cc.sweep("linear", axes, **options)


@pytest.mark.parametrize(
    ("name", "keyword", "column"),
    [
        ("delta", "delta", "delta_"),
        ("problem", "problem", "problem_"),
        ("tau", "tau_", "tau_"),
        ("lambda", "lambda", "lambda"),
        ("progress", "progress", "progress"),
    ],
)
def test_parameter_with_reserved_name_can_be_swept(name, keyword, column):
    template = "param {0} = 1\nX[t] = normal()\nY[t] = {0}*X[t-1] + normal()"
    cells = cc.sweep(cc.parse_system(template.format(name)), {keyword: [0, 2], "tau": [1, 2]}, L=80)
    expected = cc.sweep(cc.parse_system(template.format("a")), {"a": [0, 2], "tau": [1, 2]}, L=80)
    pd.testing.assert_frame_equal(cells, expected.rename(columns={"a": column}))


def test_renamed_axis_does_not_collide_with_another_axis():
    system = cc.parse_system("X[t] = delta*normal()\nY[t] = delta_*X[t-1] + normal()")
    cells = cc.sweep(system, {"delta": [1], "delta_": [2]}, L=50)
    assert cells.columns.is_unique
    assert cells.delta__[0] == 1
    assert cells.delta_[0] == 2


def test_progress_increases_to_one():
    fractions = []
    cc.sweep("linear", {"B": np.linspace(0, 1, 100)}, L=50, progress=fractions.append)
    assert len(fractions) > 1
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_result_is_independent_of_executor_and_cpu_count(monkeypatch):
    axes = {"B": np.linspace(0, 2, 40), "seed": [0, 1]}
    expected = cc.sweep("linear", axes, L=100)
    with ThreadPoolExecutor(5) as executor:
        cells = cc.sweep("linear", axes, L=100, executor=executor)
    pd.testing.assert_frame_equal(cells, expected, check_exact=True)
    monkeypatch.setattr(parallel, "CPU_COUNT", 1)
    pd.testing.assert_frame_equal(cc.sweep("linear", axes, L=100), expected, check_exact=True)


def test_cell_is_nan_exactly_if_it_has_problem():
    system = cc.parse_system("X[t] = a*X[t-1] + s*normal()\nY[t] = X[t-1] + normal()")
    cells = cc.sweep(system, {"a": [0.5, 9], "s": [0, 1], "L": [4, 300]})
    assert (cells.delta.isna() == (cells.problem != "")).all()
    # The literals are part of the exported format.
    assert set(cells.problem) == {
        "",
        "The system diverges",
        "A series is constant",
        "Too few rows for these settings",
    }


def test_circuit_sweep_matches_published_signs():
    axes = {"Omega": np.arange(0.1, 1.5, 0.02)}
    cells = cc.sweep("rl_circuit", axes, E=2, standardize=False, pair=("I", "V"))
    assert 0 < compute_sign_agreement(cells, "delta", "I").mean() < 1
    assert compute_sign_agreement(cells, "delta_prime", "I").all()
    assert (cells.delta_prime > 0).all()


def test_accuracy_description_reports_single_wrong_cell():
    cells = pd.DataFrame({"delta": [-1.0] * 999 + [1.0], "true_driver": "X", "problem": ""})
    assert describe_sign_accuracy(cells, "delta", "X") == "is right in 999 of 1,000 cells and wrong in 1."


def test_accuracy_description_counts_every_cell():
    cells = cc.sweep("coupled_logistic", {"beta_xy": [0, 0.1, 5], "beta_yx": [0, 0.1]}, L=400, E=3)
    expected = "is right in 2 of 6 cells, wrong in 1, undecided in 1 and undefined in 2."
    assert describe_sign_accuracy(cells, "delta", "X") == expected


@pytest.mark.parametrize("name", cc.built_in_systems())
def test_cell_has_grade_of_its_run(name):
    system = cc.built_in_systems()[name]
    axes = {
        keyword: sorted({parameter.low, max(parameter.low, 0), parameter.initial_value})
        for keyword, parameter in list(system.parameters.items())[:2]
    }
    cells = cc.sweep(name, axes, L=100)
    for statistic in ("delta", "delta_prime", "delta_double_prime"):
        outcomes = grade_cells(cells, statistic, system.observed[0])
        assert not outcomes.empty
        for index, outcome in outcomes.items():
            parameters = {keyword: cells.iat[index, column] for column, keyword in enumerate(axes)}
            frame = cc.simulate(name, L=100, **parameters)
            pair = cc.cross_map(frame.iloc[:, 0], frame.iloc[:, 1])
            truth = cc.true_graph(name, **parameters)
            assert outcome == grade_sign(getattr(pair, statistic), pair.names, truth).outcome


def test_sweep_without_pai_has_same_delta():
    cells = build_sweep_grid("linear", {"B": [0, 1]}, L=100, with_pai=False).compute_all()
    pd.testing.assert_frame_equal(cells, cc.sweep("linear", {"B": [0, 1]}, L=100)[cells.columns])
    assert "delta_prime" not in cells


def test_description_of_failed_sweep_has_reason_and_remedy():
    description = describe_failed_cells(cc.sweep("linear", {"E": [9, 10]}, tau=30, L=50))
    assert description.startswith("Every cell is grey: too few rows")
    assert "Lower E" in description


def test_long_cell_reports_progress_and_can_be_cancelled():
    def cancel_computation(fraction):
        raise TimeoutError(fraction)

    frame = cc.simulate("linear", L=60_000)
    grid = build_sweep_grid(frame, {"E": [2, 3]})
    with pytest.raises(TimeoutError):
        next(grid.compute_chunks(progress=cancel_computation))
    assert grid.completed_count == 0

    fractions = []
    assert list(grid.compute_chunks(progress=fractions.append)) == [0.5, 1]
    assert fractions == sorted(fractions)
    assert 0 < fractions[0] < 0.05
    assert fractions[-1] == 1
    assert grid.to_frame().delta_prime[1] == cc.cross_map(frame.X, frame.Y, E=3).delta_prime
