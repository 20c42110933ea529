"""Convergent cross-mapping (CCM) and pairwise asymmetric inference (PAI).

The public functions are in pair, convergence, matrix, significance, network, delta_nulls, s_map and
embedding_selection. Both significance and network run the test in direction. All of them use manifold, which
calls the compiled kernels: kd_tree, library, neighbour_search, skill and fused_kernels. All sentences about
results are in wording.
"""
