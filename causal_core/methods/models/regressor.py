"""scikit-learn regressors as TiMINo's regression."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_predict

from causal_core.arrays import FloatArray, IndexArray
from causal_core.methods.lagged_data import MIN_NOISE_VARIANCE, LaggedData, Term, Terms

_FOLD_COUNT = 5


class RegressorModel:
    """A ``Model`` that fits clones of ``regressor``. An unset ``random_state`` becomes 0."""

    is_slow = True

    def __init__(self, data: LaggedData, regressor: Any) -> None:
        self.name = type(regressor).__name__
        self.data, self.regressor = data, clone(regressor)
        parameters = self.regressor.get_params()
        unseeded = [
            name for name, value in parameters.items() if name.endswith("random_state") and value is None
        ]
        self.regressor.set_params(**dict.fromkeys(unseeded, 0))

    def fit(self, target: int, terms: Terms) -> RegressorFit:
        """Regress the series with index ``target`` on ``terms``."""
        return RegressorFit(self, target, terms)

    def compute_residuals(self, terms: Terms, response: FloatArray) -> FloatArray:
        """Return out-of-fold residuals, because a flexible regressor can interpolate its training rows."""
        if not terms:
            return response - response.mean()
        folds = KFold(_FOLD_COUNT, shuffle=True, random_state=0)
        return response - cross_val_predict(self.regressor, self.data.build_matrix(terms), response, cv=folds)


class RegressorFit:
    """A ``Fit`` with out-of-fold residuals."""

    def __init__(self, model: RegressorModel, target: int, terms: Terms) -> None:
        self.terms = terms
        self._model, self._response = model, model.data.take_column(Term(target, 0))
        self.residuals = model.compute_residuals(terms, self._response)
        self._variances = {terms: self.residuals.var()}
        self._fitted_regressor: Any = None

    def compute_deviance(self, terms: Terms) -> float:
        """Return the out-of-fold −2 log likelihood, up to a constant, of a subset of the terms."""
        if terms not in self._variances:
            self._variances[terms] = self._model.compute_residuals(terms, self._response).var()
        return float(len(self._response) * np.log(max(self._variances[terms], MIN_NOISE_VARIANCE)))

    def smooth_response(self, response: FloatArray) -> FloatArray:
        """Return zeros: out-of-fold residuals need no correction for having been fitted."""
        return np.zeros(len(response))

    def compute_partial_effect(self, term: Term, rows: IndexArray) -> FloatArray:
        """Return the predictions at ``rows``, with the other inputs at their medians."""
        inputs = self._model.data.build_matrix(self.terms)
        if self._fitted_regressor is None:
            self._fitted_regressor = clone(self._model.regressor).fit(inputs, self._response)
        return self._fitted_regressor.predict(build_profile_inputs(inputs, self.terms.index(term), rows))


def build_profile_inputs(inputs: FloatArray, column_index: int, rows: IndexArray) -> FloatArray:
    """Return ``inputs[rows]`` with every column except ``column_index`` set to its median."""
    profile = np.tile(np.median(inputs, axis=0), (len(rows), 1))
    profile[:, column_index] = inputs[rows, column_index]
    return profile
