"""What preparation has done to a series, and which of its values are censored."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causal_core.arrays import FloatArray, IndexArray
from causal_core.io.time_index import DETECTION_LIMITS_ATTR

# A key of `DataFrame.attrs`, which holds a dictionary by column name.
TRANSFORMS_ATTR = "transforms"


@dataclass(frozen=True)
class Scale:
    """The scale of one series.

    Attributes
    ----------
    name : str
    transforms : tuple of str
        From "log", "log1p", "deseason", "detrend" and "difference", in the order of their application.
    lower_limits, upper_limits : tuple of float
        A value that equals one of these detection limits is known only to lie beyond it.
    """

    name: str
    transforms: tuple[str, ...] = ()
    lower_limits: tuple[float, ...] = ()
    upper_limits: tuple[float, ...] = ()

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, name: str) -> Scale:
        """Read the scale of the column ``name`` from ``frame.attrs``."""
        limits = frame.attrs.get(DETECTION_LIMITS_ATTR, {}).get(name, {})
        transforms = frame.attrs.get(TRANSFORMS_ATTR, {}).get(name, ())
        return cls(name, tuple(transforms), tuple(limits.get("below", ())), tuple(limits.get("above", ())))

    def add_transform(self, transform: str) -> Scale:
        """Return the scale after ``transform``. Only a logarithm leaves the detection limits constant."""
        function = {"log": np.log, "log1p": np.log1p}.get(transform)
        lower, upper = (
            tuple(function([limit for limit in limits if limit > 0]).tolist()) if function else ()
            for limits in (self.lower_limits, self.upper_limits)
        )
        return Scale(self.name, (*self.transforms, transform), lower, upper)

    @property
    def is_logarithmic(self) -> bool:
        """Whether a difference on this scale is a ratio of the original values."""
        return "log" in self.transforms or "log1p" in self.transforms

    @property
    def is_differenced(self) -> bool:
        """Whether the values are changes from one step to the next."""
        return "difference" in self.transforms

    def find_censoring(self, values: FloatArray) -> IndexArray:
        """Return −1 for each value at a lower limit, 1 for each at an upper limit, and 0 for the others."""
        if not (self.lower_limits or self.upper_limits):
            return np.zeros(len(values), np.intp)
        return np.isin(values, self.upper_limits).astype(np.intp) - np.isin(values, self.lower_limits)


def store_scales(frame: pd.DataFrame, scales: Iterable[Scale]) -> None:
    """Write ``scales`` to ``frame.attrs``, in place of any that it has."""
    transforms, limits = {}, {}
    for scale in scales:
        if scale.transforms:
            transforms[scale.name] = list(scale.transforms)
        if scale.lower_limits or scale.upper_limits:
            limits[scale.name] = {"below": list(scale.lower_limits), "above": list(scale.upper_limits)}
    attrs = frame.attrs | {TRANSFORMS_ATTR: transforms, DETECTION_LIMITS_ATTR: limits}
    frame.attrs = {key: value for key, value in attrs.items() if value != {}}
