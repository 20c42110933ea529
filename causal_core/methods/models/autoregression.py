"""Order selection for the linear vector autoregression (VAR)."""

import numpy as np

from causal_core.methods.lagged_data import LaggedData, Term

AIC_PENALTY = 2.0


def select_var_order(data: LaggedData, *, penalty: float) -> int:
    """Return the order from 1 to ``data.max_lag`` with the lowest information criterion.

    ``penalty`` is the cost per coefficient: 2 for AIC, and the log of the row count for BIC.
    """
    series_count, orders = len(data.names), range(1, data.max_lag + 1)
    indices = [
        data.get_term_index(Term(series, lag)) for lag in (*orders, 0) for series in range(series_count)
    ]
    # The terms are sorted by lag, so the columns after an order's terms factorise its residual Gram matrix.
    response_factor = np.linalg.cholesky(data.gram[np.ix_(indices, indices)])[-series_count:]

    def compute_criterion(order: int) -> float:
        residual_factor = response_factor[:, order * series_count :]
        log_determinant = np.linalg.slogdet(residual_factor @ residual_factor.T).logabsdet
        return len(data.rows) * log_determinant + penalty * order * series_count**2

    return min(orders, key=compute_criterion)
