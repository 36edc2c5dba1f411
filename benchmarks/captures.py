"""What a capture does not state: its vertical, and the hinges of a rig that rests in a heap.

    python -m benchmarks.captures

The motion is real: CMU trials, whole and in cuts of one second, put on the axes that other systems
use. The lying bodies are simulated, as the stillest of those seconds laid on their back or front.
The weights were set on the 72 trials, and the dance and sport trials were held out.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import sk_egoheight as sk
from benchmarks._data import REAL_DATA
from sk_egoheight.pose._capture.centres import find_centres
from sk_egoheight.pose._capture.up_axis import find_up, to_y_up
from sk_egoheight.pose._kinematics import trunk_frames
from tests.motion_files import bone_axes, write_bvh

RATE = 30
# Joints with y up and the floor at zero; the file's vertical; and its rest pose's, if it is a rig.
Case = tuple[str, list[np.ndarray], str, str | None]


def motions() -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the angles and the joints of the 72 trials."""
    for path in sorted((REAL_DATA / "mocap").glob("*/*.[ab][mv][ch]")):
        motion = sk.read_motion(path, up="y")
        joints = sk.forward_kinematics(motion.poses, motion.skeleton, motion.root)
        step = 1 if path.parent.name == "varied" else 120 // RATE
        yield motion.poses[::step], joints[::step]


def held_out_trials() -> Iterator[np.ndarray]:
    joints = "shoulder", "elbow", "wrist", "hip", "knee", "ankle"
    names = [f"{side}_{joint}" for joint in joints for side in ("left", "right")]
    for path in sorted((REAL_DATA / "mocap" / "varied").glob("*.npz")):
        for points in np.load(path).values():
            yield find_centres(points[1:] / 1000, names)  # The first is a rest pose.


def laid_down(cut: np.ndarray, height: float, rng: np.random.Generator) -> np.ndarray:
    """Lay a body along a level axis, anywhere within 1.5 m of the origin."""
    turn = sk.euler_to_matrix([90 * rng.integers(4), rng.choice([-90, 90]), 0], "YXZ")
    body = (cut - cut[0, 0]) @ trunk_frames(cut[0])[0]
    ankles = body[0, [10, 13]].mean(axis=0)
    pitch = np.degrees(np.arctan2(ankles[2], -ankles[1])) / 2
    body = body @ (turn @ sk.euler_to_matrix([pitch, 0, 0], "XYZ")).T
    x, z = rng.uniform(-1.5, 1.5, 2)
    body[..., 1] = body[..., 1].clip(-0.05)  # A limb that would pierce the surface lies on it.
    return body + np.array([x, height + 0.1, z])


def is_still_and_straight(cut: np.ndarray) -> bool:
    bend = sk.clinical_angles(cut)[:, [0, 2, 6, 8]]
    return bool(np.ptp(cut[:, [0, 1, 10, 13]], axis=0).max() < 0.1 and bend.max() < 30)


def cases(whole: list[np.ndarray]) -> Iterator[Case]:
    cuts = cut_up(whole)
    centred = [cut - cut[:, :1] for cut in cuts]
    rng = np.random.default_rng(0)
    still = list(filter(is_still_and_straight, cuts)) * 8
    floor, bed = ([laid_down(cut, height, rng) for cut in still] for height in (0, 0.6))
    tilt = sk.euler_to_matrix([10, 0, 0], "XYZ")
    for name, clips in [
        ("whole trials", whole),
        ("on the floor", cuts),
        ("pelvis at the origin", centred),
        ("pelvis starts at the origin", [cut - cut[0, 0] for cut in cuts]),
        ("the origin anywhere", [cut - cut[0, 0] + rng.uniform(-1.5, 1.5, 3) for cut in cuts]),
        ("lying on the floor", floor),
        ("lying on a bed", bed),
    ]:
        for up, rest in ("y", None), ("z", None), ("y", "y"), ("z", "z"), ("z", "y"):
            yield name, clips, up, rest
    seen = [(cut - cut[0, 0] * (1, 0, 1) - (0, 1.4, 3)) @ tilt for cut in cuts]
    yield "a camera's axes, tilted 10 degrees", seen, "-y", None


def count(clips: list[np.ndarray], up: str, rest: str | None, find: Callable) -> dict[str, int]:
    counts = dict.fromkeys(["right", "refused", "wrong"], 0)
    for clip in clips:
        try:
            counts["right" if find(clip @ to_y_up(up), rest) == up else "wrong"] += 1
        except ValueError:
            counts["refused"] += 1
    return counts


def along_the_body(joints: np.ndarray, _rest: str | None) -> str:
    """The baseline: the axis nearest to the line from the ankles to the neck."""
    line = (joints[:, 1] - joints[:, [10, 13]].mean(axis=1)).mean(axis=0)
    axis = np.abs(line).argmax()
    return "-" * int(line[axis] < 0) + "xyz"[axis]


def wrong_twists(clips: list[np.ndarray]) -> np.ndarray:
    """Return the per cent of frames in which an arm, and a leg, is read over 5 degrees off."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "a.bvh")
        read = [sk.read_bvh(write_bvh(path, clip, bone_axes()), up="y").poses for clip in clips]
    true, found = (sk.angles_to_rotations(np.vstack(each))[:, 2::2] for each in (clips, read))
    cosines = ((true * found).sum(axis=(2, 3)) - 1) / 2
    return 100 * (cosines < np.cos(np.radians(5))).reshape(-1, 2, 2).mean(axis=(0, 2))


def cut_up(whole: list[np.ndarray]) -> list[np.ndarray]:
    return [t[i : i + RATE] for t in whole for i in range(0, len(t) - RATE + 1, RATE)]


def main() -> None:
    angles, joints = map(list, zip(*motions(), strict=True))
    for name, clips in ("whole trials", angles), ("cuts", cut_up(angles)):
        print(
            "Twist over 5 degrees off in {}: arms {:.2f} %, legs {:.2f} %".format(
                name, *wrong_twists(clips)
            )
        )
    for title, whole in ("72 trials", joints), ("Held out", held_out_trials()):
        rows = [
            {"case": name, "up": up, "rest pose": rest or "none"}
            | count(clips, up, rest, find_up)
            | {"baseline wrong": count(clips, up, rest, along_the_body)["wrong"]}
            for name, clips, up, rest in cases(list(whole))
        ]
        print(title, pd.DataFrame(rows).to_string(index=False), sep="\n")


if __name__ == "__main__":
    main()
