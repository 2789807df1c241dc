"""What the kernels and their caller agree on. It is read without Numba."""

WIDTH = 8
"""Matrices that are worked on in step."""

BLOCK = 4
"""Rows that are worked on together, so that each value loaded serves several."""

# Rows of the work tile. The first BLOCK rows are for any use; the first scalar is the scale.
DIAGONAL, OFF_DIAGONAL, RANK, REFLECTOR, PREVIOUS, IMAGE, PENDING = range(BLOCK, BLOCK + 7)
SAVED_DIAGONAL, SAVED_OFF_DIAGONAL, SCALARS, RATIOS = range(PENDING + 1, PENDING + 5)
WORK_ROWS = RATIOS + BLOCK

# The kernels, and what those that factorise are asked for.
SPECTRA, LOGARITHMS, FACTORS, FACTORS_IN_TURN, SYMMETRY = range(5)
DIAGONAL_ONLY, FACTOR, INVERSE_FACTOR, INVERSE = range(4)
