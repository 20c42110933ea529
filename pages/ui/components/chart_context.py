"""The parts of a chart's caption that follow from the page's widgets: the series and the settings."""

from collections.abc import Collection, Mapping
from typing import Any

from causal_core.simulation.catalog import resolve_system
from causal_core.simulation.latex import format_slider_label
from causal_core.simulation.model import OBSERVATION_NOISE
from pages.ui import streamlit_adapter, url_state, user_data, user_system

# Widget key -> label.
_SIMULATION_LABELS = {OBSERVATION_NOISE.name: "observation noise", "L": "L", "seed": "seed"}
_METHOD_LABELS = {
    "E": "E",
    "tau": "τ",
    "lag": "prediction lag",
    "exclusion": "exclusion radius",
    "standardize": "standardised",
    "squared": "ρ squared in Δ",
    "seeds": "runs in each cell",
}


def format_settings(settings: Mapping[str, Any]) -> str:
    """Format labels and values as "E = 3, τ = 1". A Boolean is "yes" or "no", and None is "auto"."""
    return ", ".join(f"{label} = {_format_value(value)}" for label, value in settings.items())


def describe_source(swept_keys: Collection[str] = ()) -> str:
    """Name the selected system with its fixed parameter values, or the user's data. Empty if neither.

    `swept_keys` are the keys of the sliders that the chart varies, although they are enabled.
    """
    values, widgets = url_state.get_widget_values(), streamlit_adapter.get_rendered_widgets()
    if "seed" not in widgets:  # Every system has this slider.
        return f"Data: {user_data.get_loaded_data().title}" if "source" in widgets else ""
    name = values["system"]
    system = user_system.get_system() if name == user_system.SYSTEM_NAME else resolve_system(name)
    labels = {
        f"{name}.{parameter.source_name}": format_slider_label(parameter).partition(" · ")[0]
        for parameter in system.parameters.values()
    }
    return f"System: {system.title} · {_format_enabled_widgets(labels | _SIMULATION_LABELS, swept_keys)}"


def describe_page_settings(swept_keys: Collection[str] = ()) -> str:
    """List the page's fixed cross-mapping settings, other than `swept_keys`. Empty if it has none."""
    return _format_enabled_widgets(_METHOD_LABELS, swept_keys)


def _format_enabled_widgets(labels: Mapping[str, str], swept_keys: Collection[str]) -> str:
    """Format the widgets in `labels`. A disabled one is omitted, since it is swept or has no effect."""
    values, widgets = url_state.get_widget_values(), streamlit_adapter.get_rendered_widgets()
    fixed_keys = [key for key in labels if widgets.get(key) and key not in swept_keys]
    return format_settings({labels[key]: values[key] for key in fixed_keys})


def _format_value(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.10g}"
    return "auto" if value is None else str(value)
