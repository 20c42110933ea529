"""The regression models of TiMINo and Granger causality, behind one interface."""

from typing import Any, Protocol

from causal_core.arrays import FloatArray, IndexArray
from causal_core.methods.lagged_data import LaggedData, Term, Terms
from causal_core.methods.models.additive import AdditiveModel
from causal_core.validation import InputError


class Fit(Protocol):
    """One standardised series regressed on ``terms``, over the rows of a ``LaggedData``."""

    terms: Terms
    residuals: FloatArray

    def compute_deviance(self, terms: Terms) -> float:
        """Return −2 log likelihood, up to a constant, of a subset of ``terms`` with fixed hyperparameters."""

    def smooth_response(self, response: FloatArray) -> FloatArray:
        """Return the centred fitted values of the same regression for another ``response``."""

    def compute_partial_effect(self, term: Term, rows: IndexArray) -> FloatArray:
        """Return the fitted function of ``term``, up to a constant, at indices into ``residuals``."""


class Model(Protocol):
    """A class of regression functions.

    Attributes
    ----------
    name : str
        The suffix of the method's name, as in "TiMINo-GAM".
    is_slow : bool
        Whether a fit takes long enough to benefit from parallel execution.
    """

    name: str
    is_slow: bool

    def fit(self, target: int, terms: Terms) -> Fit:
        """Regress the series with index ``target`` on ``terms``."""


def create_model(model: Any, data: LaggedData) -> Model:
    """Resolve the ``model`` option of ``timino``. scikit-learn and pyGAM are imported on first use."""
    if model == "pygam" or any(base.__module__.startswith("pygam.") for base in type(model).__mro__):
        from causal_core.methods.models.pygam_model import PyGamModel

        return PyGamModel(data, None if model == "pygam" else model)
    if hasattr(model, "fit") and hasattr(model, "predict"):
        from causal_core.methods.models.regressor import RegressorModel

        return RegressorModel(data, model)
    if model in ("linear", "gam"):
        return AdditiveModel(data, use_splines=model == "gam")
    if model == "gp":
        from causal_core.methods.models.gaussian_process import GaussianProcessModel

        return GaussianProcessModel(data)
    raise InputError(
        f"model is {model!r}. Give 'linear', 'gam', 'gp', 'pygam', a pyGAM model or a scikit-learn regressor."
    )


def compute_deviance_increase(fit: Fit, dropped_terms: Terms) -> float:
    """Return the increase in the deviance of ``fit`` when ``dropped_terms`` are removed."""
    kept_terms = tuple(term for term in fit.terms if term not in dropped_terms)
    return fit.compute_deviance(kept_terms) - fit.compute_deviance(fit.terms)


def select_series_terms(terms: Terms, series: int) -> Terms:
    """Return the terms that belong to the series with index ``series``."""
    return tuple(term for term in terms if term.series == series)
