"""The equation format, its interpreter and the built-in systems.

Text passes through `statements` and `parser` to a `model.System`. `compiler` translates that to a program,
which `simulate` runs on `interpreter`. `ground_truth`, `lint` and `latex` analyse a system without running
it. docs/systems.md specifies the format.
"""
