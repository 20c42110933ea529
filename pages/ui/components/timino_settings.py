"""The TiMINo page's widgets, and each registered method's graph for their values."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from causal_core.analysis import format_call
from causal_core.graph import Graph
from causal_core.methods.registry import MethodSpec, get_method, list_methods
from causal_core.reporting.caption import Caption
from causal_core.validation import InputError
from pages.ui import navigation, url_state
from pages.ui.cache import compute_with_progress, get_cached
from pages.ui.components.chart_context import format_settings
from pages.ui.components.slider import Slider
from pages.ui.source import DataSource, Source

TIMINO_KEY = "timino"
_MODEL_LABELS = {"linear": "Linear", "gam": "GAM", "pygam": "pyGAM", "gp": "GP"}
_SLOW_MODELS = ("pygam", "gp")
_VERSION_LABELS = {"false": "With our additions", "true": "As published"}
_ADDITION_LABELS = {
    "rank_tests": "Tests on ranks",
    "shared_alpha": "One α for all tests",
    "bic_reordering": "Reordering by BIC",
    "bic_pruning": "Pruning by BIC",
    "vetoes": "Vetoes",
    "two_sided_shifts": "Shifts both ways",
}
_TEST_LABELS = {
    "both": "HSIC and cross-correlation",
    "hsic": "HSIC",
    "correlation": "Cross-correlation",
    "correlation_then_hsic": "Cross-correlation, then HSIC",
}
_TOGGLES = {
    "instantaneous": ("Instant effects", "Allow effects within one time step."),
    "feedback": ("Feedback", "Allow series to drive each other. The model check is then weaker."),
    "partial": ("Partial answers", "Show what can be decided, and mark the other pairs unknown."),
    "white_residuals": ("Require white residuals", "Stay undecided if any are autocorrelated."),
}
# Keyed by widget. Each version of the algorithm has its own widget for the independence test.
_WIDGET_DEFAULTS: dict[str, Any] = {
    "method": TIMINO_KEY,
    "model": "linear",
    "published": "false",
    "additions": [],
    "max_lag": "auto",
    "alpha": "0.05",
    "test": "both",
    "published_test": "hsic",
    "max_shift": 0,
    **{name: name == "instantaneous" for name in _TOGGLES},
}
_MAX_SHIFT_SLIDER = Slider(
    "max_shift",
    "max_shift",
    "Clocks may differ by",
    0,
    0,
    6,
    help="For series that were recorded with different, unknown delays. In steps.",
)
_DEFAULT_SERIES_COUNT = 6
_MAX_SERIES = 12


@dataclass(frozen=True)
class TiminoSettings:
    """The values of the TiMINo page's widgets.

    Attributes
    ----------
    source : Source
    names : tuple of str
        The selected series.
    options : dict
        The keyword arguments of `timino`. The other methods take only its ``max_lag``.
    primary_method : MethodSpec
        The method at the top of the page.
    """

    source: Source
    names: tuple[str, ...]
    options: dict[str, Any]
    primary_method: MethodSpec

    @property
    def data_key(self) -> Hashable:
        """The cache key of `frame`."""
        return self.source.key, self.names

    @property
    def frame(self) -> pd.DataFrame:
        """The selected series. Raises an `InputError` if there are fewer than two."""
        if len(self.names) < 2:
            remedy = "Choose more in the sidebar." if len(self.source.names) > 1 else "The data has only one."
            raise InputError(f"A graph needs two series. {remedy}")
        return self.source.frame[list(self.names)]

    def generate_code(self) -> str:
        """Generate Python code that assigns the primary method's result to ``graph``."""
        spec = self.primary_method
        data, options = f"frame[{list(self.names)!r}]", self._select_options(spec)
        module, _, function_name = spec.function_path.partition(":")
        if module == "causal_core":
            call = format_call(f"cc.{function_name}", data, **spec.fixed_options, **options)
        else:
            call = format_call("cc.run_method", repr(spec.key), data, **options)
        return f"{self.source.code}graph = {call}\nprint(graph)\n"

    def build_caption(self, spec: MethodSpec, graph: Graph) -> Caption:
        """Build the caption that names the method of `graph` and its options, as the widgets label them."""
        options = self._select_options(spec)
        settings = {}
        if "max_lag" in options:
            settings["largest lag"] = getattr(graph, "max_lag", options["max_lag"])
        if spec.key == TIMINO_KEY:
            settings |= {"α": options["alpha"], "test": _TEST_LABELS[options["test"]]}
            settings |= {label.lower(): options[name] for name, (label, _) in _TOGGLES.items()}
            if options["max_shift"]:
                settings[_MAX_SHIFT_SLIDER.title.lower()] = options["max_shift"]
            settings |= {_ADDITION_LABELS[name]: True for name in options.get("additions", ())}
        return Caption(method=graph.method, settings=format_settings(settings))

    def compute_graph(self, spec: MethodSpec) -> Graph:
        """Run the method on the selected series, or return its cached result."""
        options = self._select_options(spec)
        run_method = partial(spec.run, self.frame, **options)
        slot, cache_key = f"graph_{spec.key}", (self.data_key, *options.items())
        if spec.key == "tested_ccm":
            navigation.load_kernels()  # explains the wait if they need compiling
        if "progress" in spec.keywords:
            label = "Fitting (change a setting to abandon this)"
            is_slow = options.get("model") in _SLOW_MODELS
            return compute_with_progress(
                label, cache_key, run_method, slot=slot, namespace=self.source.namespace, is_slow=is_slow
            )
        with st.spinner("Fitting", show_time=True):
            return get_cached(slot, cache_key, run_method, namespace=self.source.namespace)

    def _select_options(self, spec: MethodSpec) -> dict[str, Any]:
        if spec.key == TIMINO_KEY:
            return self.options
        return spec.select_options(max_lag=self.options["max_lag"])


def apply_timino_settings(options: Mapping[str, Any], *, source: Source | None = None) -> None:
    """Set the page's widgets to `options`, and reset the others. Call it from a callback.

    Parameters
    ----------
    options : mapping
        Keyword arguments of `timino`, and optionally "method", the key of the primary method.
    source : Source, optional
        If given, all of its series are selected.
    """
    widget_values = {key: options.get(key, default) for key, default in _WIDGET_DEFAULTS.items()}
    widget_values["published_test"] = options.get("test", widget_values["published_test"])
    widget_values["published"] = str(widget_values["published"]).lower()
    widget_values |= {key: f"{options[key]:g}" for key in ("max_lag", "alpha") if key in options}
    if source:
        widget_values[_format_series_key(source)] = list(source.names[:_MAX_SERIES])
    url_state.get_widget_values().update(widget_values)


def select_timino_settings(source: Source) -> TiminoSettings:
    """Render the model, algorithm and method widgets in the page, and the others in the sidebar."""
    model = url_state.render_choice(
        st.segmented_control,
        "Model",
        _MODEL_LABELS,
        required=True,
        key="model",
        help="Linear fits straight lines, the GAM a smooth curve for each input, and the slower Gaussian "
        "process (GP) any smooth function of all inputs together. pyGAM fits the GAM with the pyGAM library, "
        "more slowly.",
    )
    version = url_state.render_choice(
        st.segmented_control,
        "Algorithm",
        _VERSION_LABELS,
        required=True,
        key="published",
        help="As published, it is the paper's Algorithm 1: it takes the least dependent order, and keeps the "
        "causes that independence needs. Our additions use sturdier tests, compare the orders that pass, "
        "find the lags, and withhold an arrow that a trend, a cycle or too few rows could explain.",
    )
    titles = {spec.key: spec.title for spec in list_methods()}
    primary_key = url_state.render_choice(
        st.selectbox, "Method to show first", titles, key="method", default=TIMINO_KEY, width=210
    )
    options: dict[str, Any] = {"model": model, "published": version == "true"}
    with st.sidebar:
        st.subheader("TiMINo", anchor=False)
        names = _select_series_names(source)
        max_lag = url_state.render_choice(
            st.select_slider,
            "Largest lag",
            ["auto", *map(str, range(1, 25))],
            key="max_lag",
            help="How many steps back an effect may reach. Auto is 6, or less on short data.",
        )
        options["max_lag"] = None if max_lag == "auto" else int(max_lag)
        with url_state.render_expander("More options"):
            options |= _select_expert_options(published=options["published"])
    return TiminoSettings(source, names, options, get_method(primary_key))


def _select_expert_options(*, published: bool) -> dict[str, Any]:
    """Render the widgets under "More options", and return them as keyword arguments of `timino`."""
    options: dict[str, Any] = {}
    if published:
        selected = url_state.render_multiselect(
            "Additions to put back",
            list(_ADDITION_LABELS),
            [],
            max_selections=len(_ADDITION_LABELS),
            key="additions",
            private=False,
            format_func=_ADDITION_LABELS.__getitem__,
            placeholder="Nothing chosen",
        )
        options["additions"] = tuple(selected)
    alpha = url_state.render_choice(
        st.select_slider,
        "α · Chance of rejecting a true model",
        ["0", "0.001", "0.01", "0.05", "0.1", "0.2"],
        default=_WIDGET_DEFAULTS["alpha"],
        key="alpha",
        help="At 0 the check is off, and the answer is only a guess.",
    )
    key = "published_test" if published else "test"
    test = url_state.render_choice(
        st.selectbox, "Independence test", _TEST_LABELS, key=key, default=_WIDGET_DEFAULTS[key]
    )
    options |= {"alpha": float(alpha), "test": test}
    for name, (label, help_text) in _TOGGLES.items():
        options[name] = url_state.render_toggle(label, _WIDGET_DEFAULTS[name], key=name, help=help_text)
    return options | {_MAX_SHIFT_SLIDER.name: _MAX_SHIFT_SLIDER.render()}


def _format_series_key(source: Source) -> str:
    return f"{source.namespace}.graph_series"


def _select_series_names(source: Source) -> tuple[str, ...]:
    if len(source.names) <= 2:
        return source.names
    selected = url_state.render_multiselect(
        "Series",
        source.names,
        list(source.varying_names[:_DEFAULT_SERIES_COUNT]),
        max_selections=_MAX_SERIES,
        key=_format_series_key(source),
        private=isinstance(source, DataSource),
        help="A series that is left out acts as a hidden one.",
    )
    return tuple(name for name in source.names if name in selected)
