"""The sentences that explain TiMINo's results."""

from causal_core.formatting import format_names
from causal_core.methods.timino.diagnosis import Diagnosis, ReasonCode

_MISFIT_CAUSES = "A hidden common driver, feedback, a longer lag or the wrong model can cause that."


def format_method_name(model_name: str, *, published: bool, has_additions: bool) -> str:
    """Return the ``method`` of a graph, such as "TiMINo-GAM, as published"."""
    name = f"TiMINo-{model_name}"
    if not published:
        return name
    return f"{name}, as published with additions" if has_additions else f"{name}, as published"


def describe_diagnosis(diagnosis: Diagnosis) -> str:
    """Return the ``reason`` of a graph."""
    names = format_names(diagnosis.series)
    pairs = "; ".join(format_names(pair) for pair in diagnosis.pairs)
    caveat = f" The residuals of {names} are autocorrelated, so longer lags may matter." if names else ""
    match diagnosis.code:
        case ReasonCode.MODEL_ACCEPTED:
            return f"This model passes the check for independent residuals.{caveat}"
        case ReasonCode.PARTIAL_MODEL_ACCEPTED:
            return f"Only part of the graph has a single model that passes the check.{caveat}"
        case ReasonCode.CHECK_DISABLED:
            return "This is only a guess: the least dependent order, with the model check off."
        case ReasonCode.DEPENDENT_RESIDUALS:
            return f"No model of {names} leaves independent residuals. {_MISFIT_CAUSES}"
        case ReasonCode.FINAL_HSIC_REJECTED:
            return (
                f"The residuals of {names} are uncorrelated with the other series, but HSIC finds them "
                f"dependent. {_MISFIT_CAUSES}"
            )
        case ReasonCode.AUTOCORRELATED_RESIDUALS:
            return f"The residuals of {names} are autocorrelated. Try longer lags."
        case ReasonCode.TIED_ORDERS:
            return f"Two orders fit equally well and give different arrows between {pairs}."
        case ReasonCode.UNEXPLAINED_TREND | ReasonCode.UNEXPLAINED_CYCLE:
            component = "trend" if diagnosis.code is ReasonCode.UNEXPLAINED_TREND else "cycle"
            return (
                f"{pairs} seem linked, but the model leaves a {component} unexplained, and a shared "
                f"{component} alone can look like a link. Remove it and try again."
            )
        case ReasonCode.AUTOCORRELATED_EFFECT:
            return (
                f"{pairs} seem linked, but the residuals of {names} are autocorrelated, so the other series "
                "may only stand in for its own past. Try longer lags."
            )
        case ReasonCode.TOO_MANY_GAPS:
            return (
                f"Gaps, most of them in {names}, leave only {diagnosis.row_count:,} rows at which every "
                "series has its past, so a link could be missed. Leave that series out, or use the verdict."
            )
        case ReasonCode.TOO_FEW_ROWS:
            return (
                f"With only {diagnosis.row_count} usable rows, even a clear link could be missed. "
                "Give more rows."
            )
