"""What each video shows: who moves, and how."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from sk_egoheight.datasets._figures.figure import ANKLE_HEIGHT, Figure, make_outfit
from sk_egoheight.datasets._figures.motions import ANKLES, make_style, perform
from sk_egoheight.datasets._figures.room import Room
from sk_egoheight.datasets._poses.align import pair_by_time
from sk_egoheight.io._motion.read import read_motion
from sk_egoheight.io._motion.record import MotionError
from sk_egoheight.pose._kinematics import angles_to_rotations, forward_kinematics
from sk_egoheight.pose._skeleton import ANGLE_NAMES, Skeleton

# Metres from the middle of the room within which the camera sees a whole body.
_REACH = 2.4


def generator(seed: int, *names: str) -> np.random.Generator:
    """Return the stream that belongs to `names`, whatever else is in the set."""
    return np.random.default_rng([seed, *(zlib.crc32(name.encode()) for name in names)])


@dataclass(frozen=True)
class Trial:
    """One video. `angles` (n, 30) and `roots` (n, 3) have a row a frame, NaN in a gap."""

    name: str
    person: str
    action: str
    skeleton: Skeleton
    angles: np.ndarray
    roots: np.ndarray

    def table(self) -> pd.DataFrame:
        """Return the angles as `load_poses` reads them."""
        table = pd.DataFrame(self.angles.round(4), columns=ANGLE_NAMES)
        return table.rename_axis("frame").reset_index()

    def frames(self, room: Room, seed: int) -> Iterator[np.ndarray]:
        """Yield the RGB frames. During a gap the room is empty."""
        figure = Figure(self.skeleton, make_outfit(generator(seed, "outfit", self.person)))
        noise = generator(seed, "noise", self.name)
        joints = forward_kinematics(self.angles, self.skeleton, self.roots)
        for rotations, places in zip(angles_to_rotations(self.angles), joints, strict=True):
            is_there = np.isfinite(places).all()
            yield room.photograph(figure.posed(rotations, places) if is_there else None, noise)


def invent_trials(
    n_subjects: int, actions: Sequence[str], n_trials: int, times: np.ndarray, seed: int
) -> Iterator[Trial]:
    """Yield every subject's trials of every action."""
    for subject, action, number in product(range(n_subjects), actions, range(n_trials)):
        person = f"S{subject + 1}"
        name = f"{person}_{action}_{number + 1}"
        style = make_style(generator(seed, "style", person))
        angles, roots = perform(action, style, times, generator(seed, "motion", name))
        yield Trial(name, person, action, style.skeleton, angles, roots)


def captured_trial(path: Path, person: str, action: str, fps: float, duration: float) -> Trial:
    """Resample a motion file's first `duration` seconds, and put its path in mid-room."""
    motion = read_motion(path)
    if motion.target_names != ANGLE_NAMES or motion.times is None:
        raise MotionError(f"{path}: only timed angles of the whole body can be rendered")
    clock = motion.times - motion.times[0]
    times = np.arange(int(min(clock[-1] * fps + 1, duration * fps) + 1e-6)) / fps
    whole = np.isfinite(motion.poses).all(axis=1)
    if not whole[clock <= times[-1]].any():
        raise MotionError(f"{path}: every pose to be rendered has a gap")
    pairing = pair_by_time(times, clock, whole, 1 / fps)
    angles, roots = np.full((len(times), len(ANGLE_NAMES)), np.nan), np.zeros((len(times), 3))
    angles[pairing.frames] = pairing.blend(motion.poses, angular=True)
    path_taken = roots[pairing.frames] if motion.root is None else pairing.blend(motion.root)
    floor_path = path_taken[:, ::2]
    floor_path -= (floor_path.min(axis=0) + floor_path.max(axis=0)) / 2
    floor_path /= max(1, np.linalg.norm(floor_path, axis=1).max() / _REACH)
    roots[pairing.frames] = path_taken
    skeleton = motion.skeleton or Skeleton()
    lowest = forward_kinematics(angles, skeleton, roots)[:, ANKLES, 1].min(axis=1)
    roots[:, 1] += ANKLE_HEIGHT - np.nanpercentile(lowest, 10)
    return Trial(path.stem, person, action, skeleton, angles, roots)
