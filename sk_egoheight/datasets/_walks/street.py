"""Building a pavement between verges, hedges, trees, posts and houses."""

from dataclasses import replace

import numpy as np

from sk_egoheight.datasets._walks import textures
from sk_egoheight.datasets._walks.place import Place
from sk_egoheight.datasets._walks.route import FloorCurve, Leg
from sk_egoheight.datasets._walks.surfaces import UP, Material, Scenery, plain_material, random_tint
from sk_egoheight.datasets._walks.textures import SHEET

_GREEN = (-14.0, -7.0)


class Street(Scenery):
    """A pavement built to `place`, with large textures halved in resolution `coarseness` times."""

    def __init__(self, place: Place, coarseness: int) -> None:
        self.half = place.width / 2
        self.rng = rng = np.random.default_rng(place.seed)
        paving = textures.floor(rng, coarseness, str(rng.choice(["slabs", "slabs", "screed"])))
        super().__init__(
            {
                "paving": paving.image,
                "rough": 1 + 0.16 * textures.noise(rng, (1024 >> coarseness,) * 2, 1.1),
                "clouds": 1 + 0.1 * textures.noise(rng, (256, 256), 0.55),
                "crown": textures.blob(rng, 2.2, 0.28, ragged=0.13),
                "facade": textures.facade(rng),
                **textures.props_and_people(rng),
            }
        )
        path = FloorCurve(place.legs)
        self.route = path.points(np.arange(0, path.length, 0.5))
        self._add_land_and_sky(path.length)
        material = Material("paving", rng.uniform(95, 165), random_tint(rng, 2), SHEET, solid=False)
        for leg in place.legs:
            edges = leg.forward * (leg.length + place.width), leg.right * place.width
            corner = leg.at(-self.half, -self.half)
            self.shell.add(corner, *edges, replace(material, start=(rng.random(), 0)))
        for leg in place.legs:
            for side in (-1, 1):
                self._add_houses(leg, side)
                self._add_verge(leg, side)

    def _add_land_and_sky(self, length: float) -> None:
        sky = Material("clouds", 205, (14, -10), (8000, 8000), (0.5, 0.5), solid=False)
        land = Material("rough", self.rng.uniform(70, 120), _GREEN, (16, 16), solid=False)
        for reach, up, material in [(40_000, 400, sky), (length + 500, 0, land)]:
            u, v = np.array([[0, 2 * reach, 0], [2 * reach, 0, 0]], float)
            self.shell.add(np.array([-reach, -reach, up], float), u, v, material)

    def _is_clear(self, leg: Leg, corner: np.ndarray, length: float, depth: float) -> bool:
        """Say whether a footprint keeps off the pavement, of this leg and of the others."""
        offsets = self.route - corner - leg.forward * length / 2 - leg.right * depth / 2
        beside = np.abs(offsets @ leg.right) < abs(depth) / 2 + self.half
        return not np.any(beside & (np.abs(offsets @ leg.forward) < length / 2 + self.half))

    def _add_box(self, leg: Leg, corner: np.ndarray, size: np.ndarray, material: Material) -> None:
        length, depth, tall = size
        if self._is_clear(leg, corner, length, depth):
            self.props.add_box(corner, leg.forward * length, leg.right * depth, tall, material)

    def _add_houses(self, leg: Leg, side: int) -> None:
        rng, along = self.rng, 0.0
        setback = self.half + 0.3 + rng.exponential(4)
        while along < leg.length:
            size = rng.uniform([6, 5, 3.5], [20, 10, 13]) * [1, side, 1]
            period = rng.uniform(18, 30), rng.uniform(11, 15)
            material = Material("facade", rng.uniform(90, 210), random_tint(rng, 8), period)
            self._add_box(leg, leg.at(along, side * (setback + rng.uniform(0, 2))), size, material)
            along += size[0] + rng.exponential(6)

    def _add_verge(self, leg: Leg, side: int) -> None:
        rng, along = self.rng, 0.0
        while (along := along + rng.exponential(2.2)) < leg.length:
            foot = leg.at(along, side * (self.half + rng.uniform(0.1, 1.5)))
            choice = rng.random()
            if choice < 0.15:
                size = rng.uniform([1.5, 0.4, 0.4], [5, 0.9, 1.5]) * [1, side, 1]
                self._add_box(
                    leg, foot, size, Material("rough", rng.uniform(55, 95), _GREEN, (9, 9))
                )
            elif choice < 0.3:
                size = rng.uniform([0.08, 0.08, 0.9], [0.14, 0.14, 6]) * [1, side, 1]
                self._add_box(leg, foot, size, plain_material(rng, rng.uniform(50, 170)))
            elif choice < 0.55:
                trunk, spread = rng.uniform([2.4, 2], [3.4, 5])
                size = np.array([0.22, 0.22 * side, trunk + 1])
                self._add_box(leg, foot, size, Material("rough", 70, (-6, 6), (9, 9)))
                if self._is_clear(leg, foot, 0.22, 0.22 * side):
                    self._add_leaves(leg, foot + UP * trunk, spread)
            elif self._is_clear(leg, foot, 0.1, side * (spread := rng.uniform(0.5, 1.6))):
                self._add_leaves(leg, foot + leg.right * side * spread / 2 - UP * 0.1, spread)

    def _add_leaves(self, leg: Leg, foot: np.ndarray, spread: float) -> None:
        for yaw in self.rng.uniform(-0.3, 0.3) + np.array([-0.6, 0.6]):
            edge = (leg.right * np.cos(yaw) + leg.forward * np.sin(yaw)) * spread
            material = Material("crown", self.rng.uniform(55, 100), _GREEN, cutout=True)
            self.props.add(foot - edge / 2, edge, UP * spread * 0.9, material)
