"""What a scene is made of: flat rectangles, each with a material.

World axes are in metres: x to the right of the first leg of the route, y along it, z up.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sk_egoheight.datasets._walks.atlas import Atlas

UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Material:
    """How a rectangle is painted.

    `period` is the size in metres of the whole texture, which repeats from `start` (in periods).
    With no period the texture is stretched over the rectangle. `tint` is the chroma (Cb, Cr)
    about zero. What is not `solid` lies behind all that is, like the floor.
    """

    texture: str
    shade: float
    tint: tuple[float, float] = (0.0, 0.0)
    period: tuple[float, float] | None = None
    start: tuple[float, float] = (0.0, 0.0)
    opacity: float = 1.0
    blur: float = 1.0
    cutout: bool = False
    solid: bool = True
    one_sided: bool = False


@dataclass
class Surfaces:
    """Rectangles as `(u edge, v edge, corner)`, with their materials."""

    frames: list[np.ndarray] = field(default_factory=list)
    materials: list[Material] = field(default_factory=list)

    def add(self, corner: np.ndarray, u: np.ndarray, v: np.ndarray, material: Material) -> None:
        self.frames.append(np.array([u, v, corner]))
        self.materials.append(material)

    def add_box(
        self,
        corner: np.ndarray,
        along: np.ndarray,
        across: np.ndarray,
        tall: float,
        material: Material,
    ) -> None:
        """Add the faces of an upright box, each lit in its own way."""
        up = UP * tall
        for start, u, v, outward, light in [
            (corner, along, up, -across, 0.92),
            (corner + across, along, up, across, 0.92),
            (corner, across, up, -along, 0.78),
            (corner + along, across, up, along, 0.78),
            (corner + up, along, across, up, 1.12),
            (corner, along, across, -up, 0.55),
        ]:
            if np.linalg.det([u, v, outward]) < 0:
                start, u = start + u, -u
            self.add(start, u, v, replace(material, shade=material.shade * light, one_sided=True))


class Scenery:
    """All that stands still. The `shell` is painted in its order, then the `props` far to near."""

    def __init__(self, textures: dict[str, np.ndarray]) -> None:
        self.textures, self.shell, self.props = textures, Surfaces(), Surfaces()

    @property
    def materials(self) -> list[Material]:
        return self.shell.materials + self.props.materials

    @cached_property
    def frames(self) -> np.ndarray:
        return np.array(self.shell.frames + self.props.frames)

    @cached_property
    def atlas(self) -> Atlas:
        return Atlas(self.textures)


def random_tint(rng: np.random.Generator, strength: float) -> tuple[float, float]:
    """Draw a colour that leans to the warm or the cool, as paint and cloth do."""
    warmth, other = rng.normal([0.4, 0], [1, 0.35]) * strength
    return float(other - warmth), float(other + 0.8 * warmth)


def plain_material(rng: np.random.Generator, shade: float, colour: float = 6) -> Material:
    """Draw a nearly featureless finish."""
    return Material("grain", shade, random_tint(rng, colour), (2.5, 2.5), tuple(rng.random(2)))
