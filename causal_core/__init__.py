"""Find which time series drives which, and by how much.

`check` gives the verdict on a table, `list_methods` lists the methods and `run_method` runs one. The public
names are declared in ``__init__.pyi``. Each imports its module on first use, so ``import causal_core`` is
instant.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
