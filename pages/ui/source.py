"""The series that a page analyses, selected in the sidebar: a simulated system or the user's data."""

import os
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
import streamlit as st

import causal_core as cc
from causal_core.analysis import format_call
from causal_core.cli.launcher import START_FILE_VARIABLE
from causal_core.simulation.catalog import resolve_system
from causal_core.simulation.ground_truth import TrueGraph
from causal_core.simulation.latex import format_slider_label, render_latex
from causal_core.simulation.model import OBSERVATION_NOISE, Parameter, System
from pages.ui import url_state, user_data, user_system
from pages.ui.cache import get_cached
from pages.ui.components.data_picker import render_data_picker
from pages.ui.components.slider import Slider
from pages.ui.loaded_data import LoadedData
from pages.ui.markdown import escape_markdown

_SOURCE_PARAM = "source"
_SYSTEM_PARAM = "system"
# The values of the source parameter.
_SYSTEM_SOURCE = "system"
_DATA_SOURCE = "data"

_IMPORT_CODE = "import causal_core as cc\n\n"
_VISIBLE_PARAMETER_COUNT = 4
_LENGTH_SLIDER = Slider("L", "L", "L · Length of the series", 1000, 50, 5000, 50)
_SEED_SLIDER = Slider("seed", "seed", "Seed of the noise", 0, 0, 100)


@dataclass(frozen=True)
class SystemSource:
    """Series simulated from a system of equations.

    Attributes
    ----------
    name : str
        The name of a built-in system, or `user_system.SYSTEM_NAME`.
    system : System
        The parsed equations.
    sliders : tuple of Slider
        The settings that a parameter grid may sweep.
    settings : dict
        The keyword arguments of `cc.simulate`: the parameters, ``L`` and ``seed``.
    """

    name: str
    system: System
    sliders: tuple[Slider, ...]
    settings: dict[str, Any]

    @property
    def title(self) -> str:
        """The system's title."""
        return self.system.title

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the observed series."""
        return self.system.observed

    @property
    def varying_names(self) -> tuple[str, ...]:
        """The series to offer for selection: all of them."""
        return self.names

    @property
    def namespace(self) -> str:
        """The prefix of this source's widget keys, which also determines whether its results are shared."""
        return self.name

    @property
    def key(self) -> Hashable:
        """A cache key that is equal only for equal series."""
        return self.system.text, *self.settings.items()

    @property
    def frame(self) -> pd.DataFrame:
        """The simulated series. Raises InputError if the system diverges."""
        return get_cached("simulation", self.key, lambda: cc.simulate(self.system, **self.settings))

    @property
    def system_code(self) -> tuple[str, str]:
        """Python code that defines the system, and the expression that then refers to it."""
        if self.name != user_system.SYSTEM_NAME:
            return _IMPORT_CODE, repr(self.name)
        literals = "".join(f"\n    {line!r}" for line in self.system.text.splitlines(keepends=True))
        return f"{_IMPORT_CODE}system = cc.parse_system({literals}\n)\n", "system"

    @property
    def code(self) -> str:
        """Python code that defines ``frame``."""
        definition, expression = self.system_code
        return f"{definition}frame = {format_call('cc.simulate', expression, **self.settings)}\n"

    @cached_property
    def truth(self) -> TrueGraph:
        """The true causal graph at the current parameter values."""
        return cc.true_graph(self.system, **{name: self.settings[name] for name in self.system.parameters})


@dataclass(frozen=True)
class DataSource:
    """Series read from files. The attributes match those of `SystemSource`, and `truth` is unknown."""

    loaded: LoadedData
    title: str
    key: str
    namespace: str
    frame: pd.DataFrame
    truth: None = None

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the series."""
        return tuple(self.frame.columns)

    @property
    def varying_names(self) -> tuple[str, ...]:
        """The series to offer for selection. Empty and constant ones, which methods reject, are omitted."""
        names = get_cached(
            "varying_names", self.key, lambda: self.frame.columns[self.frame.min() < self.frame.max()]
        )
        return tuple(names) if len(names) > 1 else self.names

    @property
    def code(self) -> str:
        """Python code that defines ``frame``."""
        return self.loaded.generate_code()


Source = SystemSource | DataSource


def select_source(*, swept: Collection[str] = ()) -> Source:
    """Render the source controls in the sidebar, and return the selected source.

    Parameters
    ----------
    swept : collection of str
        The names of the sliders to disable, because the page varies those settings itself.

    Raises
    ------
    InputError
        If the user's data cannot be analysed. Call this function within `display_input_errors`.
    """
    with st.sidebar:
        if os.environ.get(START_FILE_VARIABLE) and _SYSTEM_PARAM not in url_state.get_pending_params():
            url_state.get_widget_values().setdefault(_SOURCE_PARAM, _DATA_SOURCE)
        source_type = url_state.render_choice(
            st.segmented_control,
            "Series from",
            {_SYSTEM_SOURCE: "A system", _DATA_SOURCE: "My data"},
            key=_SOURCE_PARAM,
            required=True,
            label_visibility="collapsed",
            width="stretch",
        )
        if source_type == _SYSTEM_SOURCE:
            url_state.hide_results_of_other_source(_SYSTEM_SOURCE)
            return _render_system_picker(swept)
        render_data_picker()
    url_state.hide_results_of_other_source(user_data.get_loaded_data().key)
    loaded = user_data.get_validated_data()
    return DataSource(loaded, loaded.title, loaded.key, loaded.namespace, loaded.frame)


def select_system(*, swept: Collection[str] = ()) -> SystemSource:
    """Select a source as `select_source` does, but among systems only, for a page that needs the truth."""
    url_state.get_widget_values()[_SOURCE_PARAM] = _SYSTEM_SOURCE
    with st.sidebar:
        return _render_system_picker(swept)


def select_user_system() -> SystemSource:
    """Activate the user's system, and render its sliders in the sidebar without the system picker."""
    system = user_system.get_system()
    activate_user_system(system)
    with st.sidebar:
        return _render_system_sliders(user_system.SYSTEM_NAME, system, swept=())


def activate_user_data() -> None:
    """Switch every page to the user's data. Call it from a callback, or before the sidebar is rendered."""
    url_state.get_widget_values()[_SOURCE_PARAM] = _DATA_SOURCE


def activate_system(name: str, settings: Mapping[str, Any]) -> None:
    """Switch every page to the built-in system `name`, with `settings` and otherwise the defaults."""
    sliders = [_build_slider(name, parameter) for parameter in resolve_system(name).parameters.values()]
    for slider in [*sliders, _LENGTH_SLIDER, _SEED_SLIDER]:
        slider.reset()
        slider.set_value(settings.get(slider.name, slider.default))
    url_state.get_widget_values().update({_SOURCE_PARAM: _SYSTEM_SOURCE, _SYSTEM_PARAM: name})


def activate_user_system(system: System) -> None:
    """Switch every page to the user's `system`, and reset the sliders whose declaration changed.

    Call it from a callback, or before the sidebar is rendered.
    """
    previous_parameters = user_system.get_system().parameters
    user_system.update_editor_state(system=system)
    for name, parameter in system.parameters.items():
        if previous_parameters.get(name) != parameter:
            _build_slider(user_system.SYSTEM_NAME, parameter).reset()
    url_state.get_widget_values().update(
        {_SOURCE_PARAM: _SYSTEM_SOURCE, _SYSTEM_PARAM: user_system.SYSTEM_NAME}
    )


def render_equations(source: Source, *, expanded: bool = False) -> None:
    """Render a system's description and equations in an expander. Render nothing for a data source."""
    if isinstance(source, SystemSource):
        with url_state.render_expander(f"The equations: {escape_markdown(source.title)}", expanded=expanded):
            st.markdown(escape_markdown(source.system.about))
            st.latex(render_latex(source.system))


def _render_system_picker(swept: Collection[str]) -> SystemSource:
    systems = cc.built_in_systems() | {user_system.SYSTEM_NAME: user_system.get_system()}
    titles = {name: system.title for name, system in systems.items()}
    titles[user_system.SYSTEM_NAME] = "Your own system"
    name = url_state.render_choice(st.selectbox, "System", titles, key=_SYSTEM_PARAM)
    if name == user_system.SYSTEM_NAME:
        st.page_link("pages/your_system.py", label="Edit the equations", icon=":material/edit:")
    return _render_system_sliders(name, systems[name], swept)


def _render_system_sliders(name: str, system: System, swept: Collection[str]) -> SystemSource:
    # The URL names even the default system, because pages have different defaults.
    url_state.write_param(_SYSTEM_PARAM, name)
    if name == user_system.SYSTEM_NAME:
        url_state.write_param(user_system.EQUATIONS_PARAM, url_state.compress_text(system.text))
    *parameter_sliders, noise_slider = (
        _build_slider(name, parameter) for parameter in system.parameters.values()
    )
    settings = {}
    for slider in [*parameter_sliders[:_VISIBLE_PARAMETER_COUNT], _LENGTH_SLIDER]:
        settings[slider.name] = slider.render(disabled=slider.name in swept)
    with url_state.render_expander("More parameters"):
        for slider in [*parameter_sliders[_VISIBLE_PARAMETER_COUNT:], noise_slider]:
            settings[slider.name] = slider.render(disabled=slider.name in swept)
        uses_seed = system.is_stochastic or settings[noise_slider.name] or noise_slider.name in swept
        settings[_SEED_SLIDER.name] = _SEED_SLIDER.render(
            disabled=_SEED_SLIDER.name in swept or not uses_seed
        )
    return SystemSource(name, system, (*parameter_sliders, noise_slider, _LENGTH_SLIDER), settings)


def _build_slider(system_name: str, parameter: Parameter) -> Slider:
    name, low, high, step = parameter.name, parameter.low, parameter.high, parameter.step
    if parameter is OBSERVATION_NOISE:
        return Slider(name, name, "Observation noise", 0, low, high, step, help=parameter.about)
    key = f"{system_name}.{parameter.source_name}"
    return Slider(name, key, format_slider_label(parameter), parameter.initial_value, low, high, step)
