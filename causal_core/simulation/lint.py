"""Find constructs in a system that are valid but often unintended."""

from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from causal_core.simulation import wording
from causal_core.simulation.codes import LintCode
from causal_core.simulation.ground_truth import fold_constants
from causal_core.simulation.model import OBSERVATION_NOISE, System, find_references, find_symbol_names


@dataclass(frozen=True)
class LintNote:
    """A likely mistake: its line number, its message, its reason code and the source names it concerns."""

    line: int
    text: str
    code: LintCode
    names: tuple[str, ...]

    def __str__(self) -> str:
        return f"Line {self.line}: {self.text}"


def notes_on(system: System) -> list[LintNote]:
    r"""List the undeclared parameters, the variables that stay at 0, and the unused parameters.

    Parameters
    ----------
    system : System
        The result of :func:`causal_core.parse_system`.

    Returns
    -------
    list of LintNote
        The likeliest mistakes come first. Each has ``line``, ``text``, ``code`` and ``names``.

    Examples
    --------
    >>> import causal_core as cc
    >>> print(*notes_on(cc.parse_system("X[t] = normal()\nY[t] = 2*x")))
    Line 2: 'x' is not declared, so it became a slider. Did you mean X?
    """
    _, other_undeclared_notes = _lint_undeclared_parameters(system)
    return [*find_likely_mistakes(system), *_lint_unused_parameters(system), *other_undeclared_notes]


def find_likely_mistakes(system: System) -> list[LintNote]:
    """Return the notes that can explain a failed run: misspelled names, then variables that stay at 0."""
    typo_notes, _ = _lint_undeclared_parameters(system)
    return [*typo_notes, *_lint_constant_zero(system)]


def _lint_undeclared_parameters(system: System) -> tuple[list[LintNote], list[LintNote]]:
    """Return a note for each undeclared name that is a likely typo, and a note a line for the others."""
    typo_notes, other_notes, other_parameters = [], [], []
    for parameter in system.parameters.values():
        if parameter.default is not None:
            continue
        if hint := system.format_undeclared_hint(parameter.source_name):
            text = wording.describe_undeclared_parameters([parameter.source_name]) + hint
            typo_notes.append(
                LintNote(parameter.line, text, LintCode.UNDECLARED_PARAMETER, (parameter.source_name,))
            )
        else:
            other_parameters.append(parameter)
    for line, group in groupby(other_parameters, attrgetter("line")):
        parameters = list(group)
        names = tuple(parameter.source_name for parameter in parameters)
        remedy = wording.describe_declaration(names[0], parameters[0].initial_value)
        text = f"{wording.describe_undeclared_parameters(names)} {remedy}"
        other_notes.append(LintNote(line, text, LintCode.UNDECLARED_PARAMETER, names))
    return typo_notes, other_notes


def _lint_unused_parameters(system: System) -> list[LintNote]:
    used_values = {OBSERVATION_NOISE.name, system.step, *system.delays.values()}  # keywords and numbers
    for expression in system.expressions:
        used_values.update(find_symbol_names(expression))
        used_values.update(reference.lag for reference in find_references(expression))
    return [
        LintNote(
            parameter.line,
            wording.describe_unused_parameter(parameter.source_name),
            LintCode.UNUSED_PARAMETER,
            (parameter.source_name,),
        )
        for keyword, parameter in system.parameters.items()
        if keyword not in used_values
    ]


def _lint_constant_zero(system: System) -> list[LintNote]:
    variables = _find_constant_zero_variables(system)
    if not variables:
        return []
    autoregressive = [name for name in variables if name in system.list_inputs(name)]
    variables_to_start = autoregressive or variables[:1]
    text = wording.describe_constant_zero(variables, variables_to_start)
    line = system.equation_lines[variables_to_start[0]]
    return [LintNote(line, text, LintCode.CONSTANT_ZERO, tuple(variables))]


def _find_constant_zero_variables(system: System) -> list[str]:
    """Return the largest set of variables without a start whose equations give 0 while all of them are 0."""
    equations = system.equations
    # An equation that is literally 0, or only noise or parameters, is not a candidate.
    candidates = [
        name for name in system.variables if name not in system.starts and fold_constants(equations[name], {})
    ]
    while True:
        zeros = dict.fromkeys(candidates, 0.0)
        remaining = [name for name in candidates if fold_constants(equations[name], zeros) == 0]
        if remaining == candidates:
            return candidates
        candidates = remaining
