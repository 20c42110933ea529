"""The ``whodrives`` command."""

from causal_core.cli.commands import main

__all__ = ["main"]
