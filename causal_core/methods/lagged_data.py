"""Standardised series, padded so that a lag is a slice and no lag or shift crosses a gap."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from causal_core.arrays import FloatArray, find_complete_rows, pad_segments
from causal_core.formatting import format_names
from causal_core.preprocessing.columns import Columns
from causal_core.stats.lags import build_lag_matrix
from causal_core.stats.regression import standardise
from causal_core.validation import InputError, validate_integer

DEFAULT_MAX_LAG = 6  # the TiMINo paper's order for real data
MAX_LAG_LIMIT = 100
MIN_NOISE_VARIANCE = 1e-11  # of a standardised series; anything smaller is rounding error
_MIN_RESIDUAL_DOF = 15
_MIN_ROWS_PER_TERM = 5  # for the default max_lag
_CHUNK_ROWS = 8192


class Term(NamedTuple):
    """One regressor: the series with index ``series``, delayed by ``lag`` steps."""

    series: int
    lag: int


Terms = tuple[Term, ...]


class LaggedData:
    """The series of one analysis, with the rows that all its regressions share.

    Parameters
    ----------
    columns : Columns
    max_lag : int or None
        The largest order. None selects ``DEFAULT_MAX_LAG``, or less on short data.
    max_shift : int
        Extends ``lags`` by this many steps in both directions.
    min_padding : int
        A lower bound on ``padding``.

    Attributes
    ----------
    observation_counts : list of int
        The number of observed values in each series.
    lags : range
    padding : int
        The number of NaN rows before, between and after the gap-free segments.
    raw_values, values : ndarray of shape (padded times, series)
        In the original units, and standardised.
    scales : ndarray of shape (series,)
        The standard deviations.
    rows : ndarray of shape (rows,)
        The padded times at which every series is observed at all ``lags``. Every regression uses these
        rows, so that likelihoods are comparable.
    times : ndarray of shape (rows,)
        The same rows as indices into the unpadded data.
    terms : tuple of Term
        Every series at every lag.
    gram : ndarray of shape (terms, terms)
        The centred Gram matrix of ``terms``.

    Raises
    ------
    InputError
        If there are too few rows, or a series is constant, collinear or deterministic.
    """

    def __init__(
        self, columns: Columns, max_lag: int | None, *, max_shift: int = 0, min_padding: int = 0
    ) -> None:
        self.names = columns.names
        self.observation_counts: list[int] = (~np.isnan(columns.values)).sum(axis=0).tolist()
        self.max_lag = resolve_max_lag(columns.values, max_lag, max_shift=max_shift)
        self.lags = range(-max_shift, self.max_lag + max_shift + 1)
        self.padding = max(min_padding, self.max_lag) + max_shift
        self.raw_values = pad_segments(columns.values, self.padding)
        self.rows = find_complete_rows(self.raw_values, before=self.lags[-1], after=max_shift)
        self.times = find_complete_rows(columns.values, before=self.lags[-1], after=max_shift)
        self.terms = tuple(Term(series, lag) for series in range(len(self.names)) for lag in self.lags)
        self._validate_row_count()
        self._validate_variation()
        standardised, scales = zip(*map(standardise, self.raw_values.T), strict=True)
        self.values, self.scales = np.column_stack(standardised), np.array(scales)
        self.gram = self.compute_gram([series[:, None] for series in self.values.T])
        self._validate_noise()

    def build_lagged_terms(self, series_indices: Iterable[int], order: int | None = None) -> Terms:
        """Return the terms of the given series at lags 1 to ``order``, which defaults to ``max_lag``."""
        lags = range(1, (order or self.max_lag) + 1)
        return tuple(Term(series, lag) for series in series_indices for lag in lags)

    def take_column(self, term: Term) -> FloatArray:
        """Return the standardised values of ``term``, with shape (rows,)."""
        return self.values[self.rows - term.lag, term.series]

    def build_matrix(self, terms: Terms) -> FloatArray:
        """Return the standardised design matrix, with shape (rows, terms)."""
        lags, columns = [term.lag for term in terms], [term.series for term in terms]
        return build_lag_matrix(self.values, self.rows, lags, columns=columns)

    def scatter_rows(self, row_values: FloatArray) -> FloatArray:
        """Map values of shape (rows,) to shape (padded times,), with NaN at the other times."""
        padded = np.full(len(self.values), np.nan)
        padded[self.rows] = row_values
        return padded

    def get_term_index(self, term: Term) -> int:
        """Return the index of ``term`` in ``terms``."""
        return term.series * len(self.lags) + term.lag - self.lags.start

    def compute_gram(self, bases: Sequence[FloatArray]) -> FloatArray:
        """Return the centred Gram matrix of each series' basis at every lag, in the order of ``terms``.

        Each of ``bases`` has shape (padded times, basis functions).
        """
        column_count = len(self.lags) * sum(basis.shape[1] for basis in bases)
        gram, sums = np.zeros((column_count, column_count)), np.zeros(column_count)
        for start in range(0, len(self.rows), _CHUNK_ROWS):
            times = self.rows[start : start + _CHUNK_ROWS, None] - np.array(self.lags)
            chunk = np.hstack([basis[times].reshape(len(times), -1) for basis in bases])
            gram += chunk.T @ chunk
            sums += chunk.sum(axis=0)
        return gram - np.outer(sums, sums) / len(self.rows)

    def _validate_row_count(self) -> None:
        min_rows = len(self.terms) + _MIN_RESIDUAL_DOF
        if len(self.rows) < min_rows:
            raise InputError(
                f"{len(self.names)} series with lags up to {self.lags[-1]} need {min_rows} rows that have "
                f"all those lags, and the data has {len(self.rows)}. Give more rows, fewer series or a "
                "smaller largest lag, or leave out a column with many gaps."
            )

    def _validate_variation(self) -> None:
        for lag in self.lags:
            values = self.raw_values[self.rows - lag]
            constant_series = np.flatnonzero((values == values[0]).all(axis=0))
            if len(constant_series):
                names = format_names(self.names[series] for series in constant_series)
                raise InputError(
                    f"There is no change in {names} over the rows that all series share. Leave out what is "
                    "constant."
                )

    def _validate_noise(self) -> None:
        """Raise if a series has weight in the null space of ``gram``."""
        eigenvalues, eigenvectors = np.linalg.eigh(self.gram / len(self.rows))
        term_weights = (eigenvectors[:, eigenvalues < MIN_NOISE_VARIANCE] ** 2).sum(axis=1)
        series_weights = term_weights.reshape(len(self.names), -1).sum(axis=1)
        names = [self.names[series] for series in np.flatnonzero(series_weights > 1e-6)]
        if len(names) == 1:
            raise build_deterministic_error(names[0], names)
        if names:
            raise InputError(
                f"{format_names(names)} are collinear or deterministic: they follow exactly from each other "
                "or from their own past, and this method needs noise in every series. Leave out any copy or "
                "total, or use cross-mapping, which suits exact dynamics."
            )


def build_deterministic_error(name: str, input_names: list[str]) -> InputError:
    """Return the error for the series ``name``, which is an exact function of the series ``input_names``."""
    sources = ["its own past"] if name in input_names else []
    other_names = [input_name for input_name in input_names if input_name != name]
    if other_names:
        sources.append(format_names(other_names))
    return InputError(
        f"'{name}' is deterministic: it follows exactly from {' and '.join(sources)}, and this method needs "
        "noise in every series. Leave it out, or use cross-mapping, which suits exact dynamics."
    )


def pad_breaks(values: FloatArray, padding: int) -> FloatArray:
    """Replace each run of all-NaN rows by ``padding`` such rows, and add as many at both ends.

    Unlike `pad_segments`, this keeps the rows that lack only some series.
    """
    is_break = np.isnan(values).all(axis=1)
    source_rows = pad_segments(np.where(is_break, np.nan, np.arange(len(values)))[:, None], padding)[:, 0]
    padded = np.full((len(source_rows), values.shape[1]), np.nan)
    padded[~np.isnan(source_rows)] = values[~is_break]
    return padded


def resolve_max_lag(
    values: FloatArray, max_lag: int | None, *, max_shift: int = 0, lag_factor: int = 1
) -> int:
    """Validate ``max_lag``, or return the largest default that leaves enough rows per term.

    A row counts if it is complete back to ``lag_factor`` times the lag, and ``max_shift`` beyond either end.
    """
    if max_lag is not None:
        return validate_integer("max_lag", max_lag, 1, MAX_LAG_LIMIT)
    for lag in range(DEFAULT_MAX_LAG, 1, -1):
        rows = find_complete_rows(values, before=lag_factor * lag + max_shift, after=max_shift)
        if len(rows) >= _MIN_ROWS_PER_TERM * values.shape[1] * (lag + 1 + 2 * max_shift):
            return lag
    return 1
