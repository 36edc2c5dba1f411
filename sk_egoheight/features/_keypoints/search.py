"""Finding the bodies in one image."""

import numpy as np

from sk_egoheight.features._keypoints.networks import BlazePose, Body, Region
from sk_egoheight.pose._stick_figure import LEAST_JOINTS, LIMB_KEYPOINTS, TWIN_KEYPOINTS, VISIBLE

_LEAST_SCORE = 0.5
# The network's score is high for tripods and cars too, but their heatmaps are blurred: their
# clarity is 0.3 to 0.6, where that of people is 0.7 to 0.9. These are what a frame needs to go
# on with a track, and to start one.
_LEAST_CLARITY, _LEAST_NEW_CLARITY = 0.42, 0.55
# Two bodies whose keypoints lie this near, in radii, are the same one.
_SAME_BODY = 0.2
_SAME_REGION = 0.35  # The detector places a body more roughly.
_TILE_STEP = 0.8  # Of a tile, so that a face on the edge of one is inside the next.
_MOST_CANDIDATES = 8
_TILE_SHARES = (0.57, 0.3)  # Of the frame's longer side.


class Search:
    """Looks at the whole frame each time, and at its parts in turn. The first look takes all."""

    def __init__(self, networks: BlazePose) -> None:
        self._networks, self._count = networks, 0

    def find(
        self, image: np.ndarray, known: list[Body], likely: list[Region], is_fine: bool
    ) -> list[Body]:
        """Return the bodies in view but for `known`. With `is_fine`, distant ones too."""
        height, width = image.shape[:2]
        shares = _TILE_SHARES if is_fine else _TILE_SHARES[:1]
        tiles = [tile for share in shares for tile in _tiles(height, width, share)]
        if self._count:
            tiles = [tiles[self._count % len(tiles)]]
        boxes = [(0, 0, width, height), *tiles]
        regions = [region for box in boxes for region in self._networks.detect(image, box)]
        bodies, tried = [*known], 0
        for region in regions + likely:
            if tried == _MOST_CANDIDATES or any(_holds(body, region) for body in bodies):
                continue
            tried += 1
            body = settle(self._networks, image, region)
            if body is not None and not any(is_same_body(body, other) for other in bodies):
                bodies.append(body)
        if not (bodies or is_fine or self._count):
            return self.find(image, known, likely, is_fine=True)
        self._count += 1
        return bodies[len(known) :]


def settle(networks: BlazePose, image: np.ndarray, region: Region) -> Body | None:
    """Return the body near a rough `region`, if the network is sure of it in its own crop too."""
    rough = networks.locate(image, region, mirror=True)
    if not is_a_pose(rough):
        return None
    body = networks.locate(image, rough.region)
    return body if is_a_pose(body, _LEAST_NEW_CLARITY) and coincide(rough, body) else None


def is_a_pose(body: Body, least_clarity: float = _LEAST_CLARITY) -> bool:
    confident = body.keypoints[LIMB_KEYPOINTS, 2] > VISIBLE
    return (
        body.score > _LEAST_SCORE
        and body.clarity > least_clarity
        and confident.sum() >= LEAST_JOINTS
    )


def coincide(body: Body, other: Body, radii: float = _SAME_BODY) -> bool:
    distances = np.linalg.norm(body.keypoints[:, :2] - other.keypoints[:, :2], axis=1)
    return bool(np.median(distances) < radii * other.region.radius)


def is_same_body(body: Body, other: Body) -> bool:
    """Whether they coincide, even if the network has mixed up left and right in one."""
    sides = np.stack([body.keypoints, body.keypoints[TWIN_KEYPOINTS]])[..., :2]
    distances = np.linalg.norm(sides - other.keypoints[:, :2], axis=-1).min(axis=0)
    return bool(np.median(distances) < _SAME_BODY * other.region.radius)


def _holds(body: Body, region: Region) -> bool:
    """Whether a rough `region` is that of a body that has been found."""
    own = body.region
    ends = np.array([region.centre - own.centre, region.centre + region.up - own.centre - own.up])
    return bool(np.linalg.norm(ends, axis=1).max() < _SAME_REGION * own.radius)


def _tiles(height: int, width: int, share: float) -> list[tuple[int, int, int, int]]:
    """Return overlapping squares of the frame, in which a distant face is larger."""
    side = max(1, round(max(height, width) * share))
    lefts, tops = (
        np.linspace(0, room, int(np.ceil(room / (_TILE_STEP * side))) + 1).astype(int)
        for room in (max(width - side, 0), max(height - side, 0))
    )
    return [(x, y, min(x + side, width), min(y + side, height)) for x in lefts for y in tops]
