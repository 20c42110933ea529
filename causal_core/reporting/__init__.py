"""Plotly figures of results, and the HTML reports that embed them.

Modules are named for what they draw, and each ``plot_*`` function returns a ``plotly.graph_objects.Figure``.
``style``, ``traces``, ``grid_cells``, ``layered_layout`` and the ``graph_*`` modules hold the shared parts,
and ``dispatch`` selects the default figure of a result.
"""
