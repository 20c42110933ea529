"""The sweep of the selected pair, as shown on the home page and the heat maps page."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from causal_core.analysis import format_call
from causal_core.methods.cross_mapping.result import DIFFERENCES
from causal_core.reporting.caption import Caption
from causal_core.reporting.sweep_map import plot_sweep
from causal_core.studies.grid import FIRST_PREVIEW_SECONDS, Grid
from causal_core.studies.sweep import build_sweep_grid
from causal_core.studies.wording import describe_sign_accuracy
from pages.ui.cache import get_cached
from pages.ui.components.chart import render_chart
from pages.ui.components.chart_context import describe_page_settings, describe_source
from pages.ui.components.pair_selection import PairSelection
from pages.ui.components.parameter_grid import compute_progressively, set_sliders_to_point
from pages.ui.components.slider import Slider
from pages.ui.markdown import escape_markdown
from pages.ui.source import SystemSource

_STATISTIC_DESCRIPTIONS = {"delta": "cross-mapping", "delta_prime": "PAI", "delta_double_prime": "PAI, net"}
_SUMMARY_PREVIEW_SECONDS = 0.5


@dataclass(frozen=True)
class HeatMap:
    """The specification of a sweep.

    Attributes
    ----------
    pair : PairSelection
    axes : mapping
        The grid values of each swept slider, x axis first.
    is_summary : bool
        Whether this is the home page's small map, which needs only Δ, and a preview only if it is slow.
    """

    pair: PairSelection
    axes: Mapping[Slider, Sequence[float]]
    is_summary: bool = False

    @property
    def axis_values(self) -> dict[str, tuple[float, ...]]:
        """The ``axes`` argument of ``cc.sweep``."""
        return {slider.name: tuple(values) for slider, values in self.axes.items()}

    @property
    def fixed_settings(self) -> dict[str, Any]:
        """The keyword arguments of ``cc.sweep``: every setting that is not swept."""
        source, swept = self.pair.source, self.axis_values
        source_settings = source.settings if isinstance(source, SystemSource) else {"L": self.pair.length}
        settings = source_settings | self.pair.options | {"pair": self.pair.names}
        return {name: value for name, value in settings.items() if name not in swept}

    def generate_code(self) -> str:
        """Generate Python source that defines ``cells``."""
        source = self.pair.source
        setup = source.system_code[0] if isinstance(source, SystemSource) else source.code
        return setup + self.generate_call_code()

    def generate_call_code(self) -> str:
        """Generate the part of `generate_code` that follows the definition of the system or the data."""
        source = self.pair.source
        argument = source.system_code[1] if isinstance(source, SystemSource) else "frame"
        sweep_call = format_call("cc.sweep", argument, "axes", **self.fixed_settings)
        return f"axes = {self.axis_values}\ncells = {sweep_call}\nprint(cells)\n"

    def compute_snapshots(self, slot: str) -> Iterator[SweepSnapshot]:
        """Compute the sweep in the cache slot ``slot``. Yield previews, and finally the complete sweep."""
        source, axis_values, settings = self.pair.source, self.axis_values, self.fixed_settings
        if isinstance(source, SystemSource):
            data, data_key = source.system, source.system.text
        else:
            data, data_key = source.frame, source.key
        key = (data_key, *axis_values.items(), *settings.items())
        build_grid = partial(build_sweep_grid, data, axis_values, with_pai=not self.is_summary, **settings)
        grid = get_cached(slot, key, build_grid, namespace=source.namespace)
        preview_delay = _SUMMARY_PREVIEW_SECONDS if self.is_summary else FIRST_PREVIEW_SECONDS
        for index, is_complete in enumerate(compute_progressively(grid, preview_delay=preview_delay)):
            yield SweepSnapshot(self, grid, preview_index=None if is_complete else index)


class SweepSnapshot:
    """The state of a sweep at one time.

    Parameters
    ----------
    heat_map : HeatMap
    grid : Grid
    preview_index : int or None
        Makes the chart keys of a preview unique. None if the sweep is complete.

    Attributes
    ----------
    cells : DataFrame
        The rows of the computed cells.
    """

    def __init__(self, heat_map: HeatMap, grid: Grid, preview_index: int | None) -> None:
        self._pair = heat_map.pair
        self._sliders = list(heat_map.axes)
        self._preview_index = preview_index
        self._titles = {column: slider.title for column, slider in zip(grid.axes, self._sliders, strict=True)}
        self._is_computed = grid.computed_mask
        self._all_cells = grid.to_frame()
        self.cells: pd.DataFrame = self._all_cells[self._is_computed]

    def format_headline(self, statistic: str, *, brief: bool = False) -> str:
        """Format the name of ``statistic`` as Markdown, with its accuracy if the true graph is known."""
        name = f"**{DIFFERENCES[statistic]}**"
        if not brief:
            name += f" ({_STATISTIC_DESCRIPTIONS[statistic]})"
        if len(self._pair.source.names) > 2:
            name += f" of {escape_markdown(' and '.join(self._pair.names))}"
        if not self._pair.source.truth:
            return name
        headline = f"{name} {describe_sign_accuracy(self.cells, statistic, self._pair.names[0])}"
        return headline if self._preview_index is None else f"So far, {headline}"

    def render(self, statistic: str, *, height: int) -> None:
        """Render the chart of ``statistic``. A click opens the cell on the cross-mapping page."""
        figure = plot_sweep(
            self._all_cells,
            statistic,
            self._titles,
            self._pair.names,
            is_computed=self._is_computed,
            height=height,
        )
        key = statistic if self._preview_index is None else f"{statistic}_draft_{self._preview_index}"
        swept_keys = [slider.key for slider in self._sliders]
        caption = Caption(
            system=describe_source(swept_keys),
            method=f"The untested sign of {DIFFERENCES[statistic]} ({_STATISTIC_DESCRIPTIONS[statistic]})",
            settings=describe_page_settings(swept_keys),
        )
        render_chart(figure, self.cells, key, caption=caption, on_click=self._open_cell)

    def _open_cell(self, point: dict[str, Any]) -> None:
        set_sliders_to_point(point, self._sliders)
        st.switch_page("pages/cross_mapping.py")
