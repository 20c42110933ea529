"""The thresholds of the verdict."""

from dataclasses import dataclass, fields

from causal_core.validation import InputError, validate_float, validate_integer


@dataclass(frozen=True, kw_only=True)
class VerdictConfig:
    """The thresholds that `check` applies. A size is a partial R².

    Attributes
    ----------
    min_measurements : int
        The fewest measurements that a series, or a pair together, needs.
    min_changes : int
        The fewest changes of value that an effect needs.
    outlier_ratio : float
        A value is an outlier if it deviates from its neighbours this many times as far as the top 1% do.
    log_gain : float
        The log likelihood per row by which a logarithmic scale has to fit better.
    dither : float
        The noise added to a noise-free flow, in standard deviations.
    max_trend_degree, max_level_shifts : int
        Deterministic terms beyond these limits are treated as signal.
    max_trend_autocorrelation : float
        A trend is curved only if the deviations from it have a smaller autocorrelation at lag 1.
    selection_level : float
        The p-value at which a calendar factor is absorbed, or outliers count as events.
    short_panel_length : int
        Replicates with fewer steps are fitted by the bias-corrected panel VAR.
    term_penalty : float
        The χ² that each further term of a model has to add.
    rows_per_lag : int
        The rows that each lag window of a series' own past requires.
    default_max_lag : int
        The longest lag on a record of 450 to 1600 rows.
    horizon_ratio, rows_per_horizon : int
        The horizons are the powers of ``horizon_ratio`` that fit ``rows_per_horizon`` times in the record.
    huber_limit : float
        Residuals are clipped at this many robust standard deviations.
    max_parents : int
        The most other drivers that are held fixed.
    hint_level : float
        The p-value at which a test raises a doubt.
    min_retained_fraction : float
        A link is indirect if the held series leave less of its size, and under ``min_noise_size``.
    feedback_ratio : float
        Two significant directions are feedback if their sizes are within this factor.
    lead_ratio : float
        Otherwise the larger has to exceed the smaller by this factor.
    min_contested_size : float
        The least size of a direction whose reverse is significant too.
    min_sharp_statistic : float
        The rows times size from which a test can show that a link acts at one lag only.
    common_driver_ratio : float
        With the signs of a common driver, a lead has to be this many times the contemporaneous size.
    variance_trace_ratio : float
        An effect on the variance is such a sign if its size is within this factor of the lead's.
    min_noise_size : float
        The least size of a link that is oriented by its noise, or that acts on the variance alone.
    max_tie_fraction : float
        A series with more of its values tied at one level is discrete or censored.
    moderate_level, strong_level, strong_size : float
        The p-values of moderate and of strong evidence, and the size that strong evidence also needs.

    Examples
    --------
    >>> import causal_core as cc
    >>> cc.check(cc.simulate("timino_5"), config=cc.VerdictConfig(max_parents=4)).edges
    {('X', 'Y')}
    """

    min_measurements: int = 30
    min_changes: int = 8
    outlier_ratio: float = 10.0
    log_gain: float = 0.1
    dither: float = 0.001
    max_trend_degree: int = 6
    max_level_shifts: int = 2
    max_trend_autocorrelation: float = 0.9
    selection_level: float = 0.001
    short_panel_length: int = 20
    term_penalty: float = 3.0
    rows_per_lag: int = 35
    default_max_lag: int = 64
    horizon_ratio: int = 4
    rows_per_horizon: int = 30
    huber_limit: float = 1.5
    max_parents: int = 8
    hint_level: float = 0.05
    min_retained_fraction: float = 0.3
    feedback_ratio: float = 3.0
    lead_ratio: float = 1.3
    min_contested_size: float = 0.02
    min_sharp_statistic: float = 80.0
    common_driver_ratio: float = 30.0
    variance_trace_ratio: float = 5.0
    min_noise_size: float = 0.05
    max_tie_fraction: float = 0.1
    moderate_level: float = 1e-4
    strong_level: float = 1e-6
    strong_size: float = 0.1

    def __post_init__(self) -> None:
        for field in fields(self):
            validate = validate_integer if field.type is int else validate_float
            value = validate(field.name, getattr(self, field.name), _LOWER_BOUNDS.get(field.name, 0))
            if field.name.endswith("_level") and not 0 < value < 1:
                raise InputError(f"{field.name} is {value}. Give a probability between 0 and 1.")
            object.__setattr__(self, field.name, value)


_LOWER_BOUNDS = {
    "min_measurements": 20,
    "rows_per_lag": 5,
    "default_max_lag": 1,
    "horizon_ratio": 2,
    "rows_per_horizon": 2,
    "huber_limit": 1,
    "feedback_ratio": 1,
    "lead_ratio": 1,
    "common_driver_ratio": 1,
    "variance_trace_ratio": 1,
}
