"""The data of each kind of chart. ``causal_core.reporting.paper_panels`` renders them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from causal_core.graph import Graph
from causal_core.methods.timino.result import TiminoGraph

# "forward" is the first series and the evidence that it drives the second; "backward" is the reverse.
ColorRole = Literal["forward", "backward", "accent", "correct", "wrong", "undecided"]
OUTCOMES: tuple[ColorRole, ...] = ("correct", "wrong", "undecided")


@dataclass(frozen=True)
class Panel:
    """The base class of a titled chart's data."""

    title: str


@dataclass(frozen=True)
class Sweep(Panel):
    """One statistic of a sweep, as a curve or a heat map.

    Attributes
    ----------
    cells : DataFrame
        The result of `sweep`.
    statistic : str
        The column to plot.
    axes : mapping of str to str
        The axis title of each swept column.
    names : (str, str)
        The names of x and y.
    reference_x : float, optional
        The position of a vertical reference line.
    """

    cells: pd.DataFrame
    statistic: str
    axes: Mapping[str, str]
    names: tuple[str, str] = ("X", "Y")
    reference_x: float | None = None


@dataclass(frozen=True)
class Estimates(Panel):
    """A scatter plot of estimated against observed values.

    Attributes
    ----------
    points : DataFrame of shape (row_count, 2)
        The observed values, then their estimates.
    color_role : ColorRole
    highlighted_row : int, optional
        The index label of a point to highlight.
    """

    points: pd.DataFrame
    color_role: ColorRole
    highlighted_row: int | None = None


@dataclass(frozen=True)
class Curves(Panel):
    """A line chart of a table's columns against its index.

    Attributes
    ----------
    table : DataFrame
        Columns named ``"{name} low"`` and ``"{name} high"`` give a band around the column ``name``.
    color_roles : mapping of str to ColorRole
        The columns to plot.
    value_label : str
        The title of the y axis.
    y_range : (float, float), optional
    reference_x : float, optional
        The position of a vertical reference line.
    """

    table: pd.DataFrame
    color_roles: Mapping[str, ColorRole]
    value_label: str
    y_range: tuple[float, float] | None = None
    reference_x: float | None = None


@dataclass(frozen=True)
class OutcomeRates(Panel):
    """A stacked bar for each row of ``table``, which has a column of percentages for each outcome."""

    table: pd.DataFrame
    value_label: str = "% of data sets"


@dataclass(frozen=True)
class SummaryGraph(Panel):
    """A graph with a node for each series."""

    graph: Graph


@dataclass(frozen=True)
class TimeGraph(Panel):
    """A graph with a node for each series and lag."""

    graph: TiminoGraph


@dataclass(frozen=True)
class Precedence(Panel):
    """A matrix in which ``fractions.loc[a, b]`` is the fraction of causal orders with a before b."""

    fractions: pd.DataFrame
