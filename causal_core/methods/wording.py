"""The sentences that explain the results of the methods that have no wording module of their own."""

GRANGER_REASON = "An arrow means that one series' past helps to predict the other. The model is not checked."


def describe_var_lingam(lag_order: int, max_lag: int) -> str:
    """Return the ``reason`` of a TS-LiNGAM graph."""
    return f"BIC chose order {lag_order}, of at most {max_lag}. The model is not checked."


def describe_phase_slope(*, has_edges: bool) -> str:
    """Return the ``reason`` of a phase slope graph."""
    if has_edges:
        return "An arrow means that one series runs ahead of the other."
    return "No series clearly leads."


def describe_pcmci(max_lag: int, alpha: float, *, has_unoriented_links: bool) -> str:
    """Return the ``reason`` of a PCMCI+ graph."""
    reason = (
        f"An arrow is a dependence, at a lag of up to {max_lag}, that no tested set of other values explains "
        f"(α = {alpha:g} a test)."
    )
    if has_unoriented_links:
        reason += " An unknown pair is linked within one step, and the data does not show which way."
    return reason


def describe_transfer_entropy(surrogate_count: int, row_count: int, available_row_count: int) -> str:
    """Return the ``reason`` of a transfer entropy graph."""
    reason = "No surrogates were drawn, so the values are untested."
    if surrogate_count:
        reason = (
            "An arrow means that one series' past adds information on the other, in a test against "
            f"{surrogate_count:,} surrogates of each of two kinds."
        )
    if row_count < available_row_count:
        reason += f" It uses the last {row_count:,} of {available_row_count:,} rows."
    return reason


def describe_cross_correlation(*, prewhiten: bool) -> str:
    """Return the ``reason`` of a cross-correlation graph."""
    if prewhiten:
        return "An arrow means that one series' surprises correlate with the other's later ones."
    return (
        "An arrow means that the correlation peaks with one series ahead. Unrelated series that change "
        "slowly have such peaks too."
    )
