"""The statistics of McCracken and Weigel (2014), and the codes of the significance checks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from causal_core.arrays import FloatArray
from causal_core.parallel import ProgressCallback
from causal_core.plottable import Plottable

CORRELATIONS = ("x_from_y", "y_from_x", "x_from_x", "y_from_y", "x_from_xy", "y_from_yx")
DIFFERENCES = {"delta": "Δ", "delta_prime": "Δ′", "delta_double_prime": "Δ″"}


class Criterion(Enum):
    """The four criteria of Yuan and Shou (2022) that a causal direction has to meet."""

    POSITIVE_SKILL = auto()
    SIGNIFICANCE = auto()
    CONVERGENCE = auto()
    NON_POSITIVE_LAG = auto()


@dataclass(frozen=True)
class Skills[Number: (float, FloatArray)](Plottable):
    """How well each series is estimated from each manifold, as signed Pearson ρ.

    Attributes
    ----------
    names : tuple of str
        The names of x and y.
    squared : bool
        Whether the differences are of ρ², as in the paper's text, or of ρ.
    x_from_y
        C_XY, x estimated from y's manifold. It tests whether x drives y, because an effect's history holds
        information on its cause.
    y_from_x
        C_YX, which tests whether y drives x.
    x_from_x, y_from_y
        C_XX and C_YY, each series from its own manifold.
    x_from_xy, y_from_yx
        C_X(XY) and C_Y(YX) of PAI, each from its own manifold and the other's present value.
    delta, delta_prime, delta_double_prime
        Δ, Δ′ and Δ″. The paper reads a negative value as "x drives y". A sign alone is not evidence:
        unrelated series have one too.
    """

    names: tuple[str, ...]
    squared: bool
    x_from_y: Number
    y_from_x: Number
    x_from_x: Number
    y_from_y: Number
    _pai_function: Callable[[ProgressCallback | None], Any] = field(repr=False, compare=False)

    def compute_pai(self, progress: ProgressCallback | None = None) -> tuple[Number, Number]:
        """Return ``x_from_xy`` and ``y_from_yx``. They double the cost, so they are computed on first use."""
        # Cached as functools.cached_property would, which cannot take `progress`.
        if "_pai" not in self.__dict__:
            self.__dict__["_pai"] = tuple(self._pai_function(progress))
        return self.__dict__["_pai"]

    @property
    def x_from_xy(self) -> Number:
        """The skill ρ for x, from its own manifold and the present y."""
        return self.compute_pai()[0]

    @property
    def y_from_yx(self) -> Number:
        """The skill ρ for y, from its own manifold and the present x."""
        return self.compute_pai()[1]

    def C(self, correlation: str) -> Number:  # noqa: N802 (the paper's symbol)
        """Return the paper's C for a name in ``CORRELATIONS``: ρ² if ``squared``, and otherwise ρ."""
        rho = getattr(self, correlation)
        return rho * rho if self.squared else rho

    @property
    def delta(self) -> Number:
        """Δ = C_YX − C_XY (Eq. 1)."""
        return self.C("y_from_x") - self.C("x_from_y")

    @property
    def delta_prime(self) -> Number:
        """Δ′ = C_Y(YX) − C_X(XY) (Section IV)."""
        return self.C("y_from_yx") - self.C("x_from_xy")

    @property
    def delta_double_prime(self) -> Number:
        """Δ″ = |C_Y(YX) − C_YY| − |C_X(XY) − C_XX| (Section VI)."""
        y_gain = self.C("y_from_yx") - self.C("y_from_y")
        x_gain = self.C("x_from_xy") - self.C("x_from_x")
        return abs(y_gain) - abs(x_gain)
