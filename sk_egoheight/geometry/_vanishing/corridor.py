"""Which of the lines that run to the vanishing point are the edges of the floor and ceiling."""

import numpy as np

from sk_egoheight.geometry._vanishing.axes import AHEAD, DOWN, RIGHT, Axes

# Bearings about the direction ahead are binned by the degree, clockwise from the right. Each row
# of corners lists a quadrant's bins from the horizontal (wall) to the vertical (floor or ceiling).
_ANGLES = np.arange(90)
_CORNERS = np.array([179 - _ANGLES, _ANGLES, 180 + _ANGLES, 359 - _ANGLES])
_NEIGHBOURS = (np.abs(_ANGLES[:, None] - _ANGLES) <= 1).astype(float)
# A camera is about as far from a wall as from the floor, and never close up to either. So an edge
# lies around 45 degrees, with this deviation, and no further from there than this.
_EDGE_SPREAD, _EDGE_RANGE = 20, 35
_PLAUSIBILITY = np.where(
    np.abs(_ANGLES - 45) < _EDGE_RANGE, -(((_ANGLES - 45) / _EDGE_SPREAD) ** 2) / 2, -np.inf
)
_TRIMS = (5, 5, 1, 1)  # Degrees past the strongest line where the edge may lie: a skirting board.
_TRIM_STRENGTH = 0.25  # of the strongest line; a fainter one beyond it is no edge of that board
_SHORTEST = 0.12  # of half the frame's longer side; a shorter line is furniture
_WRONG_SIDE_PENALTY = 4.0  # on the log score, for upright lines on a floor or level ones on a wall
_CLEAR_SCORE = 0.0  # An edge that scores less is often a rail or a joint, so it needs the others.
_RECTANGLE_SLACK = 0.15  # in log tangents, which four edges that are each 2 degrees off would give
_MAX_SWEEP = 5.0  # degrees about the vanishing point; a line that spans more does not run to it


def corner_angles(ends: np.ndarray, contrasts: np.ndarray, axes: Axes) -> np.ndarray:
    """Return the angles of the floor's left and right edges, then the ceiling's, or NaN.

    An angle is taken about the direction ahead, from the horizontal. A good edge is long and
    strong, with the upright lines on its wall's side and the crosswise lines on the other.
    """
    rays = ends @ axes.directions[:2, :2].T + axes.focal * axes.directions[:2, 2]
    phasors = rays[..., RIGHT] + 1j * rays[..., DOWN]
    bearings = np.angle(phasors.sum(axis=1), deg=True) % 360
    sweeps = np.abs(np.angle(phasors[:, 1] * phasors[:, 0].conj(), deg=True))
    lengths = np.hypot(*(ends[:, 1] - ends[:, 0]).T)
    radial = (axes.labels == AHEAD) & (sweeps < _MAX_SWEEP)
    weights = lengths * contrasts * radial
    bins = bearings.astype(int) % 360

    def tally(values: np.ndarray) -> np.ndarray:
        return np.bincount(bins, values, 360)[_CORNERS]

    strengths = tally(weights)
    upright_beyond = tally(lengths * (axes.labels == DOWN))[:, ::-1].cumsum(axis=1)[:, ::-1]
    crosswise_before = tally(lengths * (axes.labels == RIGHT)).cumsum(axis=1)
    scores = np.log(strengths @ _NEIGHBOURS + 1e-9) + _PLAUSIBILITY
    scores -= _WRONG_SIDE_PENALTY * (np.sqrt(upright_beyond) + np.sqrt(crosswise_before))
    scores[tally(lengths * radial) @ _NEIGHBOURS < _SHORTEST] = -np.inf

    found = np.full(4, np.nan)
    for corner in np.flatnonzero(np.isfinite(scores).any(axis=1)):
        first = scores[corner].argmax() - 1
        nearby = strengths[corner, first : first + 2 + _TRIMS[corner]]
        last = first + np.flatnonzero(nearby >= nearby[:3].max() * _TRIM_STRENGTH)[-1]
        shares = weights * (np.abs(bearings - _CORNERS[corner, last] - 0.5) < 1)
        bearing = shares @ bearings / shares.sum()
        found[corner] = min(bearing % 180, -bearing % 180)
    is_clear = scores.max(axis=1) > _CLEAR_SCORE
    return np.where(is_clear | _form_a_rectangle(found), found, np.nan)


def _form_a_rectangle(angles: np.ndarray) -> bool:
    """Whether the floor's edges and the ceiling's put the camera at one place between the walls."""
    floor_left, floor_right, ceiling_left, ceiling_right = np.log(np.tan(np.radians(angles)))
    return abs((floor_left - floor_right) - (ceiling_left - ceiling_right)) < _RECTANGLE_SLACK
