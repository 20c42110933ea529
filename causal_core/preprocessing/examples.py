"""Real data sets that ship with the package, each with its credit."""

from dataclasses import dataclass
from importlib.resources import files

_TUEBINGEN_CREDIT = (
    "of the Tübingen cause-effect pairs (Mooij et al. 2016), from the cdt package (MIT licence)"
)


@dataclass(frozen=True)
class Example:
    """A small CSV file that ships with the package. `EXAMPLES` maps a title to each.

    Attributes
    ----------
    file : str
        The file's name.
    about, credit : str
        What it measures, and its source and licence.
    pooled : bool
        Whether it is a panel, to be read with ``pool=True``.

    Examples
    --------
    >>> import causal_core as cc
    >>> cc.read_table(cc.EXAMPLES["Temperature and ozone"].content()).frame.shape
    (365, 2)
    """

    file: str
    about: str
    credit: str
    pooled: bool = False

    def content(self) -> bytes:
        """Return the bytes of the file."""
        return (files(__package__) / "example_files" / self.file).read_bytes()


EXAMPLES = {
    "Temperature and ozone": Example(
        "ozone.csv",
        "A year of daily means at a Swiss station, in °C and µg/m³. The accepted answer is that temperature "
        "drives ozone.",
        f"Swiss Federal Office for the Environment. Pair 50 {_TUEBINGEN_CREDIT}.",
    ),
    "Outdoors and indoors": Example(
        "indoor_outdoor.csv",
        "A week of hourly temperatures. The accepted answer is that the outdoor drives the indoor.",
        f"Hipel and McLeod 1994. Pair 48 {_TUEBINGEN_CREDIT}.",
    ),
    "Old Faithful": Example(
        "old_faithful.csv",
        "Eruptions of the geyser. The accepted answer is that an eruption's duration drives the next wait.",
        f"Azzalini and Bowman 1990. Pair 19 {_TUEBINGEN_CREDIT}.",
    ),
    "Altitude and temperature": Example(
        "altitude.csv",
        "German weather stations, so not a time series. Altitude drives the mean temperature.",
        f"Deutscher Wetterdienst. Pair 1 {_TUEBINGEN_CREDIT}.",
    ),
    "Abalone": Example(
        "abalone.csv",
        "Sea snails, one a row, so not a time series. Age, counted in rings, drives the diameter.",
        f"Nash et al. 1994, UCI Machine Learning Repository. Pair 7 {_TUEBINGEN_CREDIT}.",
    ),
    "US economy": Example(
        "us_economy.csv",
        "Quarterly figures from 1959 to 2009, with strong trends. There is no accepted answer.",
        "Federal Reserve Bank of St. Louis and US Bureau of Labor Statistics, from statsmodels "
        "(public domain).",
    ),
    "Investment of eleven firms": Example(
        "firms.csv",
        "A panel of 20 years for each firm, pooled as replicates. There is no accepted answer.",
        "Grunfeld, as rebuilt by Kleiber and Zeileis 2008, from statsmodels (public domain).",
        pooled=True,
    ),
}
