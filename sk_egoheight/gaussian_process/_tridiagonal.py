"""The one compiled loop of a fit, apart so that predicting does not import the compiler."""

import numpy as np

from sk_egoheight._utils.jit import kernel


@kernel()
def eliminate(
    diagonal: np.ndarray, offdiag: np.ndarray, noise: float, columns: np.ndarray, out: np.ndarray
) -> float:
    """Solve by the Cholesky factor of a tridiagonal matrix plus noise; return its log det.

    The result is NaN if rounding errors in the matrix outweigh the noise.
    """
    log_det, subdiagonal = 0.0, 0.0
    for row in range(len(diagonal)):
        pivot = diagonal[row] + noise - subdiagonal * subdiagonal
        if pivot < noise / 2:
            return np.nan
        log_det += np.log(pivot)
        inverse = 1 / np.sqrt(pivot)
        before, given, solved = out[row], columns[row], out[row + 1]
        for column in range(len(given)):
            solved[column] = (given[column] - subdiagonal * before[column]) * inverse
        if row < len(offdiag):
            subdiagonal = offdiag[row] * inverse
    return log_det
