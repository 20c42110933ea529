"""A slider that is bound to the URL, and that can also define an axis of a parameter grid."""

import math
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from pages.ui import url_state
from pages.ui.markdown import escape_markdown


@dataclass(frozen=True)
class Slider:
    """The specification of a numeric setting.

    Attributes
    ----------
    name : str
        The library's keyword argument for the value.
    key : str
        The widget key, which is also the URL parameter.
    title : str
        The label, as plain text.
    default, low, high, step : float
        The initial value, the inclusive bounds and the increment. Values are integers if `default`, `low`
        and `step` all are.
    help : str or None
        The tooltip.
    private : bool
        Whether to keep the value out of the URL.
    """

    name: str
    key: str
    title: str
    default: float
    low: float
    high: float
    step: float = 1
    help: str | None = None
    private: bool = False

    def render(self, *, disabled: bool = False) -> float:
        """Render the slider and return its value."""
        default = self._round_value(self.default)
        widget = self._build_widget(escape_markdown(self.title), default, help=self.help, disabled=disabled)
        return url_state.bind_widget_to_url(
            widget, self.key, default, lambda texts: self._parse_value(texts[-1]), private=self.private
        )

    def render_range(self, label: str) -> tuple[float, float]:
        """Render a range slider over the same values, and return its lower and upper bounds."""

        def parse_range(texts: list[str]) -> tuple[float, float]:
            low, high = sorted(map(self._parse_value, texts))
            return low, high

        bounds = self._round_value(self.low), self._round_value(self.high)
        return url_state.bind_widget_to_url(
            self._build_widget(label, bounds), self._range_key, bounds, parse_range, private=self.private
        )

    def set_value(self, value: float) -> None:
        """Set the value. Call it from a callback, or before the slider is rendered."""
        url_state.get_widget_values()[self.key] = self._round_value(value)

    def reset(self) -> None:
        """Reset the slider and its range slider to their defaults."""
        url_state.reset_widgets(self.key, self._range_key)

    def compute_grid_values(self, max_count: int, low: float, high: float) -> list[float]:
        """Return up to `max_count` values from `low` to `high` inclusive, as evenly as `step` allows."""
        step_count = math.ceil((high - low) / self.step - 1e-9)
        stride = max(1, math.ceil(step_count / (max_count - 1)))
        step_indices = np.linspace(0, step_count, math.ceil(step_count / stride) + 1).round()
        return [self._round_value(min(low + self.step * index, high)) for index in step_indices]

    @property
    def _range_key(self) -> str:
        return f"{self.key}.range"

    @property
    def _decimal_places(self) -> int:
        numbers = [Decimal(f"{number:.10g}").normalize() for number in (self.step, self.low, self.default)]
        return max(0, *(-int(number.as_tuple().exponent) for number in numbers))

    def _round_value(self, value: float) -> float:
        """Round to the slider's precision. The result is an int if there are no decimal places."""
        return round(float(value), self._decimal_places) if self._decimal_places else round(value)

    def _build_widget(self, label: str, value: Any, **widget_options: Any) -> url_state.Widget:
        low, high, step = map(self._round_value, (self.low, self.high, self.step))
        number_format = f"%.{self._decimal_places}f"
        return partial(st.slider, label, low, high, value, step, number_format, **widget_options)

    def _parse_value(self, text: str) -> float:
        value = float(text)
        if not self.low <= value <= self.high:
            raise ValueError(f"{self.key}={text} is outside [{self.low}, {self.high}].")
        return self._round_value(value)
