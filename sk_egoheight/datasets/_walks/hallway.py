"""Building a hallway: its shell, lamps, doors, posters and furniture."""

from dataclasses import replace

import numpy as np

from sk_egoheight.datasets._walks import textures
from sk_egoheight.datasets._walks.place import Place
from sk_egoheight.datasets._walks.route import Leg
from sk_egoheight.datasets._walks.stairs import Flight, add_steps
from sk_egoheight.datasets._walks.surfaces import UP, Material, Scenery, plain_material, random_tint
from sk_egoheight.datasets._walks.textures import SHEET

_DOOR_HEIGHTS = [1.98, 2.0, 2.03, 2.04, 2.1, 2.13, 2.2]  # Leaves in common use.
_OVERLAP = 0.15  # Floor and ceiling run on under the walls, so that no seam shows.


class Hallway(Scenery):
    """A hallway built to `place`, with large textures halved in resolution `coarseness` times."""

    def __init__(self, place: Place, coarseness: int) -> None:
        self.place, self.half = place, place.width / 2
        self.rng = rng = np.random.default_rng(place.seed)
        kind = str(rng.choice(["carpet", "tiles", "planks", "screed"], p=[0.35, 0.35, 0.1, 0.2]))
        n_lamps, pools = int(rng.integers(7, 14)), rng.uniform(0.02, 0.09)
        span = place.width + 2 * _OVERLAP
        super().__init__(
            {
                "floor": textures.floor(rng, coarseness, kind).light(n_lamps, pools, span),
                "wall": textures.wall(rng, coarseness).light(n_lamps, pools, place.ceiling),
                "ceiling": textures.ceiling(rng, coarseness).light(n_lamps, pools, span),
                "notices": textures.notices(rng),
                **{f"door {number}": textures.door(rng) for number in range(3)},
                **textures.props_and_people(rng),
            }
        )
        self.gloss = 0.0 if kind == "carpet" else rng.uniform(0.03, 0.25)
        self.lamp_spacing = SHEET[0] / n_lamps
        self.lamp_size = rng.permutation([rng.uniform(0.5, 1.3), rng.uniform(0.15, 0.6)])
        self.floor = Material(
            "floor", rng.uniform(80, 150), random_tint(rng, 3), SHEET, solid=False
        )
        self.ceiling = Material("ceiling", rng.uniform(130, 185), (-1, 1), SHEET, solid=False)
        self.wall = Material("wall", rng.uniform(135, 195), random_tint(rng, 5), SHEET)
        self.door = Material("door 0", rng.uniform(70, 175), random_tint(rng, 14))
        self.door_frame = plain_material(rng, rng.uniform(60, 200), 3)
        self.door_height = rng.choice(_DOOR_HEIGHTS)
        self.mean_gap, self.clutter = rng.uniform(0.7, 2.6), rng.uniform(0.1, 0.45)
        if place.table_height:  # The tables take up the room along the walls.
            self.clutter = 0.0

        legs = place.legs
        if place.flight:
            legs = place.flight.landings(legs[0])
            # On two storeys, floors and ceilings hide things, and so can show no reflections.
            self.floor, self.ceiling = (replace(x, solid=True) for x in (self.floor, self.ceiling))
            self.gloss = 0.0
        for leg in legs:
            self._add_floor_and_ceiling(leg)
        for leg in legs:
            self._add_lamps(leg)
        self._add_end(legs[-1])
        if place.flight:
            self._add_stairwell(place.flight, place.legs[0])
        for leg in reversed(legs):
            for side in (-1, 1):
                self._add_wall(leg, side)

    def _add_stairwell(self, flight: Flight, route: Leg) -> None:
        shell, reach, up = self.shell, self.half + _OVERLAP, UP * self.place.ceiling
        slope = route.forward * flight.run + UP * flight.rise
        shell.add(route.at(flight.foot, -reach) + up, slope, route.right * 2 * reach, self.ceiling)
        for side in (-1, 1):
            material = replace(self.wall, start=(self._some_lamp(), 0))
            shell.add(route.at(flight.foot, side * self.half), slope, up, material)
        add_steps(self.rng, self.props, flight, route, self.place.width, self.floor)

    def _add_floor_and_ceiling(self, leg: Leg) -> None:
        reach = self.half + _OVERLAP
        overhang = 0.0 if self.place.flight else reach  # It fills corners, but would cut a flight.
        for up, material in [(0, self.floor), (self.place.ceiling, self.ceiling)]:
            self.shell.add(
                leg.at(-overhang, -reach, up),
                leg.forward * (leg.length + 2 * overhang),
                leg.right * 2 * reach,
                replace(material, start=(self._some_lamp() - overhang / SHEET[0], 0)),
            )

    def _some_lamp(self) -> float:
        """Draw a start in a sheet that keeps its pools of light under the lamps."""
        return int(self.rng.integers(14)) * self.lamp_spacing / SHEET[0]

    def _add_lamps(self, leg: Leg) -> None:
        length, width = self.lamp_size
        lamp = Material("grain", 300, blur=2, solid=self.ceiling.solid)
        edges = leg.forward * length, leg.right * width
        for along in np.arange(self.lamp_spacing, leg.length - 1, self.lamp_spacing):
            if self.rng.random() < 0.07:
                continue
            corner, above = leg.at(along - length / 2, -width / 2), UP * self.place.ceiling
            self.shell.add(corner + above, *edges, lamp)
            if self.gloss:  # A reflection moves as if it lay a storey below the floor.
                glint = replace(lamp, texture="head", cutout=True, opacity=self.gloss, blur=6)
                self.shell.add(corner - above, *edges, glint)

    def _add_end(self, leg: Leg) -> None:
        corner = leg.at(leg.length, -self.half - _OVERLAP)
        span = leg.right * (self.place.width + 2 * _OVERLAP)
        material = replace(self.wall, shade=self.wall.shade * 0.85)
        self.shell.add(corner, span, UP * self.place.ceiling, material)
        self._add_door(leg.at(leg.length, self.rng.uniform(-0.8, -0.1)), leg.right)

    def _add_wall(self, leg: Leg, side: int) -> None:
        rng, across = self.rng, side * self.half
        along, end = leg.extent(across)
        material = replace(
            self.wall,
            shade=self.wall.shade * rng.uniform(0.88, 1.05),
            start=(self._some_lamp() + along / SHEET[0], 0),
        )
        self.shell.add(
            leg.at(along, across), leg.forward * (end - along), UP * self.place.ceiling, material
        )
        while (along := along + 0.2 + rng.exponential(self.mean_gap)) < end - 2.2:
            foot, choice = leg.at(along, across), rng.random()
            if choice < self.clutter:
                along += self._add_furniture(foot, leg.forward, -side * leg.right)
            elif choice < self.clutter + 0.33:
                along += self._add_door(foot, leg.forward)
            else:
                along += self._add_poster(foot, leg.forward)

    def _add_door(self, foot: np.ndarray, along: np.ndarray) -> float:
        rng, shell = self.rng, self.shell
        width, trim = rng.uniform(0.76, 1.0), 0.06
        tall = self.door_height + rng.normal(0, 0.008)
        leaves = 2 if rng.random() < 0.12 else 1
        shell.add(foot, along * (leaves * width + 2 * trim), UP * (tall + trim), self.door_frame)
        shade = self.door.shade * (0.35 if rng.random() < 0.12 else rng.uniform(0.9, 1.1))
        material = replace(self.door, texture=f"door {rng.integers(3)}", shade=shade)
        for leaf in range(leaves):
            shell.add(foot + along * (trim + leaf * width), along * width, UP * tall, material)
        return leaves * width + 2 * trim

    def _printed(self) -> Material:
        rng = self.rng
        period = (rng.uniform(2.5, 5),) * 2
        return Material(
            "notices", rng.uniform(120, 190), random_tint(rng, 8), period, (*rng.random(2),)
        )

    def _add_poster(self, foot: np.ndarray, along: np.ndarray) -> float:
        width, tall, middle = self.rng.uniform([0.2, 0.25, 1.2], [1.6, 1.1, 1.75])
        corner = foot + UP * (middle - tall / 2)
        self.shell.add(corner, along * width, UP * tall, self._printed())
        return width

    def _add_furniture(self, foot: np.ndarray, along: np.ndarray, inward: np.ndarray) -> float:
        rng, deepest = self.rng, self.place.furniture_depth
        material = (
            self._printed()
            if rng.random() < 0.25
            else plain_material(rng, rng.uniform(45, 190), 10)
        )
        low, kind = 0.0, rng.choice(["bin", "bench", "cabinet", "pillar", "wall box"])
        if kind == "bin":
            length, depth, tall = rng.uniform([0.25, 0.22, 0.3], [0.45, 0.3, 0.8])
        elif kind == "bench":
            length, depth, tall = rng.uniform([0.9, 0.28, 0.4], [2, deepest, 0.8])
        elif kind == "cabinet":
            length, depth, tall = rng.uniform([0.5, 0.28, 0.8], [1.6, deepest, 2])
        elif kind == "pillar":
            length, depth = rng.uniform([0.25, 0.08], [0.6, 0.25])
            tall, material = self.place.ceiling, self.wall
        else:
            length, depth, tall, low = rng.uniform([0.2, 0.08, 0.25, 0.5], [1, 0.2, 0.7, 1.4])
        self.props.add_box(foot + UP * low, along * length, inward * depth, tall, material)
        return length
