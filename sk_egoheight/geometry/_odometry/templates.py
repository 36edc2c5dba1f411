"""Aligning each corner with its first appearance, under an affine warp.

Flow from frame to frame slides off a corner that grows or shears, and a path built on it drifts in
scale. Aligning with a stored template does not (Shi and Tomasi, CVPR 1994). The algorithm is the
inverse compositional one of Baker and Matthews (IJCV 2004).
"""

import math

import numpy as np

from sk_egoheight._utils.jit import kernel
from sk_egoheight.geometry._camera import Floats, Images, Integers, bilinear

SIDE = 12  # pixels
_AREA = SIDE * SIDE
_XS = (np.arange(_AREA) % SIDE - (SIDE - 1) / 2).astype(np.float32)
_YS = (np.arange(_AREA) // SIDE - (SIDE - 1) / 2).astype(np.float32)
_CODING_NOISE = 0.1  # squared grey levels that rounding adds, even where two patches agree
_MAX_ITERATIONS = 6
_CONVERGED = 0.04  # pixels
# Squared grey levels: the precision of a prior on the affine terms, which faint corners need.
_WARP_PRECISION = 3000.0


class Templates:
    """A fixed number of slots, each with a patch and the warp that last fitted it."""

    def __init__(self, slots: int) -> None:
        self._patches = np.zeros((slots, 3, _AREA), np.float32)  # brightness and its gradient
        self._inverse_hessians = np.zeros((slots, 6, 6))
        self.warps = np.zeros((slots, 2, 2))

    def store(self, image: Images, slots: Integers, pixels: Floats) -> None:
        """Cut new templates around pixels that lie more than `SIDE / 2 + 1` inside the image."""
        hessians = np.zeros((len(slots), 6, 6))
        _cut(image, slots, pixels, self._patches, hessians)
        self._inverse_hessians[slots] = np.linalg.inv(hessians)
        self.warps[slots] = np.eye(2)

    def align(self, image: Images, slots: Integers, pixels: Floats) -> tuple[Floats, Floats]:
        """Refine `pixels` in place, and return each correlation and covariance (xx, xy, yy).

        The covariance counts every pixel's noise as independent, so it is right up to a factor.
        """
        correlations, noise = np.zeros(len(slots)), np.zeros(len(slots))
        _align(
            image, slots, pixels, self._patches, self._inverse_hessians, self.warps,
            correlations, noise,
        )  # fmt: skip
        warps = self.warps[slots]
        covariances = warps @ self._inverse_hessians[slots, :2, :2] @ warps.swapaxes(1, 2)
        noise += _CODING_NOISE
        return correlations, covariances.reshape(-1, 4)[:, [0, 1, 3]] * noise[:, None]


@kernel(inline="always")
def _subtract_mean(values: Floats) -> None:
    mean = values.mean()
    for k in range(_AREA):  # Assigning a whole array would take seconds more to compile.
        values[k] -= mean


@kernel()
def _cut(image: Images, slots: Integers, pixels: Floats, patches: Floats, hessians: Floats) -> None:
    padded = np.empty((SIDE + 2, SIDE + 2), np.float32)
    jacobian = np.empty((6, _AREA), np.float32)
    for i, slot in enumerate(slots):
        left, top = pixels[i, 0] - (SIDE + 1) / 2, pixels[i, 1] - (SIDE + 1) / 2
        for row in range(SIDE + 2):
            for column in range(SIDE + 2):
                padded[row, column] = bilinear(image, left + column, top + row)
        patch = patches[slot]
        for k in range(_AREA):
            row, column = k // SIDE + 1, k % SIDE + 1
            dx = (padded[row, column + 1] - padded[row, column - 1]) / 2
            dy = (padded[row + 1, column] - padded[row - 1, column]) / 2
            patch[0, k], patch[1, k], patch[2, k] = padded[row, column], dx, dy
            jacobian[0, k], jacobian[2, k], jacobian[3, k] = dx, dx * _XS[k], dx * _YS[k]
            jacobian[1, k], jacobian[4, k], jacobian[5, k] = dy, dy * _XS[k], dy * _YS[k]
        _subtract_mean(patch[0])
        for a in range(6):
            _subtract_mean(jacobian[a])  # A change of brightness says nothing of the warp.
            for b in range(a + 1):
                total = np.float32(0)
                for k in range(_AREA):
                    total += jacobian[a, k] * jacobian[b, k]
                hessians[i, a, b] = hessians[i, b, a] = total
            hessians[i, a, a] += _WARP_PRECISION if a >= 2 else 1.0


@kernel()
def _align(
    image: Images,
    slots: Integers,
    pixels: Floats,
    patches: Floats,
    inverse_hessians: Floats,
    warps: Floats,
    correlations: Floats,
    noise: Floats,
) -> None:
    height, width = image.shape
    seen, gradient = np.empty(_AREA, np.float32), np.empty(6)
    step, total_step = np.empty(6), np.empty(6)
    for i, slot in enumerate(slots):
        template, dx, dy = patches[slot, 0], patches[slot, 1], patches[slot, 2]
        u, v, warp = pixels[i, 0], pixels[i, 1], warps[slot]
        a, b, c, d = warp[0, 0], warp[0, 1], warp[1, 0], warp[1, 1]
        total_step[:] = 0
        for _ in range(_MAX_ITERATIONS):
            reach_u, reach_v = (abs(a) + abs(b)) * SIDE / 2, (abs(c) + abs(d)) * SIDE / 2
            if not (reach_u < u < width - 1 - reach_u and reach_v < v < height - 1 - reach_v):
                correlations[i] = 0
                break
            for k in range(_AREA):
                x, y = _XS[k], _YS[k]
                seen[k] = bilinear(image, u + a * x + b * y, v + c * x + d * y)
            mean = seen.mean()
            energy = template_energy = product = np.float32(1e-3)
            for k in range(_AREA):
                seen[k] -= mean
                energy += seen[k] * seen[k]
                template_energy += template[k] * template[k]
                product += seen[k] * template[k]
            correlations[i] = product / math.sqrt(energy * template_energy)
            noise[i] = 2 * template_energy * (1 - correlations[i]) / _AREA
            gain = np.float32(math.sqrt(template_energy / energy))
            g0 = g1 = g2 = g3 = g4 = g5 = np.float32(0)
            for k in range(_AREA):
                error = gain * seen[k] - template[k]
                ex, ey = error * dx[k], error * dy[k]
                g0, g2, g3 = g0 + ex, g2 + ex * _XS[k], g3 + ex * _YS[k]
                g1, g4, g5 = g1 + ey, g4 + ey * _XS[k], g5 + ey * _YS[k]
            gradient[0], gradient[1], gradient[2] = g0, g1, g2
            gradient[3], gradient[4], gradient[5] = g3, g4, g5
            for k in range(2, 6):
                gradient[k] += _WARP_PRECISION * total_step[k]
            for row in range(6):
                step[row] = 0
                for k in range(6):
                    step[row] -= inverse_hessians[slot, row, k] * gradient[k]
                total_step[row] += step[row]
            u, v = u + a * step[0] + b * step[1], v + c * step[0] + d * step[1]
            a, b = a + a * step[2] + b * step[4], b + a * step[3] + b * step[5]
            c, d = c + c * step[2] + d * step[4], d + c * step[3] + d * step[5]
            if step[0] ** 2 + step[1] ** 2 < _CONVERGED**2:
                break
        pixels[i, 0], pixels[i, 1] = u, v
        warp[0, 0], warp[0, 1], warp[1, 0], warp[1, 1] = a, b, c, d
