import pandas as pd
import pytest

import causal_core as cc
from causal_core.graph import Graph, grade
from causal_core.studies.method_map import (
    DEFAULT_METHODS,
    METHOD_TITLES,
    aggregate_outcomes,
    build_method_grid,
    classify_grade,
    select_typical_seed,
)
from causal_core.studies.wording import describe_method_ranking, find_undecided_methods

XY, YX, XZ = ("X", "Y"), ("Y", "X"), ("X", "Z")
FAST_METHODS = ["delta", "granger"]


def build_graph(edges, **fields):
    return Graph(method="", names=("X", "Y", "Z"), reason="", lags=dict.fromkeys(edges, ()), **fields)


@pytest.mark.parametrize(
    ("claimed", "true_edges", "expected"),
    [
        (build_graph([XY]), [XY], "right"),
        (build_graph([]), [], "right"),
        (build_graph([XY, XZ]), [XY], "right"),  # only the pair is graded
        (build_graph([], decided=False), [], "undecided"),
        (build_graph([XZ], unknown=frozenset([XY])), [XY], "undecided"),
        (build_graph([XY]), [XY, YX], "missed"),
        (build_graph([XY, YX]), [XY], "wrong"),
        (build_graph([YX]), [XY], "wrong"),
    ],
)
def test_answer_about_pair_is_classified(claimed, true_edges, expected):
    assert classify_grade(grade(claimed, build_graph(true_edges), pair=XY)) == expected


@pytest.fixture(scope="module")
def default_map():
    fractions = []
    cells = cc.method_map("timino_5", {"b": [0, 1]}, L=150, seeds=2, seed=7, progress=fractions.append)
    return cells, fractions


def test_default_map_has_row_for_each_method_and_cell(default_map):
    cells, _ = default_map
    assert cells.method.tolist() == [key for key in DEFAULT_METHODS for _ in range(2)]
    assert {"verdict", "delta", "delta_prime", "tested_ccm", "timino", "granger", "var_lingam"} <= set(
        cells.method
    )
    assert (cells.runs == 2).all()


def test_progress_increases_to_one(default_map):
    _, fractions = default_map
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_outcome_fractions_match_individual_runs(default_map):
    cells = default_map[0].set_index(["method", "b"])
    assert (cells.right + cells.undecided + cells.wrong == 1).all()
    assert cells.wrong["delta", 0] == 1  # a sign always claims a link
    edge_sets = [cc.granger(cc.simulate("timino_5", L=150, seed=seed)).edges for seed in (7, 8)]
    missed_fraction = edge_sets.count(set()) / 2
    assert missed_fraction > 0
    assert cells.right["granger", 1] == edge_sets.count({XY}) / 2
    assert cells.missed["granger", 1] == missed_fraction
    assert cells.undecided["granger", 1] == missed_fraction


@pytest.mark.parametrize(("options", "expected"), [({}, 0), ({"pair": XZ}, 1)])
def test_chain_is_graded_on_series_that_methods_get(options, expected):
    system = cc.parse_system("X[t] = normal()\nY[t] = b*X[t-1] + normal()\nZ[t] = Y[t-1] + normal()")
    cells = cc.method_map(system, {"b": [1]}, seeds=1, methods=["cross_correlation"], **options)
    assert cells.right.item() == expected  # it finds X → Z, which is an edge only if Y is left out


@pytest.mark.parametrize(("pair", "expected"), [(None, False), (XZ, True)])
def test_default_methods_include_signs_only_for_two_series(pair, expected):
    grid = build_method_grid("timino_3", {"b": [1]}, pair=pair)
    assert (grid.shape[-1] == len(DEFAULT_METHODS)) == expected


def test_requested_sign_restricts_all_methods_to_first_two_series():
    options = {"L": 100, "seeds": 2, "methods": FAST_METHODS}
    expected = cc.method_map("timino_3", {"b": [1]}, pair=XY, **options)
    pd.testing.assert_frame_equal(cc.method_map("timino_3", {"b": [1]}, **options), expected)


def test_map_offers_every_registered_method_and_both_signs():
    assert set(METHOD_TITLES) == {spec.key for spec in cc.list_methods()} | {"delta", "delta_prime"}


def test_unknown_method_raises_input_error():
    with pytest.raises(cc.InputError, match="grangr"):
        cc.method_map("timino_5", {"b": [0]}, methods=["grangr"])


def test_deterministic_system_runs_once_unless_it_diverges():
    cells = cc.method_map("coupled_logistic", {"beta_xy": [0.0, 5.0]}, L=99, methods=FAST_METHODS)
    assert cells.runs.tolist() == [1, 0, 1, 0]
    assert describe_method_ranking(cells[cells.runs == 0]).startswith(
        "Every cell is blank: the system diverges"
    )


@pytest.mark.parametrize(
    ("name", "column"),
    [("delta", "delta"), ("method", "method_"), ("right", "right_"), ("why", "why_"), ("seed", "seed_")],
)
def test_parameter_name_may_collide_with_result_column(name, column):
    def compute_map(name):
        system = cc.parse_system(f"param {name} = 1\nX[t] = normal()\nY[t] = {name}*X[t-1] + normal()")
        return cc.method_map(system, {name: [0, 2]}, L=80, seeds=2, methods=FAST_METHODS)

    pd.testing.assert_frame_equal(compute_map(name), compute_map("a").rename(columns={"a": column}))


def test_unfinished_map_counts_only_computed_runs():
    grid = build_method_grid("timino_5", {"b": [0, 0.5, 1]}, L=80, seeds=2, methods=FAST_METHODS)
    for _ in grid.compute_chunks():
        if grid.completed_count == 5:
            break
    assert aggregate_outcomes(grid.to_frame()[grid.computed_mask]).runs.sum() == 5


def test_method_undecided_in_every_run_reports_its_reason():
    runs = build_method_grid("linear", {"B": [0.5, 1]}, L=99, seeds=1, methods=FAST_METHODS).compute_all()
    reasons = find_undecided_methods(runs)
    assert list(reasons) == ["Granger"]
    assert "needs noise" in reasons["Granger"]


@pytest.mark.parametrize(
    ("outcomes", "expected"), [(["wrong", "right", "right"], 4), (["right", "undecided", "wrong"], 5)]
)
def test_typical_seed_has_most_frequent_outcome_or_worst_in_tie(outcomes, expected):
    assert select_typical_seed(pd.DataFrame({"seed": [3, 4, 5], "outcome": outcomes})) == expected
