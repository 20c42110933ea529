"""Cross-mapping results in plain words. Only a tested result is worded as a causal claim."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from causal_core.formatting import format_lags, join_phrases
from causal_core.graph import Edge
from causal_core.methods.cross_mapping.result import Criterion

if TYPE_CHECKING:  # these modules import this one
    from causal_core.methods.cross_mapping.convergence import Convergence
    from causal_core.methods.cross_mapping.direction import DirectionTest
    from causal_core.methods.cross_mapping.embedding_selection import EmbeddingChoice
    from causal_core.methods.cross_mapping.pair import CrossMap
    from causal_core.methods.cross_mapping.s_map import SMap

METHOD_TITLE = "Tested cross-mapping"
CRITERION_LABELS = {
    Criterion.POSITIVE_SKILL: "The skill is positive",
    Criterion.SIGNIFICANCE: "It beats the surrogates",
    Criterion.CONVERGENCE: "It grows with the library",
    Criterion.NON_POSITIVE_LAG: "It peaks clearly in the cause's past",
}
_FAILURE_PHRASES = {
    Criterion.POSITIVE_SKILL: "is not positive",
    Criterion.SIGNIFICANCE: "is within chance",
    Criterion.CONVERGENCE: "does not grow with the library",
    Criterion.NON_POSITIVE_LAG: "does not peak clearly in the cause's past",
}


def describe_skill(pair: CrossMap, curve: Convergence, *, forward: bool) -> tuple[str, str]:
    """Return one direction's question and a sentence on its skill. ``forward`` means that x drives y."""
    cause, effect = pair.names if forward else pair.names[::-1]
    statistic = "x_from_y" if forward else "y_from_x"
    full_skill = getattr(pair, statistic)
    smallest_library_skill = getattr(curve, statistic)[curve.sizes.argmin()].mean()
    skill = f"ρ = {full_skill:z.2f}, against {smallest_library_skill:z.2f} with the least data"
    return (
        f"Does {cause} drive {effect}?",
        f"The history of {effect} recovers {cause} with {skill.replace('-', '−')}.",
    )


def describe_cross_map(pair: CrossMap) -> str:
    """Report both skills and the three differences, as untested."""
    x, y = pair.names
    return (
        f"Does {x} drive {y}? ρ = {pair.x_from_y:.3f} ({x} estimated from {y})\n"
        f"Does {y} drive {x}? ρ = {pair.y_from_x:.3f} ({y} estimated from {x})\n"
        f"Δ = {pair.delta:.3g}, Δ′ = {pair.delta_prime:.3g}, Δ″ = {pair.delta_double_prime:.3g}\n"
        "These numbers are untested: tested_cross_map or check gives an answer."
    )


def tabulate_statistics(pair: CrossMap) -> pd.DataFrame:
    """Return a row for each of the paper's nine statistics, with its symbol and meaning."""
    x, y = pair.names
    labels = {
        "x_from_y": ("C_XY", f"{x} from {y}, which asks whether {x} drives {y}"),
        "y_from_x": ("C_YX", f"{y} from {x}, which asks whether {y} drives {x}"),
        "x_from_x": ("C_XX", f"{x} from itself"),
        "y_from_y": ("C_YY", f"{y} from itself"),
        "x_from_xy": ("C_X(XY)", f"{x} from itself and the present {y}"),
        "y_from_yx": ("C_Y(YX)", f"{y} from itself and the present {x}"),
    }
    rows = [(*label, pair.C(name), getattr(pair, name)) for name, label in labels.items()]
    rows += [
        ("Δ", "C_YX − C_XY", pair.delta, None),
        ("Δ′", "C_Y(YX) − C_X(XY)", pair.delta_prime, None),
        ("Δ″", "|C_Y(YX) − C_YY| − |C_X(XY) − C_XX|", pair.delta_double_prime, None),
    ]
    return pd.DataFrame(rows, columns=["statistic", "meaning", "value", "ρ"])


def describe_convergence(curve: Convergence) -> str:
    """Report the mean skill of both directions at each library size, as untested."""
    x, y = curve.names
    means = {
        f"Does {x} drive {y}?": curve.x_from_y.mean(axis=1),
        f"Does {y} drive {x}?": curve.y_from_x.mean(axis=1),
    }
    table = pd.DataFrame(means, index=pd.Index(curve.sizes, name="library size")).round(3)
    return f"Mean cross-map skill ρ, untested:\n{table.to_string()}"


def describe_embedding_choice(choice: EmbeddingChoice) -> str:
    """Report the selected embedding and its forecast skill."""
    embedding = choice.embedding
    return (
        f"E = {embedding.E} and τ = {embedding.tau} forecast it with ρ = {choice.skill:.2f}; "
        f"the exclusion radius is {embedding.exclusion}."
    )


def describe_s_map(result: SMap) -> str:
    """Report whether the S-map finds nonlinear dynamics."""
    if not result.nonlinear:
        return "Local forecasts do no better than a linear one: no sign of nonlinear dynamics."
    return (
        f"Nonlinear: local forecasts (θ = {result.theta:g}) reach ρ = {result.skills[result.theta]:.2f}, "
        f"against {result.skills[0.0]:.2f} for a linear one."
    )


def describe_direction(test: DirectionTest) -> str:
    """Report that a direction passes, or the first criterion that it fails, and any sensitivity."""
    statistics = f"ρ = {test.skill:.2f}, p = {test.p_value:.2g}".replace("-", "−")
    claim = f"that '{test.cause}' drives '{test.effect}'"
    if test.passed:
        result = f"Cross-mapping passes all four checks {claim} ({statistics}, {format_lags((test.delay,))})."
    else:
        failure = _FAILURE_PHRASES[test.failed_criteria[0]]
        result = f"Cross-mapping does not show {claim}: its skill {failure} ({statistics})."
    return f"{result} {describe_sensitivity(test)}" if test.conflicting_embeddings else result


def describe_sensitivity(test: DirectionTest) -> str:
    """Report whether the answer of one direction changes with a neighbouring E or τ."""
    if not test.conflicting_embeddings:
        return "The answer is the same at each neighbouring E and τ."
    embedding, outcome = test.choice.embedding, "fails" if test.passed else "passes"
    conflicts = join_phrases([f"at E = {E}, τ = {tau}" for E, tau in test.conflicting_embeddings])
    return (
        f"This answer, at E = {embedding.E}, τ = {embedding.tau}, depends on the embedding: "
        f"the test {outcome} {conflicts}."
    )


def describe_undecided_edge(edge: Edge) -> str:
    """Report that a reverse edge is neither asserted nor denied."""
    return f"Whether {edge[0]} also drives {edge[1]} is unknown."


def describe_pair_tests(tests: Sequence[DirectionTest], *, has_dynamics: bool, is_unoriented: bool) -> str:
    """Return the ``reason`` of a tested pair."""
    if not has_dynamics:
        return "No series forecasts itself, so there are no dynamics to reconstruct."
    sentences = list(map(describe_direction, tests))
    if is_unoriented:
        sentences.insert(
            0, "The skill beats chance, but cross-mapping cannot get a direction from these data."
        )
    return " ".join(sentences)


def describe_network(false_discovery_rate: float) -> str:
    """Return the ``reason`` of a tested network."""
    return (
        f"Each arrow passes all four checks, at a false discovery rate of {100 * false_discovery_rate:g}%. "
        "An arrow may stand for a chain of links."
    )
