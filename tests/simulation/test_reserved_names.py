"""A user's variable or parameter can have any name, including those that the library reserves."""

import inspect

import pytest
from pandas.testing import assert_frame_equal

import causal_core as cc
from causal_core.simulation.reserved_names import RESERVED_KEYWORDS

TEMPLATE = "param {0} = 0.5\n{1}[t] = 0.5*{1}[t-1] + normal()\nY[t] = {0}*{1}[t-1] + normal()"
NAMES = [
    *RESERVED_KEYWORDS,
    *("system", "parameters", "delta", "method", "correct", "lambda", "None", "pi", "max"),
]
RESULT_COLUMNS = ["problem", "true_driver", "x_from_y", "outcome", "right", "runs", "granger", "index"]


def make_system(parameter="b", variable="X"):
    return cc.parse_system(TEMPLATE.format(parameter, variable))


def run_sweep_and_method_map(system):
    axes = {next(iter(system.parameters)): [0.0, 0.9]}
    return (
        cc.sweep(system, axes, L=60, E=2),
        cc.method_map(system, axes, L=60, seeds=1, methods=["delta", "granger"]),
    )


@pytest.fixture(scope="module")
def reference_grids():
    return run_sweep_and_method_map(make_system())


@pytest.mark.parametrize("function_name", ["simulate", "true_graph", "sweep", "method_map"])
def test_keyword_arguments_are_reserved(function_name):
    keywords = {
        argument.name
        for argument in inspect.signature(getattr(cc, function_name)).parameters.values()
        if argument.kind in (argument.KEYWORD_ONLY, argument.POSITIONAL_OR_KEYWORD)
    }
    assert keywords <= set(RESERVED_KEYWORDS)


@pytest.mark.parametrize("name", NAMES)
def test_parameter_accepts_any_name(name):
    system = make_system(parameter=name)
    keyword = next(iter(system.parameters))
    assert keyword in (name, f"{name}_")
    # eval proves that the keyword is valid in Python source, which ** unpacking would not.
    frame = eval(f"cc.simulate(system, L=30, seed=2, {keyword}=0.9)")
    assert_frame_equal(frame, cc.simulate(make_system(), L=30, seed=2, b=0.9), check_exact=True)
    assert cc.true_graph(system).edges == {("X", "Y")}
    assert cc.true_graph(system, **{keyword: 0}).edges == set()


@pytest.mark.parametrize("name", NAMES)
def test_variable_accepts_any_name(name):
    system = make_system(variable=name)
    assert list(cc.simulate(system, L=30)) == [name, "Y"]
    assert cc.true_graph(system).edges == {(name, "Y")}


def test_source_name_is_accepted_unless_function_has_that_argument():
    system = cc.parse_system("X[t] = tau + 10*progress + 100*lambda + 1000*L")
    frame = cc.simulate(system, L=5, tau=1, progress=2, L_=4, **{"lambda": 3})
    assert frame.X.tolist() == [4321] * 5


def test_derived_keyword_avoids_other_source_names():
    system = cc.parse_system("param tau = 1\nparam tau_ = 2\nX[t] = tau + 10*tau_")
    assert cc.simulate(system, L=1, tau__=3).X[0] == 23


@pytest.mark.parametrize("name", [*NAMES, *RESULT_COLUMNS])
def test_parameter_grid_is_invariant_to_parameter_name(name, reference_grids):
    grids = run_sweep_and_method_map(make_system(parameter=name))
    for cells, expected in zip(grids, reference_grids, strict=True):
        assert cells.columns.is_unique
        assert_frame_equal(cells.set_axis(expected.columns, axis=1), expected, check_exact=True)
        assert set(expected.columns) - set(cells.columns) == {"b"}
