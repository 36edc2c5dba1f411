"""Procedural grey textures. Rows run along the route, and 1 is a surface's usual shade."""

import cv2
import numpy as np
from numpy.random import Generator

# Floors, walls and ceilings fill a sheet of this many metres, so nothing in sight repeats.
SHEET = (30.72, 3.84)


def noise(rng: Generator, shape: tuple[int, int], slope: float) -> np.ndarray:
    """Draw fractal noise of unit deviation, each octave `slope` times as strong as the last.

    Octaves are drawn from coarse to fine, so a smaller shape gives the same picture, coarser.
    """
    rng = np.random.default_rng(rng.integers(2**63))
    octaves = min(shape).bit_length() - 2
    image = np.zeros((shape[0] >> octaves, shape[1] >> octaves), np.float32)
    for octave in range(octaves):
        image = np.asarray(cv2.pyrUp(image))
        grain = np.frombuffer(rng.bytes(image.size), np.int8).reshape(image.shape)
        image += grain * np.float32(slope**octave)
    mean, deviation = cv2.meanStdDev(image)
    return (image - np.float32(mean.item())) / np.float32(deviation.item())


class Sheet:
    """A large surface being painted, with `along` and `across` in metres."""

    def __init__(self, rng: Generator, coarseness: int) -> None:
        self.rng = rng
        self.shape = 4096 >> coarseness, 512 >> coarseness
        self.texel = SHEET[0] / self.shape[0]
        self.along = (np.arange(self.shape[0], dtype=np.float32)[:, None] + 0.5) * self.texel
        self.across = (np.arange(self.shape[1], dtype=np.float32) + 0.5) * self.texel
        self.image = np.ones(self.shape, np.float32)

    def mottle(self, contrast: tuple[float, float], slope: float, stretch: int = 1) -> None:
        """Add noise, drawn out along the route by `stretch`."""
        grain = noise(self.rng, (self.shape[0] // stretch, self.shape[1]), slope)
        if stretch > 1:
            grain = cv2.resize(grain, self.shape[::-1])
        self.image += self.rng.uniform(*contrast) * grain

    def tile(self, length: float, width: float, spread: float, joint: float, stagger: bool) -> None:
        """Lay tiles whose shades differ by `spread`, with joints darker by `joint`."""
        length = SHEET[0] / round(SHEET[0] / length)
        across = self.across + self.rng.uniform(0, width)
        columns = (across / width).astype(int)
        count = round(SHEET[0] / length)
        shades = self.rng.normal(1, spread, (count, int(SHEET[1] / width) + 2)).astype(np.float32)
        along = self.along + np.array([0, length / 2 * stagger], np.float32)
        rows = (along / length).astype(int) % count
        courses = np.arange(shades.shape[1])
        strips = shades[rows[:, courses % 2], courses]
        strips *= (1 - joint * self._joints(along, length))[:, courses % 2]
        self.image *= np.repeat(strips, np.bincount(columns, minlength=len(courses)), axis=1)
        self.image *= 1 - joint * self._joints(across, width)

    def band(self, low: float, high: float, shade: float) -> None:
        """Shade a strip that runs the whole length."""
        inside = np.minimum(self.across - low, high - self.across) / self.texel + 0.5
        self.image *= 1 + (shade - 1) * np.clip(inside, 0, 1)

    def scuff(self, count: int) -> None:
        """Add small stains."""
        for along, across, size, shade in self.rng.uniform(
            [0, 0, 0.01, -0.2], [*SHEET, 0.05, 0.08], (count, 4)
        ).tolist():
            rows, columns = (
                slice(max(int((at - reach) / self.texel), 0), int((at + reach) / self.texel) + 1)
                for at, reach in [(along, 4 * size), (across, 2 * size)]
            )
            reach = (self.along[rows] - along) ** 2 / 4 + (self.across[columns] - across) ** 2
            self.image[rows, columns] += shade * np.exp(-reach / size**2)

    def light(self, n_lamps: int, strength: float, span: float) -> np.ndarray:
        """Return the sheet with a pool of light by each lamp, and dim corners `span` apart."""
        pools = 1 + strength * np.cos(self.along * (2 * np.pi * n_lamps / SHEET[0]))
        corner = np.abs(np.minimum(self.across, span - self.across))
        return self.image * pools * (1 - 0.16 * np.exp(-corner / 0.3))

    def _joints(self, position: np.ndarray, spacing: float) -> np.ndarray:
        distance = np.abs((position + spacing / 2) % spacing - spacing / 2)
        reach = max(self.texel, 0.01)
        return np.clip(1 - distance / reach, 0, 1) * (0.01 / reach)


def floor(rng: Generator, coarseness: int, kind: str) -> Sheet:
    """Paint a floor of "carpet", "tiles", "planks", "screed" or "slabs"."""
    sheet = Sheet(rng, coarseness)
    if kind == "carpet":
        sheet.mottle((0.06, 0.085), 1.25)
        sheet.mottle((0.025, 0.05), 1.4, stretch=8)
        side = rng.uniform(0.45, 0.62)
        sheet.tile(side, side, rng.uniform(0, 0.025), 0.03, False)
    elif kind == "tiles":
        sheet.mottle((0.02, 0.045), 1.1)
        side = rng.uniform(0.28, 0.65)
        sheet.tile(side, side, rng.uniform(0.008, 0.04), rng.uniform(0.08, 0.3), False)
    elif kind == "planks":
        sheet.mottle((0.03, 0.06), 1.15, stretch=8)
        sheet.mottle((0.01, 0.02), 1.1)
        sheet.tile(rng.uniform(0.9, 1.8), rng.uniform(0.1, 0.22), 0.04, 0.15, True)
    else:
        sheet.mottle((0.03, 0.06), 1.0)
    if kind == "slabs":
        sheet.tile(rng.uniform(0.6, 1.8), rng.uniform(0.6, 3), 0.025, 0.45, rng.random() < 0.4)
    sheet.scuff(int(rng.integers(40, 250)))
    return sheet


def wall(rng: Generator, coarseness: int) -> Sheet:
    """Paint a wall of plaster, blocks or panels, with a skirting board."""
    sheet = Sheet(rng, coarseness)
    sheet.mottle((0.01, 0.028), rng.uniform(0.8, 1.05))
    finish = rng.random()
    if finish < 0.25:
        sheet.tile(rng.uniform(0.3, 0.5), rng.uniform(0.14, 0.24), 0.008, 0.1, True)
    elif finish < 0.45:
        sheet.tile(rng.uniform(0.8, 1.5), 50, 0.015, 0.25, False)
    if rng.random() < 0.4:
        rail = rng.uniform(0.75, 1.35)
        sheet.band(-1, rail, rng.uniform(0.75, 1))
        sheet.band(rail, rail + rng.uniform(0.03, 0.12), rng.uniform(0.6, 0.9))
    sheet.band(-1, rng.uniform(0.06, 0.16), rng.uniform(0.4, 0.95))
    sheet.scuff(int(rng.integers(20, 100)))
    return sheet


def ceiling(rng: Generator, coarseness: int) -> Sheet:
    """Paint a ceiling, plain or of panels."""
    sheet = Sheet(rng, coarseness + 1)
    sheet.mottle((0.012, 0.03), 1.05)
    if rng.random() < 0.7:
        side = rng.uniform(0.5, 0.7)
        sheet.tile(side * rng.integers(1, 3), side, 0.012, rng.uniform(0.2, 0.6), False)
    return sheet


def door(rng: Generator) -> np.ndarray:
    """Paint a door with a handle, and maybe a window and a kick plate. Columns run upwards."""
    image = 1 + 0.035 * cv2.resize(noise(rng, (128, 32), 1.1), (256, 128))
    handle = int(rng.integers(112, 132))
    image[8:14, handle - 10 : handle + 8] = 1.45
    image[8:28, handle : handle + 3] = 0.45
    if rng.random() < 0.5:
        left, low = rng.integers([30, 120], [45, 165])
        image[left : left + rng.integers(16, 60), low : rng.integers(205, 235)] *= 0.45
    if rng.random() < 0.4:
        image[4:-4, 2 : rng.integers(20, 40)] = 1.3
    image[[0, -1]] = image[:, [0, -1]] = 0.5
    return image


def notices(rng: Generator) -> np.ndarray:
    """Paint a collage of pictures and print, from which posters and shelves are cut."""
    image = np.full((512, 512), 1.1, np.float32)
    pictures = 0.25 * np.clip(noise(rng, (512, 512), 0.7), -1.8, 1.8)
    print_ = np.kron(rng.random((128, 64)) < 0.8, np.repeat([[1, 1, 0, 0, 0, 0, 0, 0]], 4, 0))
    for row, column, rows, columns in rng.integers([0, 0, 20, 20], [490, 490, 90, 90], (110, 4)):
        patch = np.s_[row : row + rows, column : column + columns]
        is_picture = rng.random() < 0.45
        image[patch] = (
            rng.uniform(0.5, 1) + pictures[patch] if is_picture else 1.15 - 0.4 * print_[patch]
        )
    return image


def table_top(rng: Generator) -> np.ndarray:
    """Paint papers under a fine grain, which gives a tracker more corners than any floor does."""
    papers = notices(rng)
    return papers * (1 + 0.1 * noise(rng, papers.shape, 1.0))


def blob(rng: Generator, squareness: float, contrast: float, ragged: float = 0.0) -> np.ndarray:
    """Paint a rounded cut-out, darker towards its rim: a limb, a head or a crown of leaves."""
    shape = (512, 128) if ragged else (128, 32)
    u, v = (np.abs(np.linspace(-1.04, 1.04, side, dtype=np.float32)) for side in shape)
    grain = cv2.resize(noise(rng, (128, shape[1]), 1.1 if ragged else 0.9), shape[::-1])
    radius = (u[:, None] ** squareness + v**2.5) ** 0.4 + ragged * (grain + 1.5)
    shade = np.clip(1.15 - 0.3 * radius**2 + contrast * grain, 0.63, 1.9)
    return shade * (radius < 1)


def facade(rng: Generator) -> np.ndarray:
    """Paint eight bays by four storeys of windows."""
    image = 1 + 0.03 * noise(rng, (1024, 512), 1.0)
    left, low, high = rng.integers([15, 30, 90], [40, 50, 112])
    for bay, storey in np.ndindex(8, 4):
        window = image[bay * 128 :, storey * 128 :][left : 128 - left, low:high]
        window *= rng.uniform(0.3, 0.65)
        window[len(window) // 2] = 1.1
    return image


def props_and_people(rng: Generator) -> dict[str, np.ndarray]:
    """Paint the textures that every place needs, for its props and its people."""
    return {
        "grain": 1 + 0.03 * noise(rng, (256, 256), 0.85),
        "head": blob(rng, 2.2, 0.08),
        "plain cloth": blob(rng, 7, 0.07),
        "patterned cloth": blob(rng, 7, 0.2),
    }
