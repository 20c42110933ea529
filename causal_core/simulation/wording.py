"""Sentences that report true graphs, lint notes and failed runs to a user."""

from collections.abc import Iterable, Mapping, Sequence

from causal_core.formatting import format_names, join_phrases
from causal_core.graph import Edge
from causal_core.simulation.codes import DivergenceReason

TRUE_GRAPH_METHOD = "The truth"
TRUE_GRAPH_REASON = "It is read off the equations."

# For each domain error, templates for the failed operation and for its remedy.
_DOMAIN_ERRORS = {
    DivergenceReason.NON_POSITIVE_ARGUMENT: (
        "takes the {function} of {sign}{argument}",
        "Keep what is inside {function}(…) above 0, for example with abs(…) or max(…, 0.001).",
    ),
    DivergenceReason.DIVISION_BY_ZERO: (
        "divides by 0",
        "Keep the divisor away from 0, for example by adding a small number.",
    ),
    DivergenceReason.NEGATIVE_POWER_OF_ZERO: ("raises 0 to a negative power", "Keep the base away from 0."),
    DivergenceReason.FRACTIONAL_POWER_OF_NEGATIVE: (
        "raises {argument} to a fractional power",
        "Use abs(…) on the base, or a whole power.",
    ),
    DivergenceReason.NEGATIVE_POISSON_MEAN: (
        "gives poisson(…) a negative mean, {argument}",
        "Keep it from 0 up, as with max(…, 0).",
    ),
    DivergenceReason.INVALID_DEGREES_OF_FREEDOM: (
        "gives student(…) too few degrees of freedom",
        "Keep them well above 0.",
    ),
}


def describe_true_graph(edges: Iterable[Edge], confounded: Iterable[Edge]) -> str:
    """Return a sentence for each edge and for each confounded pair."""
    sentences = [f"{cause} drives {effect}." for cause, effect in sorted(edges)]
    if not sentences:
        sentences.append("No series drives another.")
    sentences += [f"{x} and {y} share a hidden driver." for x, y in sorted(confounded)]
    return " ".join(sentences)


def describe_true_pair(
    x: str, y: str, *, x_drives_y: bool, y_drives_x: bool, main_driver: str | None, is_confounded: bool
) -> str:
    """Return the true relation of a pair as a clause."""
    if x_drives_y and y_drives_x:
        clause = f"{x} and {y} drive each other"
        return f"{clause}, and {main_driver} is the stronger driver" if main_driver else clause
    if x_drives_y:
        return f"{x} drives {y}"
    if y_drives_x:
        return f"{y} drives {x}"
    clause = f"neither of {x} and {y} drives the other"
    return f"{clause}, but they share a hidden driver" if is_confounded else clause


def describe_undeclared_parameters(names: Sequence[str]) -> str:
    """Report that undeclared names became sliders."""
    if len(names) == 1:
        return f"{format_names(names)} is not declared, so it became a slider."
    return f"{format_names(names)} are not declared, so they became sliders."


def describe_declaration(name: str, value: float) -> str:
    """Show how to declare a parameter."""
    return f"To choose a value, add a line such as 'param {name} = {value:g}'."


def describe_unused_parameter(name: str) -> str:
    """Report that a declared parameter has no effect."""
    return f"no equation uses the parameter '{name}', so its slider does nothing."


def describe_constant_zero(variables: list[str], variables_to_start: Iterable[str]) -> str:
    """Report that `variables` stay at 0, and suggest a start line for each of `variables_to_start`."""
    verb = "begins at 0 and stays" if len(variables) == 1 else "begin at 0 and stay"
    start_lines = _format_start_lines(variables_to_start, 0.2)
    return f"{join_phrases(variables)} {verb} there. Give a first value, as in {start_lines}."


def describe_unbounded_growth(
    variable: str, step_count: int, *, input_lines: Mapping[str, int], is_differential: bool
) -> str:
    """Report that a variable diverged within `step_count` steps, and the line of each of its inputs."""
    inputs = [f"{name} (line {line})" if line else name for name, line in input_lines.items()]
    input_sentence = f" It is fed by {join_phrases(inputs)}." if inputs else ""
    substep_remedy = ", shorten the substep" if is_differential else ""
    return (
        f"{variable} grows without bound within {step_count} steps.{input_sentence} The system diverges: "
        f"check the signs, weaken the coupling or the growth{substep_remedy}, or change the starting values."
    )


def describe_likely_cause(mistake: str, failure: str) -> str:
    """Join the text of a lint note and the message of the failure that it probably caused."""
    return f"{mistake} That is the likely reason why {failure}"


def describe_domain_error(
    reason: DivergenceReason,
    variable: str,
    sample_index: int,
    *,
    function: str,
    argument: float,
    variables_to_start: Sequence[str],
) -> str:
    """Report that `function`, with the first argument `argument`, made a variable undefined.

    If `variables_to_start` is not empty, the remedy is a start line for each of them.
    """
    fields = {
        "function": function,
        "argument": f"{argument:.3g}".replace("-", "−"),
        "sign": "a negative number, " if argument else "",
    }
    operation, remedy = (template.format_map(fields) for template in _DOMAIN_ERRORS[reason])
    if variables_to_start:
        start_lines = _format_start_lines(variables_to_start, 1)
        remedy = f"Without a start line a variable begins at 0: add {start_lines}."
    return f"{variable} is undefined at step {sample_index}, as it {operation}. {remedy}"


def _format_start_lines(variables: Iterable[str], value: float) -> str:
    return join_phrases([f"'start {variable} = {value}'" for variable in variables])
