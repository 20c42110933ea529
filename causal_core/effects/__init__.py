"""Effect sizes: total effects, effects under an asserted graph, decompositions and scenarios."""
