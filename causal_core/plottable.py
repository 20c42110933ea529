"""The base class that gives a result ``plot()`` and a notebook display."""

from importlib import import_module
from typing import Any


class Plottable:
    """A result that can be plotted. A notebook displays its text and its figure."""

    def plot(self) -> Any:
        """Return the result as a Plotly figure."""
        # Imported on demand, because reporting is a higher layer and Plotly is slow to load.
        return import_module("causal_core.reporting.dispatch").plot(self)

    def _ipython_display_(self) -> None:
        print(self)
        self.plot().show()
