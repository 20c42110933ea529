"""The text that lets an exported image be read without the page that it came from."""

import html
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

import plotly.graph_objects as go

from causal_core.reporting.style import Spec, escape_text


@dataclass(frozen=True, kw_only=True)
class Caption:
    """The text and the proportions of an exported image. Every string is plain, unescaped text.

    Attributes
    ----------
    title : str
        What the figure shows.
    method : str
        The method that computed it.
    system : str
        The system with its parameter values, or the name of the data.
    settings : str
        The method's settings.
    grade : str
        How the result compares with the truth.
    key : str
        The meaning of each mark that the figure's legend does not explain, in sentences.
    aspect_ratio : float
        The width of the exported figure divided by its height. 0 keeps the proportions on screen.
    """

    title: str = ""
    method: str = ""
    system: str = ""
    settings: str = ""
    grade: str = ""
    key: str = ""
    aspect_ratio: float = 0

    def merge(self, overrides: Caption) -> Caption:
        """Return a copy in which each nonempty field of ``overrides`` replaces this caption's."""
        return replace(self, **{name: value for name, value in asdict(overrides).items() if value})

    def to_meta(self) -> Spec:
        """Return the value of Plotly's ``layout.meta`` that stores this caption in a figure, escaped."""
        return {"caption": _map_texts(asdict(self), escape_text)}


def get_caption(figure: go.Figure) -> Caption:
    """Return the caption that is stored in ``figure``, or an empty one."""
    return Caption(**_map_texts((figure.layout.meta or {}).get("caption", {}), html.unescape))


def _map_texts(fields: Spec, convert: Callable[[str], str]) -> Spec:
    return {name: convert(value) if isinstance(value, str) else value for name, value in fields.items()}
