"""Plain-language definitions of the papers' symbols and abbreviations."""

import re
from collections.abc import Iterable

from causal_core.studies.papers.panels import Panel, Sweep

SYMBOL_DEFINITIONS = {
    "CCM": "convergent cross-mapping, which estimates one series from the other's history",
    "PAI": "pairwise asymmetric inference, which estimates a series from its own history and the other's "
    "present",
    "ρ": "the correlation between a series and its estimate",
    "C_XX": "ρ² for X estimated from its own history, and C_YY likewise",
    "Δ": "ρ² for the second series estimated from the first, minus the reverse",
    "Δ′": "the second series' ρ² under PAI, minus the first's",
    "Δ″": "what the second series' estimate changes by when the first is added, minus the reverse",
    "E": "how many values of a series make up one state",
    "τ": "the steps between the values that make up one state",
    "L": "the length of the series",
    "×": "a sign that points against the true driver",
    "Memory": "the share of its last value that a series keeps",
    "TiMINo": "fits each direction, and accepts one only if what is left over is independent noise",
    "GAM": "a model that adds up smooth curves",
    "GP": "a Gaussian process, a smooth model in which inputs may interact",
    "AIC": "a score that weighs a model's fit against its size",
    "BIC": "a score like AIC that favours smaller models",
    "HSIC": "a test for any kind of dependence",
    "Granger": "asks whether one series' past helps to predict the other",
    "TS-LiNGAM": "a linear model that finds directions from noise that is not Gaussian",
    "Phase slope index": "asks which series runs ahead",
    "SHD": "structural Hamming distance, the number of pairs of series that a graph gets wrong",
    "p": "the chance of seeing this much dependence if there were none, allowing for the number of tests",
    "α": "the level of the tests, below which a p-value rejects a model",
}


def find_symbols(*texts: str, panel_rows: Iterable[Iterable[Panel]] = ()) -> dict[str, str]:
    """Return the definition of each symbol that occurs in ``texts`` or in the panels.

    Symbols that occur in those definitions are included too.

    Examples
    --------
    >>> list(find_symbols("Δ′ at L = 100"))
    ['PAI', 'ρ', 'Δ′', 'L']
    """
    panels = [panel for row in panel_rows for panel in row]
    # In text, × is multiplication. It is a symbol to define only as the marker of a sweep.
    text = " ".join([*texts, *(panel.title for panel in panels)]).replace("×", "")
    if any(isinstance(panel, Sweep) for panel in panels):
        text += " ×"
    return _select_definitions(" ".join([text, *_select_definitions(text).values()]))


def _select_definitions(text: str) -> dict[str, str]:
    return {
        symbol: definition
        for symbol, definition in SYMBOL_DEFINITIONS.items()
        if _contains_symbol(text, symbol)
    }


def _contains_symbol(text: str, symbol: str) -> bool:
    # Words such as "Memory" match in any case. Single letters and acronyms are case-sensitive.
    flags = re.IGNORECASE if symbol[1:].islower() else re.NOFLAG
    return re.search(rf"(?<!\w){re.escape(symbol)}(?![A-Za-z_′″])", text, flags) is not None
