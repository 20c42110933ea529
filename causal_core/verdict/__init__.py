"""The verdict: which series drives which. docs/verdict.md states the procedure, and check.py runs it."""
