"""Which of the lines that run to the vanishing point are the edges of the floor and ceiling."""

import numpy as np
from scipy.spatial.distance import cdist

from sk_egoheight.geometry._vanishing.axes import AHEAD, DOWN, RIGHT, Axes
from sk_egoheight.geometry._vanishing.lens import rays

# Bearings about the direction ahead are binned by the degree, clockwise from the right. Each row
# of corners lists a quadrant's bins from the horizontal (wall) to the vertical (floor or ceiling).
_ANGLES = np.arange(90)
_CORNERS = np.array([179 - _ANGLES, _ANGLES, 180 + _ANGLES, 359 - _ANGLES])
_DISTANCES = np.abs(_ANGLES[:, None] - _ANGLES)
_NEIGHBOURS, _VICINITY = (_DISTANCES <= 1).astype(float), (_DISTANCES <= 3).astype(float)
# A camera is about as far from a wall as from the floor, and never close up to either. So an edge
# lies around 45 degrees, with this deviation, and no further from there than this.
_EDGE_SPREAD, _EDGE_RANGE = 20, 35
_PLAUSIBILITY = np.where(
    np.abs(_ANGLES - 45) < _EDGE_RANGE, -(((_ANGLES - 45) / _EDGE_SPREAD) ** 2) / 2, -np.inf
)
_TRIMS = (5, 5, 1, 1)  # Degrees past the strongest line where the edge may lie: a skirting board.
_TRIM_STRENGTH = 0.25  # of the strongest line; a fainter one beyond it is no edge of that board
_SHORTEST = 0.06  # of half the frame's longer side; a shorter line is texture
_WRONG_SIDE_PENALTY = 4.0  # on the log score, for upright lines on a floor or level ones on a wall
# Of its strength, that a thin line keeps: the joint of ceiling tiles, with one shade on both sides.
# A floor's edge keeps all, as it often is such a line: a skirting board.
_JOINT_SHARES = np.array([[1], [1], [0.05], [0.05]])
# Grey levels per pixel. A ceiling and a wall differ little, so a bolder line is no likelier their
# edge. And a line that is shorter than its distance from the camera's path may be a door's top.
_CEILING_CONTRAST, _LINTEL_LENGTH = 6.0, 1.0
# In such distances: the widest double door, and how far ahead a row of doors blurs into one line.
_WIDEST_DOOR, _FURTHEST_DOOR = 3.0, 12.0
_JUNCTION = 0.03  # of half the frame's longer side, between two lines that meet at a door's frame
_MOST_DOORS = 0.8  # of an overhead line's strength. A real edge runs on between the doors.
_OTHER_SIDE = 0.2  # probability of a ceiling's edge on the other side. With less, this is a roof's.
_NO_EDGE = np.exp(-1)  # the likelihood that none of a quadrant's lines is its edge
_LEAST_PROBABILITY = 0.7  # that the edge lies in the vicinity of the answer
_ALONG = np.linspace(0, 1, 8)  # Points of a segment, which spread it over the bearings it spans.
# In a rectangle, the log tangents of opposite corners have equal sums. Each angle is spread over a
# grid of those by about a degree, and a line that completes a rectangle gains by this factor.
_LOG_TANGENT_STEP, _RECTANGLE_GAIN = 0.04, 10
_STEPS = np.log(np.tan(np.radians(_ANGLES + 0.5)))[:, None] / _LOG_TANGENT_STEP
_ON_GRID = np.exp(-((_STEPS - np.arange(-50, 51)) ** 2) / 2)
_MAX_SWEEP = 5.0  # degrees about the vanishing point; a line that spans more does not run to it


def corner_angles(axes: Axes) -> np.ndarray:
    """Return the angles of the floor's left and right edges, then the ceiling's, or NaN.

    An angle is taken about the direction ahead, from the horizontal. A good edge is long and
    strong, with the upright lines on its wall's side and the crosswise lines on the other, and it
    forms a rectangle with the other three.
    """
    ends, contrasts = axes.lines.ends, axes.lines.contrasts
    sights = rays(axes.lens, ends) @ axes.directions.T
    phasors = sights[..., RIGHT] + 1j * sights[..., DOWN]
    bearings = np.angle(phasors.sum(axis=1), deg=True) % 360
    sweeps = np.abs(np.angle(phasors[:, 1] * phasors[:, 0].conj(), deg=True))
    lengths = np.hypot(*(ends[:, 1] - ends[:, 0]).T)
    radial = (axes.labels == AHEAD) & (sweeps < _MAX_SWEEP)
    depths = sights[..., AHEAD] / (np.abs(phasors) + 1e-12)
    runs = np.ptp(depths, axis=1)
    overhead = np.minimum(contrasts, _CEILING_CONTRAST) * np.minimum(runs / _LINTEL_LENGTH, 1) ** 2
    weights = lengths * np.where(bearings > 180, overhead, contrasts) * radial
    strengths = _tally(bearings, weights)
    polarities = np.sign(np.abs(phasors[:, 1]) - np.abs(phasors[:, 0]))
    lines = strengths @ _NEIGHBOURS
    steps = np.minimum(lines, np.abs(_tally(bearings, weights * polarities) @ _VICINITY))
    likelihoods = _JOINT_SHARES * lines + (1 - _JOINT_SHARES) * steps
    likelihoods *= _tally(bearings, lengths * radial) @ _NEIGHBOURS >= _SHORTEST

    def spanned(axis: int) -> np.ndarray:
        chosen = axes.labels == axis
        spans = np.angle(phasors[chosen] @ [1 - _ALONG, _ALONG], deg=True).ravel()
        return _tally(spans, np.repeat(lengths[chosen] / len(_ALONG), len(_ALONG)))

    upright_beyond = spanned(DOWN)[:, ::-1].cumsum(axis=1)[:, ::-1]
    wrong_side = np.sqrt(upright_beyond) + np.sqrt(spanned(RIGHT).cumsum(axis=1))
    likelihoods *= np.exp(_PLAUSIBILITY - _WRONG_SIDE_PENALTY * wrong_side)
    likelihoods *= _completing_a_rectangle(_probabilities(likelihoods))
    likelihoods[2:] *= _probabilities(likelihoods)[[3, 2]].sum(axis=1, keepdims=True) > _OTHER_SIDE

    found = np.full(4, np.nan)
    for corner, probabilities in enumerate(_probabilities(likelihoods)):
        best = probabilities.argmax()
        if probabilities @ _VICINITY[best] > _LEAST_PROBABILITY:
            nearby = strengths[corner, best - 1 : best + 1 + _TRIMS[corner]]
            last = best - 1 + np.flatnonzero(nearby >= nearby[:3].max() * _TRIM_STRENGTH)[-1]
            shares = weights * (np.abs(bearings - _CORNERS[corner, last] - 0.5) < 1)
            bearing = shares @ bearings / shares.sum()
            if (
                bearing < 180
                or shares @ _door_tops(axes, sights, depths) < _MOST_DOORS * shares.sum()
            ):
                found[corner] = min(bearing % 180, -bearing % 180)
    return found


def _door_tops(axes: Axes, sights: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """Mark the lines that are short and end at the top of a jamb, or too far ahead to tell."""
    rows, ends = np.arange(len(depths)), axes.lines.ends
    tops = ends[rows, (sights[..., DOWN] / np.linalg.norm(sights, axis=-1)).argmin(axis=1)]
    gaps = cdist(ends[rows, depths.argmax(axis=1)], tops[axes.labels == DOWN])
    has_jamb = (gaps < _JUNCTION).any(axis=1) & (np.ptp(depths, axis=1) < _WIDEST_DOOR)
    return has_jamb | (depths.min(axis=1) > _FURTHEST_DOOR)


def _tally(bearings: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(np.floor(bearings).astype(int) % 360, values, 360)[_CORNERS]


def _probabilities(likelihoods: np.ndarray) -> np.ndarray:
    return likelihoods / (likelihoods.sum(axis=1, keepdims=True) + _NO_EDGE)


def _completing_a_rectangle(probabilities: np.ndarray) -> np.ndarray:
    """Return each angle's gain or loss from where the other three edges put the camera."""
    seen = np.array([np.delete(probabilities.sum(axis=1), corner).prod() for corner in range(4)])
    grids = probabilities @ _ON_GRID
    # Corners 0 and 3 are opposite, as are 1 and 2.
    sums = [np.convolve(grids[1], grids[2]), np.convolve(grids[0], grids[3])]
    implied = [np.correlate(sums[corner in (1, 2)], grids[3 - corner]) for corner in range(4)]
    return 1 - seen[:, None] + _RECTANGLE_GAIN * (implied @ _ON_GRID.T)
