"""PCMCI+ (Runge 2020, "Discovering contemporaneous and lagged causal relations", UAI).

A *node* is one series at one lag, numbered ``lag * series_count + series``. The nodes at lag 0 are therefore
the series' own indices, and adding ``lag * series_count`` shifts a node into the past. A *link* is a pair
(node, series).
"""
