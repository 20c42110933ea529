"""The user's question, and the edges that the user has ruled out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from causal_core.graph import Edge
from causal_core.io.options import validate_choice
from causal_core.validation import InputError


@dataclass(frozen=True)
class EdgeConstraints:
    """The options of `check` that name series."""

    target: str | None = None
    external: tuple[str, ...] = ()
    forbid: tuple[Edge, ...] = ()

    def allows_edge(self, cause: str, effect: str) -> bool:
        """Return whether ``cause`` may drive ``effect``."""
        return effect not in self.external and (cause, effect) not in self.forbid

    def includes_effect(self, effect: str) -> bool:
        """Return whether the question concerns edges into ``effect``."""
        return self.target in (None, effect)


def validate_constraints(
    names: Sequence[str], target: object, external: object, forbid: object
) -> EdgeConstraints:
    """Check the options against ``names``, and remove duplicates."""

    def validate_name(option: str, name: object) -> str:
        validate_choice(option, str(name), names)
        return str(name)

    pairs = [_convert_to_list(pair) for pair in _convert_to_list(forbid)]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError("forbid takes (cause, effect) pairs. Give it as in forbid=[('flow', 'rain')].")
    edges = [(validate_name("forbid", cause), validate_name("forbid", effect)) for cause, effect in pairs]
    constraints = EdgeConstraints(
        None if target is None else validate_name("target", target),
        tuple(dict.fromkeys(validate_name("external", name) for name in _convert_to_list(external))),
        tuple(dict.fromkeys(edges)),
    )
    if constraints.target in constraints.external:
        raise InputError(
            f"'{target}' is the target, and also external, so nothing could drive it. Choose one."
        )
    return constraints


def _convert_to_list(value: object) -> list[object]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]
