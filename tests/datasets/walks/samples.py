"""Simulated walks that need no folder, and a scan of a desk, which is no walk."""

import inspect
from dataclasses import replace

import numpy as np

from sk_egoheight import make_egoheights
from sk_egoheight.datasets._walks.motion import smooth_noises
from sk_egoheight.datasets._walks.settings import check_settings
from sk_egoheight.datasets._walks.surfaces import UP
from sk_egoheight.datasets._walks.tables import plan_tables
from sk_egoheight.datasets._walks.walk import plan_walks

DEFAULTS = {name: p.default for name, p in inspect.signature(make_egoheights).parameters.items()}

# Along the desk, towards it, and up. A real scan covers 1 x 0.5 x 0.12 m at about 0.1 m/s.
SWAY_M, SWAY_S = (0.35, 0.15, 0.06), 2.0
AIM_DRIFT_DEG = (10, 4, 1.5)  # Yaw, pitch and roll.
ABOVE_DESK_M = 0.55  # A phone at chest height over an ordinary desk.


def plan(**settings):
    return list(plan_walks(check_settings(**{**DEFAULTS, **settings})))


def one(mount="chest", background="static", **settings):
    return plan(n_people=1, mounts=mount, backgrounds=background, **settings)[0]


def scan(*, pitch=35, standoff=0.0, random_state=0, **settings):
    """Return a `Walk` whose camera sways over the edge of a desk, looking `pitch` degrees down.

    Floor comes into view as `standoff`, the metres back from the edge, grows towards 1.
    """
    walk = one("hand", furniture=True, random_state=random_state, **settings)
    course, rng = walk.course, np.random.default_rng(random_state)
    desk = max(plan_tables(walk.place), key=lambda t: np.linalg.norm(np.cross(t.along, t.inward)))
    along, facing = (edge / np.linalg.norm(edge) for edge in (desk.along, -desk.inward))
    sway = np.tanh(smooth_noises(rng, course.times, 6, SWAY_S))
    sway -= np.median(sway[course.times <= walk.times[-1]], axis=0)
    walk.height = walk.place.table_height + ABOVE_DESK_M
    middle = desk.corner + desk.inward + desk.along / 2 - standoff * facing + UP * walk.height
    aim = np.array([np.degrees(np.arctan2(*facing[:2])), pitch, 0])
    walk.course = replace(
        course,
        positions=middle + (sway[:, :3] * SWAY_M) @ np.array([along, facing, UP]),
        angles=aim + sway[:, 3:] * AIM_DRIFT_DEG,
        pace=np.zeros_like(course.pace),
    )
    return walk


def clearance(walk):
    """Return the least distance in metres from the camera to any solid rectangle."""
    scenery = walk.stage.scenery
    frames = scenery.frames[[material.solid for material in scenery.materials]]
    edges, offsets = frames[:, :2], walk.poses()[1][::3, None] - frames[:, 2]
    nearest = np.einsum("tri,rij->trj", offsets, np.linalg.pinv(edges)).clip(0, 1)
    return np.linalg.norm(offsets - np.einsum("trj,rji->tri", nearest, edges), axis=-1).min()


def texture_share(walk, texture, rows=slice(None)):
    """Return the share of the pixels in `rows` that show `texture`, over the whole walk."""
    shows = np.array([material.texture == texture for material in walk.stage.materials] + [False])
    images = walk.stage.images(walk.times[::20], shutter=0)
    return np.mean([shows[owner[rows]] for _, owner in images])
