"""Studies of the methods: parameter sweeps, method maps, the reproduction of two papers, and lessons."""
