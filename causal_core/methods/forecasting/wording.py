"""Forecasts in plain words."""

from typing import TYPE_CHECKING

from causal_core.formatting import format_count, format_names

if TYPE_CHECKING:  # that module imports this one
    from causal_core.methods.forecasting.result import Forecast

METHOD_TITLES = {"simplex": "Simplex projection", "s_map": "S-map", "multiview": "Multiview"}
MODEL_TITLES = {"persistence": "Persistence", "linear": "Linear model"}
_ROUNDING_ERROR = 1e-9  # relative to the largest of the three errors


def describe_forecast(result: Forecast) -> str:
    """Report the skill at the first horizon, and the gain from any other columns."""
    return " ".join(filter(None, [describe_skill(result), describe_driver_gain(result)]))


def describe_skill(result: Forecast) -> str:
    """Report the skill at the first horizon, and which baselines the forecast beats."""
    skill = result.skill.loc[result.horizons[0]]
    settings = f"E = {result.E}, τ = {result.tau}" + (
        "" if result.theta is None else f", θ = {result.theta:g}"
    )
    source = "its own past" if result.columns == (result.target,) else format_names(result.columns)
    errors, rho = skill["rmse"], f"{result.rho:z.3f}".replace("-", "−")
    threshold = errors["forecast"] + _ROUNDING_ERROR * errors.max()
    best_baseline = MODEL_TITLES[errors[list(MODEL_TITLES)].idxmin()].lower()
    comparison = (
        ""
        if errors[list(MODEL_TITLES)].min() > threshold
        else f" It does not beat the {best_baseline} baseline."
    )
    return (
        f"{METHOD_TITLES[result.method]} ({settings}) forecasts '{result.target}' from {source}, "
        f"{format_count(result.horizons[0], 'step')} ahead, with ρ = {rho} on {skill['rows'].iloc[0]:,} "
        f"later rows. Its typical error is {errors['forecast']:.3g}, against {errors['persistence']:.3g} for "
        f"repeating the last value and {errors['linear']:.3g} for a linear model.{comparison}"
    )


def describe_driver_gain(result: Forecast) -> str:
    """Report whether the other columns improve on the target's own past, or nothing if there are none."""
    gain = result.driver_gain
    if gain is None:
        return ""
    drivers = format_names(name for name in result.columns if name != result.target)
    subject = f"{'Adding' if result.target in result.columns else 'Using'} {drivers}"
    change = f"{abs(gain.error_reduction):.0%} {'lower' if gain.error_reduction > 0 else 'higher'}"
    outcome = "improves" if gain.is_significant else "does not clearly improve"
    return (
        f"{subject} {outcome} the forecast of '{result.target}' {format_count(result.horizons[0], 'step')} "
        f"ahead: the error is {change} than from its own past (p = {gain.p_value:.2g})."
    )
