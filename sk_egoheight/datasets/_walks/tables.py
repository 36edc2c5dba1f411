"""Rows of tables on both sides of a winding aisle, with tops that can pass for a floor."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.random import Generator

from sk_egoheight.datasets._walks import textures
from sk_egoheight.datasets._walks.place import AISLE_M, Place
from sk_egoheight.datasets._walks.surfaces import UP, Material, Scenery, plain_material, random_tint

_LAYOUT, _FINISH = 1, 2  # Random streams, apart from that of the rest of the place.
_LENGTH_M = (1.2, 2.2)  # From a desk to a conference table.
_GAP_M = (0.05, 0.4)  # Small, so that the tops form one broad plane.
_LEAST_DEPTH_M = 0.4  # Anything narrower is a shelf.
_BEND_ROOM_M = 0.2  # The aisle is kept clear this far past a table's ends, for where it bends.
_PATH_STEP_M = 0.1  # Between the points of the aisle that a table is checked against.
_TOP_THICKNESS_M = 0.04
_LEG_WIDTH_M = 0.05
_TOP_PERIOD_M = (2.5, 2.5)  # Makes the papers on a top 10 to 45 cm across.
_TOP_SHADE = (100, 165)  # Grey levels: as bright as the floors.
_LEG_SHADE = 50  # Grey level of dark steel.


@dataclass(frozen=True)
class Table:
    """A footprint: a `corner` on the floor by the wall, and the edges `along` it and `inward`."""

    corner: np.ndarray
    along: np.ndarray
    inward: np.ndarray


def plan_tables(place: Place) -> Iterator[Table]:
    """Yield tables that reach from the sides of `place` to the edge of its aisle."""
    rng, half = np.random.default_rng([place.seed, _LAYOUT]), place.width / 2
    path = place.path()
    aisle = path.points(np.arange(0, path.length, _PATH_STEP_M))
    for leg, side in product(place.legs, (-1, 1)):
        inward = -side * leg.right
        offsets = aisle - leg.at(0, side * half)
        aisle_along, aisle_inward = offsets @ leg.forward, offsets @ inward
        in_this_leg = np.abs(aisle_inward - half) < half
        along, end = leg.extent(side * half)
        while along + (length := rng.uniform(*_LENGTH_M)) < end:
            beside = np.abs(aisle_along - along - length / 2) < length / 2 + _BEND_ROOM_M
            depth = aisle_inward[in_this_leg & beside].min(initial=half + place.weave) - AISLE_M / 2
            if depth > _LEAST_DEPTH_M:
                yield Table(leg.at(along, side * half), leg.forward * length, inward * depth)
            along += length + rng.uniform(*_GAP_M)


def add_tables(scenery: Scenery, place: Place, height: float) -> None:
    """Add the tables of `place`, with their tops `height` metres up."""
    rng = np.random.default_rng([place.seed, _FINISH])
    scenery.textures["table top"] = textures.table_top(rng)
    steel, underside = plain_material(rng, _LEG_SHADE), UP * (height - _TOP_THICKNESS_M)
    for table in plan_tables(place):
        corner, along, inward = table.corner, table.along, table.inward
        scenery.props.add_box(
            corner + underside, along, inward, _TOP_THICKNESS_M, _top_material(rng)
        )
        for end, side in product((0, 1), repeat=2):
            # A leg is one rectangle set diagonally, which shows from ahead and from the side.
            foot = corner + end * along + side * inward
            diagonal = corner + (along + inward) / 2 - foot
            edge = _LEG_WIDTH_M * diagonal / np.linalg.norm(diagonal)
            scenery.props.add(foot, edge, underside, steel)


def _top_material(rng: Generator) -> Material:
    shade, start = rng.uniform(*_TOP_SHADE), (rng.random(), rng.random())
    return Material("table top", shade, random_tint(rng, 8), _TOP_PERIOD_M, start)
