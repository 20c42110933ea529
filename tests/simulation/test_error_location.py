"""An error in a system with one mistake is at the line of that mistake."""

import pytest

import causal_core as cc
from causal_core.simulation.divergence import DivergenceError
from causal_core.simulation.model import EquationError

PREDATOR_PREY = """param alpha = 1.1
param beta = 0.4
param delta = 0.1
param gamma = 0.4
dx/dt = alpha*x - beta*x*y
dy/dt = delta*x*y - gamma*y
start x = 10
start y = 5
step 0.5"""
PREY_LINE, PREDATOR_LINE = 5, 6


def capture_error(text):
    """Run `text` as the editor does, with each undeclared parameter at its slider's initial value."""
    with pytest.raises(EquationError) as error_info:
        system = cc.parse_system(text)
        cc.simulate(system, **{name: item.initial_value for name, item in system.parameters.items()})
    return error_info.value


@pytest.mark.parametrize(
    ("correct", "mistyped", "expected_line", "expected_text"),
    [
        ("- gamma*y", "+ gamma*y", PREDATOR_LINE, "y grows without bound"),
        ("- gamma*y", "+ gamma*y", PREDATOR_LINE, "fed by x (line 5)"),
        ("beta*x*y", "beta*xy", PREY_LINE, "Did you mean x*y?"),
        ("delta*x*y", "delta*xy", PREDATOR_LINE, "Did you mean x*y?"),
        ("delta*x*y", "delta*X*y", PREDATOR_LINE, "Did you mean x?"),
        ("beta*x*y", "beta*x*Y", PREY_LINE, "Did you mean y?"),
        ("start y = 5", "", PREDATOR_LINE, "'start y = "),
        ("dy/dt", "dY/dt", PREDATOR_LINE, "Did you mean y?"),
        ("dx/dt", "dX/dt", PREY_LINE, "Did you mean x?"),
        ("start y", "start Y", 8, "Did you mean y?"),
        ("start y = 5", "y0 = 5", 8, "'start y = 5'"),
        ("start y = 5", "y_0 = 5", 8, "'start y = 5'"),
        ("start y = 5", "y = 5", 8, "'start y = 5'"),
        ("start y = 5", "z0 = 5", 8, "'param z0 = 5'"),
        ("step 0.5", "dt = 0.5", 9, "'step 0.5'"),
        ("step 0.5", "step=0.5", 9, "'step 0.5'"),
    ],
)
def test_error_is_at_mistyped_line_and_names_correction(correct, mistyped, expected_line, expected_text):
    error = capture_error(PREDATOR_PREY.replace(correct, mistyped))
    assert error.line == expected_line
    assert expected_text in error.message


@pytest.mark.parametrize("step", [0.05, 0.2, 1])
@pytest.mark.parametrize("predator_start", [0.5, 5, 20])
def test_runaway_predator_is_named_at_any_step_and_start(step, predator_start):
    text = PREDATOR_PREY.replace("- gamma", "+ gamma").replace("step 0.5", f"step {step}")
    assert capture_error(text.replace("y = 5", f"y = {predator_start}")).line == PREDATOR_LINE


@pytest.mark.parametrize(
    "other_equation",
    [
        "other[t] = 0.5*other[t-1] + 1000*source[t]",
        "other[t] = source[t-1]^2",
        "other[t] = 0.1*t",
        "other[t] = 0.99*other[t-1] + 1",
        "other[t] = 1 - cos(0.1*t)",
        "other[t] = normal()",
    ],
)
def test_unstable_variable_is_named_and_not_its_follower_or_stable_input(other_equation):
    input_term = "" if "source" in other_equation else " + other[t-1]"
    assert capture_error(f"{other_equation}\nsource[t] = 2*source[t-1] + normal(){input_term}").line == 2


def test_typo_that_does_not_feed_diverging_variable_is_not_blamed():
    assert capture_error("X[t] = 2*X[t-1] + 1\nY[t] = x + normal()").line == 1


@pytest.mark.parametrize(
    ("name", "parameters"), [("coupled_logistic", {"beta_xy": 1, "beta_yx": 0}), ("rl_circuit", {"dt": 0})]
)
def test_built_in_system_error_has_no_line_number(name, parameters):
    with pytest.raises(EquationError) as error_info:
        cc.simulate(name, **parameters)
    assert "line" not in str(error_info.value).lower()


def test_copy_of_built_in_system_has_line_numbers():
    system = cc.parse_system(cc.built_in_systems()["coupled_logistic"].text)
    with pytest.raises(DivergenceError) as error_info:
        cc.simulate(system, beta_xy=1, beta_yx=0)
    assert error_info.value.line in system.equation_lines.values()
    assert str(error_info.value).startswith("Line ")
