"""The papers' real datasets that ship with the package."""

import io

import pandas as pd

from causal_core.preprocessing.examples import EXAMPLES

# Keys of EXAMPLES.
ALTITUDE = "Altitude and temperature"
GEYSER = "Old Faithful"
ABALONE = "Abalone"


def load_example(title: str) -> pd.DataFrame:
    """Load an example's rows in file order. The first column is the accepted cause.

    Examples
    --------
    >>> load_example("Old Faithful").shape
    (194, 2)
    """
    return pd.read_csv(io.BytesIO(EXAMPLES[title].content()))


def format_credit(title: str) -> str:
    """Format the attribution of an example as a note."""
    return f"Data: {EXAMPLES[title].credit}"
