"""TiMINo: time series models with independent noise (Peters, Janzing and Schölkopf 2013).

``discovery`` is the entry point. It runs ``search``, ``reordering``, ``pruning`` and ``vetoes`` on the cached
fits and tests of ``equations``. ``decision`` reduces their output to a ``diagnosis`` and a ``result``, and
``wording`` turns the diagnosis into a sentence.
"""
