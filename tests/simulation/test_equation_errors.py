"""Errors and lint notes for typed systems: each has the right line and uses the user's own names."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import causal_core as cc
from causal_core.simulation.codes import DivergenceReason, LintCode
from causal_core.simulation.divergence import DivergenceError
from causal_core.simulation.latex import render_latex
from causal_core.simulation.suggestions import suggest_name

# Line 2 references `fox`, so a malformed equation for `fox` could be misreported there.
PREAMBLE = "param rate = 0.5\nhare[t] = rate*hare[t-1] - fox[t-1] + normal()\n# Form feeds end no line: \f\n"


def format_test_id(value):
    return str(value)[:40]


def capture_error(text, L=50, **parameters):
    with pytest.raises(cc.InputError) as error_info:
        cc.simulate(cc.parse_system(text), L=L, **parameters)
    return error_info.value


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("fox(t) = hare[t-1]", "write 'fox[t] = …'"),
        ("fox[t+1] = hare[t]", "write 'fox[t] = …'"),
        ("fox_t = hare", "write 'fox[t] = …'"),
        ("fox = hare[t-1]", "write 'fox[t] = …'"),
        ("fox = 1", "'param fox = 1'"),
        ("fox[0] = 3", "'start fox = 3'"),
        ("fox' = hare", "'dfox/dt = …'"),
        ("dfox/dT = hare", "'dfox/dt = …'"),
        ("parm b = 1", "Did you mean param?"),
        ("start fox 2", "start fox = 0.2"),
        ("format 2", "newer release"),
        ("fox[t] = __import__('os').getcwd()", "not allowed"),
        ("fox[t] = hare.real", "not complete arithmetic"),
        ("fox[t] = eval(hare)", "no function 'eval'"),
        ("fox[t] = ln(hare)", "Did you mean log?"),
        ("fox[t] = sin hare", "sin(hare)"),
        ("fox[t] = 2hare", "2*hare"),
        ("fox[t] = rate hare[t-1]", "rate*hare"),
        ("fox[t] = ratehare[t-1]", "Did you mean rate*hare?"),
        ("fox[t] = rate(1 - hare)", "rate*(…)"),
        ("fox[t] = hare[t-1](1 - hare[t-1])", "* is missing between ] and ("),
        ("fox[t] = (1 - hare", ") is missing"),
        ("fox[t] = 0,5*hare", "0.5"),
        ("fox[t] =", "nothing follows"),
        ("fox[t] = hare[t+1]", "hare[t-k]"),
        ("fox[t] = hare(t-1)", "square brackets: hare[t-1]"),
        ("fox[t] = Hare[t-1]", "'Hare' has no equation. Did you mean hare?"),
        ("fox[t] = wolf[t-1]", "Add a line 'wolf[t] = …'"),
        ("fox[t] = rate[t-1]", "'rate' is a parameter"),
        ("fox[t] = normal(1)", "0 or 2"),
        ("fox[t] = normal", "normal(…)"),
        ("fox[t] = " + "-" * 100 + "1", "nests"),
        ("fox[t] = " + "-" * 5000 + "1", "nests"),
        ("fox[t] = 0.5*fox + hare", "A lag is missing: write fox[t-1]"),
        ("fox[t] = Hare", "'Hare' has no value. Did you mean hare?"),
    ],
    ids=format_test_id,
)
def test_invalid_equation_reports_line_and_correction(line, expected_message):
    error = capture_error(PREAMBLE + line)
    assert error.line == 4
    assert expected_message in error.message
    assert "X" not in error.message  # the placeholder name in generic examples
    assert not isinstance(error, DivergenceError)


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("hare[t] = 1", "already has an equation, on line 2"),
        ("param rate = 1", "already declared on line 1"),
        ("param b = 5 in [0, 1]", "hold the value"),
        ("param fox = 1", "'fox' has an equation"),
        ("param t = 1", "is the time"),
        ("param d = 1.5\ndelay fox = d", "d is 1.5"),
        ("param d = 0\nwolf[t] = fox[t-d]", "the lag d is 0"),
        ("param h = 0\nstep h", "the time step h is 0"),
        ("start fox = hare", "cannot use the variable hare"),
        ("hidden foxes", "Did you mean fox?"),
        ("a[t] = b\nb[t] = c\nc[t] = a", "a (line 5) uses b, b (line 6) uses c"),
        ("a[t] = b\ndb/dt = a", "b (line 6) uses a"),
    ],
    ids=format_test_id,
)
def test_invalid_statement_after_valid_equations_reports_its_line(line, expected_message):
    error = capture_error(f"{PREAMBLE}fox[t] = normal()\n{line}")
    assert error.line == 5
    assert expected_message in error.message


@pytest.mark.parametrize(
    ("lines", "expected_line", "expected_reason"),
    [
        ("fox[t] = 2*fox[t-1] + 1e99", 4, "UNBOUNDED_GROWTH"),
        ("fox[t] = max(log(hare[t] - 100), 0)", 4, "NON_POSITIVE_ARGUMENT"),
        ("fox[t] = 1 + sqrt(3 - t)", 4, "NON_POSITIVE_ARGUMENT"),
        ("dfox/dt = 1 + sqrt(3 - t)", 4, "NON_POSITIVE_ARGUMENT"),
        ("fox[t] = 1/(1 + exp(1000)) + 1/(t - 5)", 4, "DIVISION_BY_ZERO"),
        ("fox[t] = (2 - t)^0.5", 4, "FRACTIONAL_POWER_OF_NEGATIVE"),
        ("fox[t] = t^-1", 4, "NEGATIVE_POWER_OF_ZERO"),
        ("fox[t] = poisson(2 - t)", 4, "NEGATIVE_POISSON_MEAN"),
        ("fox[t] = student(0)", 4, "INVALID_DEGREES_OF_FREEDOM"),
        ("fox[t] = log(fox[t-1])", 4, "NON_POSITIVE_ARGUMENT"),
        ("dfox/dt = 1/fox", 4, "DIVISION_BY_ZERO"),
        ("fox[t] = normal()\nstart fox = log(-1)", 5, "NON_POSITIVE_ARGUMENT"),
        ("fox[t] = normal()\ndwolf/dt = wolf^2\nstart wolf = 1\nseen[t] = wolf", 5, "UNBOUNDED_GROWTH"),
    ],
    ids=format_test_id,
)
def test_failed_run_reports_line_and_reason(lines, expected_line, expected_reason):
    error = capture_error(PREAMBLE + lines)
    assert error.line == expected_line
    assert error.reason is DivergenceReason[expected_reason]
    assert "X" not in error.message


@pytest.mark.parametrize(
    ("lines", "expected_message"),
    [
        ("fox[t] = 2*fox[t-1] + 1e99", "fox grows without bound"),
        ("fox[t] = 1\ndwolf/dt = wolf^2\nstart wolf = 1\nseen[t] = wolf", "wolf grows without bound"),
        ("fox[t] = max(log(hare[t] - 100), 0)", "fox is undefined at step 0, as it takes the log of a neg"),
        ("fox[t] = 1 + sqrt(3 - t)", "step 4, as it takes the sqrt of a negative number, −1"),
        ("dfox/dt = 1 + sqrt(3 - t)", "step 4, as it takes the sqrt of a negative number"),
        ("fox[t] = 1/(1 + exp(1000)) + 1/(t - 5)", "step 5, as it divides by 0"),
        ("fox[t] = (2 - t)^0.5", "raises −1 to a fractional power"),
        ("fox[t] = log(fox[t-1])", "add 'start fox = 1'"),
        ("dfox/dt = 1/fox", "add 'start fox = 1'"),
    ],
    ids=format_test_id,
)
def test_failed_run_message_names_variable_step_and_operand(lines, expected_message):
    assert expected_message in capture_error(PREAMBLE + lines).message


@pytest.mark.parametrize(
    ("text", "options", "expected_message"),
    [
        ("", {}, "no observed variable"),
        ("#" * 30_000, {}, "20,000 characters"),
        ("\n".join(f"x{index}[t] = 1" for index in range(60)), {}, "Line 51: 'x50'"),
        ("X[t] = 1", {"b": 1}, "no parameter 'b'"),
        ("X[t] = a", {"a": float("nan")}, "finite"),
        ("X[t] = 1", {"observation_noise": -1}, "observation_noise is -1"),
        ("dX/dt = 1\nstep 1e300\nsubstep 1e-300", {}, "too large"),
        ("X[t] = 1", {"L": 10**9}, "2,000,000"),
    ],
    ids=format_test_id,
)
def test_invalid_system_or_option_raises_input_error(text, options, expected_message):
    assert expected_message in str(capture_error(text, **options))


@pytest.mark.parametrize("text", ["\nX[t] = X", "\nX[t] = 1/t"])
def test_error_survives_pickling(text):
    error = capture_error(text)
    restored = pickle.loads(pickle.dumps(error))
    assert restored.line == 2
    assert vars(restored) == vars(error)
    assert str(restored) == str(error)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("y", "Y"), ("XY", "X*Y"), ("aa", "a"), ("aX", "a*X"), ("grwoth", "growth"), ("b", None)],
)
def test_suggest_name_returns_closest_name_or_product(name, expected):
    assert suggest_name(name, ["a", "growth", "X", "Y"]) == expected


@pytest.mark.parametrize(
    ("term", "name", "expected_hint"),
    [
        ("y", "y", "Did you mean Y?"),
        ("XY", "XY", "Did you mean X*Y?"),
        ("aa", "aa", "Did you mean a?"),
        ("aX", "aX", "Did you mean a*X?"),
        ("grwoth", "grwoth", "Did you mean growth?"),
        ("e^(-X[t-1]^2)", "e", "exp(…)"),
        ("b", "b", "'param b = 0.5'"),
    ],
)
def test_lint_reports_undeclared_parameter_with_hint(term, name, expected_hint):
    text = f"param a = 1\nparam growth = 1\nX[t] = a*normal()\nY[t] = growth*X[t-1]\nZ[t] = {term}"
    system = cc.parse_system(text)
    (note,) = cc.notes_on(system)
    assert note.line == 5
    assert note.code is LintCode.UNDECLARED_PARAMETER
    assert note.names == (name,)
    assert expected_hint in note.text
    assert system.parameters[name].initial_value == 0.5


def test_lint_reports_unused_parameter():
    declarations = "\n".join(f"param {name} = 1" for name in ("lag", "late", "h", "first", "unused"))
    system = cc.parse_system(f"{declarations}\nX[t] = X[t-lag]\ndelay X = late\nstep h\nstart X = first")
    (note,) = cc.notes_on(system)
    assert note.line == 5
    assert note.code is LintCode.UNUSED_PARAMETER
    assert note.names == ("unused",)


@pytest.mark.parametrize(
    ("text", "expected_names"),
    [
        ("N[t] = 3.7*N[t-1]*(1 - N[t-1])", ("N",)),
        ("N[t] = 3.7*N[t-1]*(1 - N[t-1])\nstart N = 0.1", ()),
        ("N[t] = poisson(max(0, 2*N[t-1]))*exp(normal())", ("N",)),
        ("N[t] = 0.5*N[t-1] + normal()\nM[t] = M[t-1]/2 + N[t-1]", ()),
        ("dH/dt = H - H*F\ndF/dt = H*F - F\nstart H = 2", ("F",)),
        ("dH/dt = F\ndF/dt = -H", ("H", "F")),
    ],
)
def test_lint_reports_exactly_the_variables_that_stay_zero(text, expected_names):
    system = cc.parse_system(text)
    frame = cc.simulate(system, L=20)
    expected_notes = [(LintCode.CONSTANT_ZERO, expected_names)] if expected_names else []
    assert tuple(frame.columns[(frame == 0).all()]) == expected_names
    assert [(note.code, note.names) for note in cc.notes_on(system)] == expected_notes


@pytest.mark.parametrize("name", cc.built_in_systems())
def test_built_in_system_has_no_lint_notes(name):
    assert cc.notes_on(cc.built_in_systems()[name]) == []


TOKENS = [
    *"XYat019+-*/()[]<,.= _'\né٣",
    *("**", "[t-1]", "[t-a]", "normal(", "poisson(", "min(", "log(", "1e308", "lambda", "L", "pi"),
]
PREFIXES = [
    "Y[t] = ",
    "dY/dt = ",
    "start X = ",
    "param a = ",
    "delay X = ",
    "step ",
    "hidden ",
    "warmup ",
    "",
]


@settings(max_examples=600, derandomize=True, deadline=None)
@given(st.sampled_from(PREFIXES), st.lists(st.sampled_from(TOKENS), max_size=7).map("".join))
def test_arbitrary_text_gives_finite_values_or_input_error(prefix, suffix):
    try:
        system = cc.parse_system(f"X[t] = normal()\n{prefix}{suffix}")
        for note in cc.notes_on(system):
            assert note.line >= 2 or "X" in note.names
        parameters = dict.fromkeys(system.parameters, 1)
        frame = cc.simulate(system, L=5, **parameters)
    except cc.InputError:
        return
    assert np.isfinite(frame).all(axis=None)
    assert render_latex(system)
    assert cc.true_graph(system, **parameters).names
