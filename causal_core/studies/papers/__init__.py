"""The reproduction of every figure, table and experiment of two papers.

Attributes
----------
PAPERS : dict of str to tuple of Entry
    Each paper's entries, by citation.
ENTRIES : dict of str to Entry
    All entries, by key: "ccm-1" to "ccm-10" and "timino-1" to "timino-11".

Examples
--------
>>> ENTRIES["ccm-5"].run().comparison().iloc[0].tolist()
['X estimated from Y, as ρ', '+0.97', '+0.97', 'agrees']
"""

from causal_core.studies.papers import altitude, driven, house_temperature, logistic, real_data, simulated

PAPERS = {
    "McCracken and Weigel (2014), Convergent cross-mapping and pairwise asymmetric inference": (
        logistic.FIGURE_1,
        driven.FIGURE_2,
        driven.FIGURE_3,
        driven.FIGURE_4,
        logistic.FIGURE_5,
        logistic.FIGURE_6,
        driven.FIGURE_7,
        driven.FIGURE_8,
        driven.FIGURE_9,
        altitude.FIGURE_10,
    ),
    "Peters, Janzing and Schölkopf (2013), Causal inference on time series using restricted structural "
    "equation models": (
        simulated.EXPERIMENT_1,
        simulated.EXPERIMENT_2,
        simulated.EXPERIMENT_3,
        simulated.EXPERIMENT_4,
        simulated.EXPERIMENT_5,
        simulated.EXPERIMENT_6,
        real_data.EXPERIMENT_7,
        real_data.EXPERIMENT_8,
        real_data.EXPERIMENT_9,
        real_data.EXPERIMENT_10,
        house_temperature.EXPERIMENT_11,
    ),
}
ENTRIES = {entry.key: entry for entries in PAPERS.values() for entry in entries}
