"""Summarise a step response: its total, its timing and its course."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from causal_core.effects.transfer_function import TransferFunction
from causal_core.stats.sandwich import Estimate

Course = Literal["settles", "reverses", "fades", "accumulates", "unsettled", "uncertain"]
SETTLING_TOLERANCE = 0.1  # of the response's peak
_MAX_SETTLING_FRACTION = 2 / 3  # of the horizon; a response that settles later may only have been cut off
_MIN_ACCUMULATION_RATIO = 1.7  # of the interim response to that at half its lag; 2 for an integrator
_MIN_REVERSAL_FRACTION = 0.1  # of the total
_MIN_INTERIM_MARGINS = 1.5  # the wider interval corrects for the search over lags
_MIN_PLOTTED_STEPS = 12


@dataclass(frozen=True)
class StepResponse:
    """The change in an effect after its cause rises by one unit and stays there.

    Attributes
    ----------
    total : Estimate
        The response at ``horizon``, which is its limit if it has settled.
    horizon : int
        The longest lag that the record can show.
    delay : int
        The first lag with a response.
    settling_lag : int or None
        From this lag on, the response is within a tenth of its peak of ``total``. None if it has not settled.
    course : {"settles", "reverses", "fades", "accumulates", "unsettled", "uncertain"}
        One that fades or is uncertain has a total whose interval includes 0. One that accumulates is
        unsettled, and still grows at nearly its first rate.
    interim : (int, Estimate) or None
        The lag and size at which the response is clearest or, if it reverses, clearest before that.
    transfer_function : TransferFunction
    """

    total: Estimate
    horizon: int
    delay: int
    settling_lag: int | None
    course: Course
    interim: tuple[int, Estimate] | None
    transfer_function: TransferFunction = field(repr=False, compare=False)

    @classmethod
    def from_transfer_function(cls, function: TransferFunction) -> StepResponse:
        """Summarise the step response of ``function``."""
        table, horizon, delay = (
            function.estimate_step_response(function.horizon),
            function.horizon,
            function.delay,
        )
        sizes, margins, total = table[:, 0], table[:, 2] - table[:, 0], Estimate(*table[-1].tolist())
        is_outside = np.abs(sizes - total.size) > SETTLING_TOLERANCE * np.abs(sizes).max()
        settling_lag = max(int(np.flatnonzero(is_outside).max(initial=-1)) + 1, delay)
        has_settled = settling_lag - delay <= _MAX_SETTLING_FRACTION * (horizon - delay)
        # The interim value is the one that is most clearly non-zero, among those of the other sign if any.
        clear_sizes = np.abs(sizes) - _MIN_INTERIM_MARGINS * margins
        is_opposed = (sizes * total.sign < 0) & (np.abs(sizes) > _MIN_REVERSAL_FRACTION * abs(total.size))
        reverses = bool((clear_sizes[is_opposed] > 0).any())
        lag = int((clear_sizes * is_opposed if reverses else clear_sizes).argmax())
        interim = (lag, Estimate(*table[lag].tolist())) if clear_sizes[lag] > 0 else None

        course: Course
        if reverses:
            course = "reverses"
        elif has_settled and total.sign:
            course = "settles"
        elif interim and not total.sign and not total.low <= sizes[lag] <= total.high:
            course = "fades"
        elif has_settled or interim is None:
            course = "uncertain"
        else:
            is_linear = sizes[lag] / (sizes[(delay + lag) // 2] or np.inf) > _MIN_ACCUMULATION_RATIO
            course = "accumulates" if is_linear else "unsettled"
        return cls(total, horizon, delay, settling_lag if has_settled else None, course, interim, function)

    @property
    def default_steps(self) -> int:
        """A number of steps that shows the response until it has settled."""
        if self.settling_lag is None:
            return self.horizon
        return min(self.horizon, max(3 * self.settling_lag - self.delay, _MIN_PLOTTED_STEPS))

    def to_frame(self, steps: int | None = None) -> pd.DataFrame:
        """Return ``size``, ``low`` and ``high`` at lags 0 to ``steps``, by default until it has settled."""
        steps = self.default_steps if steps is None else steps
        index = pd.RangeIndex(steps + 1, name="steps later")
        return pd.DataFrame(
            self.transfer_function.estimate_step_response(steps), index, list(Estimate._fields)
        )
