"""The three perpendicular directions, and the lens, that best explain the lines of one image."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from sk_egoheight.geometry._vanishing.kernels import (
    DEVIATION,
    TUKEY_CUTOFF,
    WEIGHT,
    hypotheses,
    line_fits,
    refine,
)
from sk_egoheight.geometry._vanishing.lens import LensPrior
from sk_egoheight.geometry._vanishing.lines import CLEAR_LEAD, Lines

RIGHT, DOWN, AHEAD = range(3)
GROSS_ERROR = np.radians(5)  # A fit is tested against the frames that are so far from it.
WIDENINGS = np.array([3, 2, 1.5, 1, 1])  # of the cutoff, at each step of refinement
_ROLL_SPREAD, _PITCH_SPREAD = np.radians([12, 25])  # Pictures are taken roughly upright.
_FREE_LINES = 3  # A fit can always pass through so many, so they prove nothing.
_MOST_LINES = 128  # The longest lines, which the search uses. The last refinement uses all.
_HYPOTHESES, _REFINED = 600, 8  # Frames drawn from triples of lines, and the best that are refined.
_LENS_RANGE = 3  # deviations of the prior, over which the hypotheses' lenses are spread
_SEARCH_WIDENING = 2.0  # of the cutoff, for hypotheses, which are only roughly right
_DRAWS = np.random.default_rng(0).random((7, _HYPOTHESES))


@dataclass(frozen=True)
class Axes:
    """A fit. The rows of `directions` are right, down and ahead, in the camera's axes.

    `covariance` is of a small rotation about the camera's axes and of the lens. `labels` has each
    segment's direction, or -1. `others` are the directions and lenses that the search also found.
    """

    lines: Lines
    directions: np.ndarray
    lens: np.ndarray
    covariance: np.ndarray
    labels: np.ndarray
    support: np.ndarray
    others: tuple[np.ndarray, np.ndarray]

    @property
    def explained(self) -> float:
        return self.lines.explained(self.support)

    def evidence(self) -> np.ndarray:
        """Return each direction's support, in deviations above what chance would give it."""
        table = self.lines.table
        chance, weights = 2 * TUKEY_CUTOFF * table[DEVIATION] / np.pi, table[WEIGHT]
        support = [weights[self.labels == axis][_FREE_LINES:].sum() for axis in range(3)]
        return (np.array(support) - weights @ chance) / np.sqrt(weights**2 @ chance)

    def rivals(self) -> np.ndarray:
        """Return the rotation vector to each frame that this one does not clearly beat.

        The covariance cannot tell this. It counts the strokes of foliage or gravel that happen to
        fit, though as many others would fit another frame.
        """
        frames, lenses = map(np.concatenate, zip(self.others, self._nudged(), strict=True))
        table = self.lines.table
        gains = self.support - line_fits(table, frames, lenses, 1.0) * table[WEIGHT]
        rivals = frames[gains.sum(axis=1) < CLEAR_LEAD * np.linalg.norm(gains, axis=1)]
        return np.cross(self.directions, _matched(self.directions, rivals)).sum(axis=1) / 2

    def with_down(self, down: np.ndarray) -> "Axes":
        """Return the same fit, with the direction that is nearest this one named as down."""
        cosines = self.directions @ down
        row = int(np.abs(cosines).argmax())
        right, ahead = sorted({0, 1, 2} - {row}, key=lambda row: abs(self.directions[row, 2]))
        named = self.directions[[right, row, ahead]]
        named *= np.copysign(1, [1, cosines[row], named[AHEAD, 2]])[:, None]
        named[RIGHT] *= np.copysign(1, np.linalg.det(named))
        labels = np.append(np.argsort([right, row, ahead]), -1)[self.labels]
        return replace(self, directions=named, labels=labels)

    def _nudged(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the likeliest frames and lenses with a wrong pitch, heading or roll."""
        x, y, z = self.directions[DOWN]
        axes = np.array([[y, -x, 0], [x, y, z], [-x * z, -y * z, 1 - z * z]])
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
        steps = axes @ self.covariance[:3]
        steps *= GROSS_ERROR / np.sum(steps[:, :3] * axes, axis=1, keepdims=True)
        steps = np.vstack([steps, -steps])
        return turned(self.directions, steps[:, :3]), self.lens + steps[:, 3:]


def fit_axes(lines: Lines, prior: LensPrior) -> Axes:
    """Search for the best fit. Its directions have no names until `with_down` gives them."""
    best = lines.table[:, :_MOST_LINES].copy()
    picks = np.repeat(np.arange(best.shape[1]), np.ceil(best[WEIGHT] ** 2).astype(int))
    picks = picks[(_DRAWS[:3] * len(picks)).astype(int)]
    lenses = np.ascontiguousarray(prior.mean + prior.spread * _LENS_RANGE * (_DRAWS[3:].T - 0.5))
    frames = hypotheses(best, picks, lenses)
    leaders = np.argsort(-_score(best, frames, lenses, prior, _SEARCH_WIDENING), kind="stable")
    others = frames[leaders[:_REFINED]], lenses[leaders[:_REFINED]]
    refine(best, *others, *prior, WIDENINGS)
    winner = _score(best, *others, prior, 1.0).argmax()
    frame, lens = others[0][[winner]], others[1][[winner]]
    equations, labels = refine(lines.table, frame, lens, *prior, WIDENINGS[-2:])
    covariance = np.linalg.inv(equations[:, :-1] + np.diag([0, 0, 0, *prior.spread**-2]))
    support = lines.support(frame[0], lens[0])
    return Axes(lines, frame[0], lens[0], covariance, labels, support, others)


def turned(frames: np.ndarray, rotation_vectors: np.ndarray) -> np.ndarray:
    return frames @ Rotation.from_rotvec(rotation_vectors).as_matrix().transpose(0, 2, 1)


def _matched(frame: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Reorder and flip the rows of other frames, so that each is nearest that row of this one."""
    cosines = frame @ others.swapaxes(-1, -2)
    is_nearest = np.abs(cosines) == np.abs(cosines).max(axis=-1, keepdims=True)
    return (np.sign(cosines) * is_nearest) @ others


def _score(
    table: np.ndarray, frames: np.ndarray, lenses: np.ndarray, prior: LensPrior, widening: float
) -> np.ndarray:
    """Add each frame's support to the log of its prior."""
    down = frames[np.arange(len(frames)), np.abs(frames[:, :, 1]).argmax(axis=1)]
    tilts = (down[:, 0] / _ROLL_SPREAD) ** 2 + (down[:, 2] / _PITCH_SPREAD) ** 2
    mahalanobis = tilts + (lenses - prior.mean) ** 2 @ prior.spread**-2
    return line_fits(table, frames, lenses, widening) @ table[WEIGHT] - mahalanobis / 2
