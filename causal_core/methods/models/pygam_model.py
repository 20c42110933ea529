"""pyGAM's additive models as TiMINo's regression."""

from copy import deepcopy

import numpy as np
from pygam import GAM, LinearGAM

from causal_core.arrays import FloatArray, IndexArray
from causal_core.methods.lagged_data import MIN_NOISE_VARIANCE, LaggedData, Term, Terms
from causal_core.parallel import raise_if_cancelled
from causal_core.validation import InputError

_DEFAULT_SPLINE_COUNT = 10  # the default of R's mgcv, which the TiMINo authors use


class PyGamModel:
    """Fit copies of a pyGAM model, with one spline term for each input.

    Parameters
    ----------
    data : LaggedData
    template : pygam.GAM, optional
        An unfitted model with ``terms="auto"`` and the identity link. It is not modified. The default is
        ``LinearGAM(n_splines=10)``.
    """

    name = "pyGAM"
    is_slow = True

    def __init__(self, data: LaggedData, template: GAM | None = None) -> None:
        self.data = data
        self._template = LinearGAM(n_splines=_DEFAULT_SPLINE_COUNT) if template is None else template
        if not isinstance(self._template.terms, str):
            raise InputError(
                f"model has the fixed terms {self._template.terms!r}, but the number of inputs varies "
                "between TiMINo's fits. Give an unfitted model without terms, such as "
                "LinearGAM(n_splines=10, lam=0.6)."
            )
        if str(self._template.link) != "identity":
            raise InputError(
                f"model has the link '{self._template.link}', but TiMINo assumes additive noise. Give a "
                "model with the identity link, such as LinearGAM()."
            )

    def fit(self, target: int, terms: Terms) -> PyGamFit:
        """Regress the series with index ``target`` on ``terms``."""
        return PyGamFit(self, target, terms)

    def fit_estimator(self, terms: Terms, response: FloatArray) -> GAM:
        """Fit a copy of the template to ``response``, of shape (rows,)."""
        raise_if_cancelled()
        return deepcopy(self._template).fit(self.data.build_matrix(terms), response)


class PyGamFit:
    """A ``Fit`` by pyGAM. Its residuals are in-sample, because the effective degrees of freedom are known."""

    def __init__(self, model: PyGamModel, target: int, terms: Terms) -> None:
        self.terms = terms
        self._model, self._response = model, model.data.take_column(Term(target, 0))
        self._deviances: dict[Terms, float] = {}
        self._estimator, self.residuals = self._fit_terms(terms)

    def compute_deviance(self, terms: Terms) -> float:
        """Return −2 log likelihood, plus AIC's penalty for the degrees of freedom beyond one per term."""
        if terms not in self._deviances:
            self._fit_terms(terms)
        return self._deviances[terms]

    def smooth_response(self, response: FloatArray) -> FloatArray:
        """Return the centred fitted values of the same regression for another ``response``."""
        if not self.terms:
            return np.zeros(len(response))
        estimator = self._model.fit_estimator(self.terms, response)
        fitted = estimator.predict(self._model.data.build_matrix(self.terms))
        return fitted - fitted.mean()

    def compute_partial_effect(self, term: Term, rows: IndexArray) -> FloatArray:
        """Return the partial dependence on ``term`` at ``rows``."""
        inputs = self._model.data.build_matrix(self.terms)[rows]
        return self._estimator.partial_dependence(self.terms.index(term), inputs)

    def _fit_terms(self, terms: Terms) -> tuple[GAM, FloatArray]:
        """Return the estimator (None without terms) and its residuals, and cache its deviance."""
        estimator, residuals, spline_dof = None, self._response - self._response.mean(), 0.0
        if terms:
            estimator = self._model.fit_estimator(terms, self._response)
            residuals = self._response - estimator.predict(self._model.data.build_matrix(terms))
            spline_dof = max(estimator.statistics_["edof"] - len(terms) - 1, 0.0)
        log_variance = np.log(max(residuals.var(), MIN_NOISE_VARIANCE))
        self._deviances[terms] = float(len(residuals) * log_variance + 2 * spline_dof)
        return estimator, residuals
