"""The checked parameters of a set of walks."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sk_egoheight.datasets._simulation import (
    check_frame_size,
    check_names,
    check_number,
    check_seed,
)
from sk_egoheight.datasets._walks.gait import MOUNTS as WORN_MOUNTS
from sk_egoheight.datasets._walks.lens import Lens

MOUNTS = (*WORN_MOUNTS, "hand")
BACKGROUNDS = ("static", "dynamic")
PLACES = ("hallway", "varied", "outdoors")
_WIDEST_CORNER = 85  # Degrees. Rays are points on a plane, which ends at 90.


@dataclass(frozen=True)
class Settings:
    """The parameters of `make_egoheights` that decide what is drawn, as plain values."""

    n_people: int
    mounts: tuple[str, ...]
    backgrounds: tuple[str, ...]
    place: str
    duration: float
    size: tuple[int, int]
    fps: float
    fov: tuple[float, float]
    distortion: float
    stabilised: bool
    stops: bool
    turns: bool
    running: bool
    furniture: bool
    stairs: bool
    imu: bool
    random_state: int


def check_settings(**given: object) -> Settings:
    """Return `Settings` from a user's values, or from JSON, or say which is wrong.

    Names that are no setting, such as `n_jobs`, are passed over.
    """
    checked: dict[str, Any] = {
        "n_people": check_number("n_people", given["n_people"], 1, 1000, whole=True),
        "mounts": check_names("mounts", given["mounts"], MOUNTS),
        "backgrounds": check_names("backgrounds", given["backgrounds"], BACKGROUNDS),
        "place": check_names("place", [given["place"]], PLACES)[0],
        "duration": check_number("duration", given["duration"], 0.5, 600),
        "size": check_frame_size(given["size"]),
        "fps": check_number("fps", given["fps"], 5, 240),
        "fov": _check_fov(given["fov"]),
        "distortion": check_number("distortion", given["distortion"], 0, 1),
        "random_state": check_seed(given["random_state"]),
    }
    for name in ("stabilised", "stops", "turns", "running", "furniture", "stairs", "imu"):
        if given[name] not in (True, False):
            raise ValueError(f"{name} must be True or False, not {given[name]!r}")
        checked[name] = bool(given[name])
    settings = Settings(**checked)
    if settings.fov[0] > settings.fov[1]:
        raise ValueError(f"fov must be a number or (lowest, highest), not {settings.fov}")
    if Lens(*settings.size, settings.fov[1], settings.distortion).corner_angle > _WIDEST_CORNER:
        raise ValueError(
            f"fov={settings.fov[1]:g} with distortion={settings.distortion:g} puts the frame's "
            f"corners over {_WIDEST_CORNER} degrees off axis; lower one of them"
        )
    _check_combination(settings)
    return settings


def _check_combination(settings: Settings) -> None:
    if settings.running and "hand" in settings.mounts:
        raise ValueError('running does not go with the mount "hand": people who film walk slowly')
    clashes = [name for name in ("turns", "running", "furniture") if getattr(settings, name)]
    if settings.place == "outdoors":
        clashes.append('place="outdoors"')
    if settings.stairs and clashes:
        raise ValueError(
            f"stairs does not go with {' or '.join(clashes)}: "
            "the flight is a straight, bare one indoors, climbed at a walk"
        )


def _check_fov(fov: Any) -> tuple[float, ...]:
    """Return the least and the greatest field of view."""
    if np.shape(fov) not in ((), (2,)):
        raise ValueError(f"fov must be a number or a pair of numbers, not {fov!r}")
    return tuple(check_number("fov", end, 20, 150) for end in (fov if np.ndim(fov) else [fov] * 2))
