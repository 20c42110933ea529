"""Set-up for runs on several pytest-xdist workers."""

import os

import pytest

from causal_core.cli.launcher import load_kernels

# Idle BLAS threads busy-wait, which takes the cores from the other workers. NumPy reads this on import.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.hookimpl(optionalhook=True)
def pytest_testnodeready():
    """Fill Numba's cache while the workers collect. In a new clone, each worker and server would compile."""
    load_kernels()
