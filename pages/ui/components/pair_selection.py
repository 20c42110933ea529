"""Sidebar selection of the cross-mapped pair and its embedding, and the cached results for it."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import pandas as pd
import streamlit as st

import causal_core as cc
from causal_core.analysis import format_call
from causal_core.methods.cross_mapping.convergence import Convergence
from causal_core.methods.cross_mapping.manifold import LONG_SERIES_ROWS
from causal_core.methods.cross_mapping.pair import CrossMap
from causal_core.methods.cross_mapping.result import DIFFERENCES
from causal_core.methods.cross_mapping.significance import TestedCrossMap
from causal_core.methods.cross_mapping.wording import describe_skill
from causal_core.methods.measurements import select_pair_measurements
from causal_core.preprocessing.columns import validate_pair
from causal_core.studies.diagnosis import grade_sign, has_noise, infer_edge_from_sign
from causal_core.studies.wording import explain_sign_failure
from causal_core.validation import InputError
from pages.ui import url_state
from pages.ui.cache import compute_with_progress, get_cached
from pages.ui.components.grade_badges import format_badge
from pages.ui.components.slider import Slider
from pages.ui.markdown import escape_markdown
from pages.ui.source import DataSource, Source, SystemSource

LibraryScheme = Literal["random", "first"]

EMBEDDING_DIMENSION_SLIDER = Slider(
    "E",
    "E",
    "E · Embedding dimension",
    default=3,
    low=1,
    high=10,
    help="How many past values make up one state.",
)
DELAY_SLIDER = Slider("tau", "tau", "τ · Delay between values", default=1, low=1, high=30, help="In samples.")
LAG_SLIDER = Slider(
    "lag",
    "lag",
    "Prediction lag",
    default=0,
    low=-20,
    high=20,
    help="Estimate the other series this many samples later. A cause is best recovered at a negative lag.",
)
EXCLUSION_SLIDER = Slider(
    "exclusion",
    "exclusion",
    "Exclusion radius",
    default=0,
    low=0,
    high=100,
    help="Times this close to a point cannot be its neighbours. Raise it for smooth series.",
)
_SLIDERS = (EMBEDDING_DIMENSION_SLIDER, DELAY_SLIDER, LAG_SLIDER, EXCLUSION_SLIDER)
# The default of each sidebar option. Its widget key is also its keyword in cc.cross_map.
DEFAULT_OPTIONS = {slider.key: slider.default for slider in _SLIDERS} | {"standardize": True, "squared": True}

_MARKDOWN_COLORS = ("blue", "orange")  # Streamlit's names for the forward and backward colors
# Random libraries are sampled until about this many points are estimated at each library size.
_ESTIMATES_PER_SIZE = 20_000
_MIN_LIBRARY_SAMPLES = 5
_MIN_LONG_SERIES_LIBRARY_SAMPLES = 2  # the libraries of a long series hardly differ
_MAX_LIBRARY_SAMPLES = 50


@dataclass(frozen=True)
class PairSelection:
    """Two series of a source, and the options with which they are cross-mapped.

    Attributes
    ----------
    source : Source
    names : (str, str)
        The names of x and y.
    options : dict
        Keyword arguments of ``cc.cross_map``.
    sliders : tuple of Slider
        The settings that a heat map can use as axes.
    length : int or None
        The number of leading rows used of the user's data. None for a simulated system.
    """

    source: Source
    names: tuple[str, str]
    options: dict[str, Any]
    sliders: tuple[Slider, ...]
    length: int | None

    @property
    def data_key(self) -> tuple[Hashable, ...]:
        """The cache key of the two series."""
        return self.source.key, self.names, self.length

    @property
    def key(self) -> Hashable:
        """The cache key of the two series and the options."""
        return *self.data_key, *self.options.items()

    @property
    def frame(self) -> pd.DataFrame:
        """The two series, with a NaN row at each break in time."""
        return _align_pair(self.source, self.names).iloc[: self.length]

    @property
    def series(self) -> tuple[pd.Series, pd.Series]:
        """The columns of ``frame``, indexed by position."""
        x, y = (series.reset_index(drop=True) for _, series in self.frame.items())
        return x, y

    @property
    def measurements(self) -> pd.DataFrame:
        """The rows of ``frame`` as the tests use them: replicates are centred, and imputed values are NaN."""

        def select() -> pd.DataFrame:
            x, y = (self.source.frame[name] for name in self.names)
            return pd.DataFrame(select_pair_measurements(x, y).values, columns=list(self.names))

        return get_cached("measurements", (self.source.key, self.names), select).iloc[: self.length]

    @property
    def library_sample_count(self) -> int:
        """The number of random libraries of each size."""
        row_count = len(self.frame)
        minimum = _MIN_LIBRARY_SAMPLES if row_count <= LONG_SERIES_ROWS else _MIN_LONG_SERIES_LIBRARY_SAMPLES
        return min(max(_ESTIMATES_PER_SIZE // row_count, minimum), _MAX_LIBRARY_SAMPLES)

    def generate_call_code(self, libraries: LibraryScheme = "random") -> str:
        """Generate Python source that, given ``frame``, defines ``x``, ``y``, ``pair`` and ``curve``."""
        columns = ", ".join(f"frame[{name!r}]" for name in self.names)
        if self.length is not None and len(self.frame) < len(_align_pair(self.source, self.names)):
            selection = (
                "from causal_core.preprocessing.columns import validate_pair\n\n"
                f"x, y = validate_pair({columns}).values[:{self.length}].T\n"
            )
        else:
            selection = f"x, y = {columns}\n"
        pair_call = format_call("cc.cross_map", "x", "y", **self.options)
        curve_call = format_call("cc.convergence", "x", "y", **self._build_convergence_options(libraries))
        return (
            f"{selection}pair = {pair_call}\ncurve = {curve_call}\nprint(pair, curve.summary(), sep='\\n')\n"
        )

    def generate_test_code(self, **options: Any) -> str:
        """Generate Python source that, given ``x`` and ``y``, repeats `run_significance_tests`."""
        return f"tested = {format_call('cc.tested_cross_map', 'x', 'y', **options)}\nprint(tested)\n"

    def compute_cross_map(self) -> CrossMap:
        """Run ``cc.cross_map``, or return its cached result."""
        compute = partial(cc.cross_map, *self.series, **self.options)
        return compute_with_progress("Cross-mapping", self.key, compute, namespace=self.source.namespace)

    def compute_convergence(self, libraries: LibraryScheme = "random", *, pai: bool = True) -> Convergence:
        """Run ``cc.convergence``, and with `pai` compute its PAI skills too, or return the cached result."""
        compute = partial(cc.convergence, *self.series, **self._build_convergence_options(libraries))
        slot = f"convergence {libraries}"
        compute_cached = partial(
            compute_with_progress, "Growing the library", self.key, namespace=self.source.namespace
        )
        curve = compute_cached(compute, slot=slot)
        if pai:
            compute_cached(curve.compute_pai, slot=f"{slot} PAI")
        return curve

    def run_significance_tests(self, **options: Any) -> TestedCrossMap:
        """Run ``cc.tested_cross_map`` with ``options`` alone, or return its cached result."""
        key = *self.data_key, *options.items()
        compute = partial(cc.tested_cross_map, *(self.measurements[name] for name in self.names), **options)
        return compute_with_progress("Testing", key, compute, namespace=self.source.namespace)

    def _build_convergence_options(self, libraries: LibraryScheme) -> dict[str, Any]:
        return {"libraries": libraries, "samples": self.library_sample_count, **self.options}


def select_pair(source: Source, *, swept: Collection[str] = ()) -> PairSelection:
    """Render the cross-mapping settings in the sidebar. Call it within ``display_input_errors()``.

    Sliders whose names are in ``swept`` are disabled.
    """

    def render_sliders(*sliders: Slider) -> dict[str, Any]:
        return {slider.name: slider.render(disabled=slider.name in swept) for slider in sliders}

    embedding_sliders = (EMBEDDING_DIMENSION_SLIDER, DELAY_SLIDER)
    with st.sidebar:
        st.subheader("Cross-mapping", anchor=False)
        names = select_pair_names(source)
        options = render_sliders(*embedding_sliders)
        with url_state.render_expander("More options"):
            options |= render_sliders(LAG_SLIDER, EXCLUSION_SLIDER)
            options["standardize"] = url_state.render_toggle(
                "Standardise both series",
                True,
                key="standardize",
                help="Without this, as in the paper, Δ′ depends on the units.",
            )
            options["squared"] = url_state.render_toggle(
                "Square ρ in Δ", True, key="squared", help="The paper's text squares ρ. Its numbers do not."
            )
            if isinstance(source, DataSource):
                length_slider = _build_length_slider(source, names)
                length = int(render_sliders(length_slider)["L"])
                sliders = (*embedding_sliders, length_slider, LAG_SLIDER)
                return PairSelection(source, names, options, sliders, length)
    return PairSelection(source, names, options, (*source.sliders, *embedding_sliders, LAG_SLIDER), None)


def select_pair_names(source: Source) -> tuple[str, str]:
    """Return the names of two series, and render selectors for them if ``source`` has more than two."""
    if len(source.names) < 2:
        raise InputError("The system has one observed series, and a comparison needs two. Add an equation.")
    if len(source.names) == 2:
        return source.names[0], source.names[1]
    left, right = st.columns(2)
    prefix, private = source.namespace, isinstance(source, DataSource)
    x_name = url_state.render_choice(
        left.selectbox, "First series", source.varying_names, key=f"{prefix}:first_series", private=private
    )
    other_names = [name for name in source.varying_names if name != x_name]
    y_name = url_state.render_choice(
        right.selectbox, "Second series", other_names, key=f"{prefix}:second_series", private=private
    )
    return x_name, y_name


def reset_cross_map_options() -> None:
    """Reset every option except E and τ, and close the surrogate test. Call it from a widget callback."""
    url_state.reset_widgets(LAG_SLIDER.key, EXCLUSION_SLIDER.key, "standardize", "squared", "test_surrogates")


def format_colored_label(text: str, side: int) -> str:
    """Format plain ``text`` as bold Markdown in the color of series or direction ``side`` (0 or 1)."""
    return f":{_MARKDOWN_COLORS[side]}[**{escape_markdown(text)}**]"


def render_skill_summary(pair: PairSelection, libraries: LibraryScheme) -> None:
    """Render a sentence on the skill and convergence of each direction."""
    curve = pair.compute_convergence(libraries)
    for side in (0, 1):
        question, answer = describe_skill(pair.compute_cross_map(), curve, forward=side == 0)
        st.markdown(f"{format_colored_label(question, side)} {escape_markdown(answer)}")


def format_sign_interpretation(pair: PairSelection, statistic: str) -> tuple[str, str]:
    """Format the direction that the paper infers from the sign of ``statistic``, a key of ``DIFFERENCES``.

    Returns
    -------
    interpretation : str
        Markdown, with a badge if the true graph is known.
    failure_reason : str
        Why the sign is wrong for this system, or an empty string.
    """
    result, source = pair.compute_cross_map(), pair.source
    value = getattr(result, statistic)
    edge = infer_edge_from_sign(value, pair.names)
    direction = escape_markdown(f"“{edge[0]} drives {edge[1]}”") if edge else "no direction"
    formatted_value = f"{value:+.3g}".replace("-", "−")
    interpretation = f"{DIFFERENCES[statistic]} = {formatted_value} reads as {direction}"
    if not isinstance(source, SystemSource):
        return f"{interpretation}.", ""
    noisy = has_noise(source.system, source.settings)
    failure_reason = explain_sign_failure(result, statistic, source.truth, noisy=noisy)
    return f"{interpretation} {format_badge(grade_sign(value, pair.names, source.truth))}", failure_reason


def format_true_relation(pair: PairSelection) -> str:
    """Format the pair's relation in the system's equations as Markdown, or nothing if it is unknown."""
    truth = pair.source.truth
    return f"In the equations, {escape_markdown(truth.describe_pair(*pair.names))}." if truth else ""


def _align_pair(source: Source, names: tuple[str, str]) -> pd.DataFrame:
    """Return all rows of both series on a regular grid. The time index is kept if no row is inserted."""

    def align_series() -> pd.DataFrame:
        frame = source.frame
        values = validate_pair(frame[names[0]], frame[names[1]]).values
        is_contiguous = len(values) == len(frame) and frame.index.nlevels == 1
        return pd.DataFrame(values, columns=list(names), index=frame.index if is_contiguous else None)

    return get_cached("pair", (source.key, names), align_series)


def _build_length_slider(source: DataSource, names: tuple[str, str]) -> Slider:
    try:
        row_count = len(_align_pair(source, names))
    except InputError:  # the page raises it again outside the expander, where it is visible
        row_count = len(source.frame)
    key = f"data.L.{source.key[:16]}.{row_count}"
    min_length = min(row_count - 1, max(10, row_count // 20))
    return Slider("L", key, "L · First rows used", row_count, min_length, row_count, private=True)
