"""Methods that return a causal graph: TiMINo and its comparisons."""
