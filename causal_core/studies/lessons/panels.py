"""The structure of a lesson, and the data of the charts that only lessons use.

``causal_core.reporting.lesson_panels`` renders the charts.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from causal_core.graph import Graph, grade
from causal_core.studies.papers.panels import ColorRole, Panel


@dataclass(frozen=True)
class SliderControl:
    """A numeric control. ``name`` is its keyword in `Lesson.compute_view` and part of its URL key."""

    name: str
    title: str
    default: float
    low: float
    high: float
    step: float = 1


@dataclass(frozen=True)
class ToggleControl:
    """A Boolean control. ``name`` is its keyword in `Lesson.compute_view` and part of its URL key."""

    name: str
    title: str
    default: bool = False


@dataclass(frozen=True)
class View:
    """A lesson at one setting of its controls: a row of panels, and a summary computed from their data."""

    panels: Sequence[Panel]
    summary: str


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """One screen of the lessons page.

    Attributes
    ----------
    key : str
        The identifier in URLs.
    title, introduction, task : str
        The heading, the background, and what the learner should try.
    system : str
        Names the lesson's series in exported images.
    controls : tuple of SliderControl or ToggleControl
    compute_view : callable
        Takes each control's value by name, and returns a `View`.
    code : str
        An example script, as a `str.format` template with a field for each control that it uses.
    closing_table : DataFrame, optional
        Text that ends the lesson, whatever the controls. Its index is the first column.
    """

    key: str
    title: str
    introduction: str
    task: str
    system: str
    controls: tuple[SliderControl | ToggleControl, ...]
    compute_view: Callable[..., View]
    code: str
    closing_table: pd.DataFrame | None = field(default=None, compare=False)


@dataclass(frozen=True)
class PhasePortrait(Panel):
    """A trajectory in a plane.

    Attributes
    ----------
    points : DataFrame of shape (row_count, 3)
        The two coordinates, then a label that assigns each point to one of two groups.
    false_neighbor_rows : tuple of int
        The index labels of the points that have a false nearest neighbour.
    """

    points: pd.DataFrame
    false_neighbor_rows: tuple[int, ...] = ()


@dataclass(frozen=True)
class Neighborhood(Panel):
    """A shadow manifold, with one point and its nearest neighbours highlighted.

    Attributes
    ----------
    vectors : DataFrame of shape (row_count, 2)
        The delay vectors, indexed by time.
    color_role : ColorRole
    time : int
        The time of the highlighted point.
    neighbors : tuple of int
        The times of the neighbours.
    estimate : float, optional
        The cross-map estimate of the point's first coordinate.
    """

    vectors: pd.DataFrame
    color_role: ColorRole
    time: int
    neighbors: tuple[int, ...]
    estimate: float | None = None


@dataclass(frozen=True)
class Weights(Panel):
    """The neighbours' weights. ``table`` has the columns ``distance`` and ``weight``, indexed by time."""

    table: pd.DataFrame


@dataclass(frozen=True)
class Skill(Panel):
    """Cross-map skill against library size. ``summary`` is that of a `convergence` result."""

    summary: pd.DataFrame


@dataclass(frozen=True)
class Residuals(Panel):
    """A scatter plot of residuals (second column) against the candidate cause (first column)."""

    points: pd.DataFrame


@dataclass(frozen=True)
class TimeSeries(Panel):
    """Series with different units, in stacked subplots."""

    frame: pd.DataFrame


@dataclass(frozen=True)
class MethodComparison(Panel):
    """Each method's graph by title, for a system in which X and Y have no link."""

    graphs: Mapping[str, Graph]


@dataclass(frozen=True)
class OutcomeMatrix(Panel):
    """The result of `classify_grade` for each method, in the rows, on each system, in the columns."""

    outcomes: pd.DataFrame


def grade_unlinked_pair(graph: Graph) -> str:
    """Grade ``graph`` as "right", "wrong" or "undecided", given that X and Y have no link."""
    return grade(graph, Graph(method="", names=graph.names, reason=""), pair=("X", "Y")).outcome


def format_decimal(value: float, precision: int = 2) -> str:
    """Format ``value`` with ``precision`` decimals, using U+2212 for minus and never a negative zero."""
    return f"{value:z.{precision}f}".replace("-", "−")
