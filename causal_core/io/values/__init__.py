"""Convert cells to numbers: decimal marks, unit suffixes, words and missing-value sentinels."""
