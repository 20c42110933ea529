"""Statistical building blocks, under their textbook names. They take arrays, in which NaN marks a gap."""
