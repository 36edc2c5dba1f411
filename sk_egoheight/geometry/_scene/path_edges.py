"""The width of a path outdoors, from the edges on its mosaic."""

import numpy as np

from sk_egoheight.geometry._camera import Floats
from sk_egoheight.geometry._scene.doors import FAINTEST_EDGE
from sk_egoheight.geometry._scene.mosaic import TEXEL

PATH_OFFSETS = np.arange(-150, 151) * TEXEL  # camera heights to the right of the walker
_SHEARS = np.arange(-20, 21, 2)  # texels from end to end: nobody walks quite parallel to the edge
_EDGE_SHARE = 0.3  # of the strongest edge on its side
_EDGE_WIDTH = 4  # texels


def find_path_width(floor: Floats) -> float | None:
    """Return the width between the nearest clear edges of a floor with rows at `PATH_OFFSETS`.

    An edge runs the whole way and parts two different surfaces, which a joint does not.
    """
    rows, columns = np.mgrid[: floor.shape[0], : floor.shape[1]]
    slant = np.multiply.outer(_SHEARS, columns / (floor.shape[1] - 1) - 0.5)
    sheared = floor[np.clip(rows + slant.round().astype(int), 0, len(floor) - 1), columns]
    # An unseen texel has no step, so an edge counts only where most of it was seen.
    steps = np.median(np.nan_to_num(sheared[:, 2:] - sheared[:, :-2]), axis=2)
    best, gap = (steps**2).sum(1).argmax(), 2 * _EDGE_WIDTH
    lasting = np.abs(np.median(np.nan_to_num(sheared[best, gap:] - sheared[best, :-gap]), axis=1))
    edges = np.minimum(np.abs(steps[best, _EDGE_WIDTH - 1 : 1 - _EDGE_WIDTH]), lasting)
    offsets, reaches = PATH_OFFSETS[_EDGE_WIDTH:-_EDGE_WIDTH], []
    for side in (edges[offsets < 0][::-1], edges[offsets >= 0]):
        clear = np.flatnonzero(side > max(_EDGE_SHARE * side.max(), 2 * FAINTEST_EDGE))
        if not len(clear):
            return None
        near = side[clear[0] : clear[0] + _EDGE_WIDTH]
        reaches.append(clear[0] + near @ np.arange(len(near)) / near.sum())
    return float(sum(reaches) + 1) * TEXEL if min(reaches) >= _EDGE_WIDTH - 1 else None
