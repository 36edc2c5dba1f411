"""Errors of `VanishingPointTransformer` on real and simulated clips, as videos and frame by frame.

python -m benchmarks.vanishing_points

A clip is a pair of frames and their truth, and a set is a list of clips.
"""

import tomllib
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from benchmarks._data import REAL_DATA
from sk_egoheight import (
    VanishingPoint,
    VanishingPointTransformer,
    Video,
    make_egoheights,
    measure_walk,
    read_frames,
)
from sk_egoheight.datasets._walks.folder import load_walks

FRAMES_A_WALK = 24
GROSS = 5  # degrees
BLUR = 0.015, 0.04  # The length of a streak, as a share of the longer side.
# Real walks, by whether the thresholds were tuned on them. A mound and a flight of stairs are left
# out, as their ground is no reference for what is level.
WALKS = {
    "tuning": ["plaza.mp4", "backwards.m4v", "flat.mp4", "pavement.mp4", "run.avi"],
    "held out": ["statue.mp4", "corridor.mp4", "crossing.m4v", "sped-up.mp4"],
    "GoPro": ["max-heromode.mp4"],
}
FISHEYE = {"n_people": 2, "size": (270, 480), "fov": (100, 135), "distortion": 0.8}


def hololens():
    """Return the frames, and the truth from the floor in the headset's depth maps."""
    folder = REAL_DATA / "hololens"
    floor = pd.read_csv(folder / "floor.csv", dtype={"frame": str})
    fov = np.degrees(2 * np.arctan(540 / 2 / np.loadtxt(folder / "K.txt")[0, 0]))
    truth = pd.DataFrame({"pitch": floor.pitch_down_deg, "roll": floor.roll_deg, "fov": fov})
    return [read_frames(folder / "images" / f"{name}.jpg")[0][0] for name in floor.frame], truth


def tilts(down, fov):
    """Return the truth that follows from the direction of gravity in the camera's axes."""
    x, y, z = np.transpose(down)
    pitch, roll = np.degrees([np.arcsin(z), np.arctan2(x, y)])
    return pd.DataFrame({"pitch": pitch, "roll": roll, "fov": fov})


def laboratory():
    """Yield the clips of four fixed cameras, with the truth from their calibration."""
    folder = REAL_DATA / "pose2sim"
    cameras = tomllib.loads((folder / "Calib_qualisys.toml").read_text())
    for number in range(1, 5):
        camera = cameras[f"cam_{number:02d}"]
        frames = read_frames(folder / f"cam{number:02d}.mp4", step=10, max_side=640)[0]
        down = Rotation.from_rotvec(camera["rotation"]).apply([0, 0, -1])
        fov = np.degrees(2 * np.arctan(camera["size"][1] / 2 / camera["matrix"][0][0]))
        yield frames, tilts([down] * len(frames), fov)


def known_fovs():
    return pd.read_csv(REAL_DATA / "handheld" / "labels.csv", index_col="video").fov


def real_walk(name):
    """Return frames of a walk, and their tilt against the ground that the odometry finds."""
    path = next(REAL_DATA.rglob(name))
    walk = measure_walk(Video(path, fov=known_fovs().get(name)))
    chosen = slice(None, None, max(1, len(walk.frame_indices) // 80))
    frames = read_frames(path, max_side=640)[0][walk.frame_indices[chosen]]
    truth = tilts(walk.rotations[chosen, 1], walk.fov)
    # The transformer can ask the odometry too, so the odometry's lens is given but never scored.
    return frames, truth.assign(recorded=name in known_fovs())


def scan(name):
    """Return frames of a clip of which only the lens is known."""
    frames = read_frames(REAL_DATA / "handheld" / name, step=5)[0]
    return frames, pd.DataFrame({"fov": [known_fovs()[name]] * len(frames)})


def narrowed(fov, share):
    return np.degrees(2 * np.arctan(share * np.tan(np.radians(fov / 2))))


def cropped(frames, truth):
    """Cut a quarter off the top."""
    kept = np.array(frames)[:, len(frames[0]) // 4 :]
    return kept, truth.assign(fov=narrowed(truth.fov, max(kept[0].shape) / max(frames[0].shape)))


def rolled(frames, truth):
    """Turn the middle of the picture, from upright to 80 degrees at mid-clip and back."""
    angles = 80 * np.sin(np.linspace(0, np.pi, len(frames))) ** 2
    side, middle = int(min(frames[0].shape) / np.sqrt(2)), (np.array(frames[0].shape[::-1]) - 1) / 2
    turned = []
    for frame, angle in zip(frames, angles, strict=True):
        matrix = cv2.getRotationMatrix2D(middle, angle, 1)
        matrix[:, 2] += (side - 1) / 2 - middle
        turned.append(cv2.warpAffine(frame, matrix, (side, side)))
    fov = narrowed(truth.fov, side / max(frames[0].shape))
    return turned, truth.assign(roll=truth.roll + angles, fov=fov)


def blurred(frames, truth):
    """Smear each frame along a line, as a quick turn does, and add the sensor's noise."""
    rng, smeared = np.random.default_rng(1), []
    for frame in frames:
        angle, reach = rng.uniform(0, np.pi), rng.uniform(*BLUR) * max(frame.shape) / 2
        end = np.rint(reach * np.array([np.cos(angle), np.sin(angle)])).astype(int)
        streak = cv2.line(np.zeros((41, 41)), 20 - end, 20 + end, 1.0)
        image = cv2.filter2D(frame, cv2.CV_32F, streak / streak.sum())
        smeared.append(np.clip(rng.normal(image, 1), 0, 255).astype(np.uint8))
    return smeared, truth


def simulated(**options):
    """Yield straight indoor walks, with the renderer's truth."""
    folder = Path(make_egoheights(place="varied", **options).videos[0]).parent
    for walk in load_walks(folder):
        frames, truth = [], []
        (_, positions), angles = walk.poses(), walk.angles()
        images = read_frames(folder / walk.name)[0]
        for index in np.linspace(10, len(angles) - 1, FRAMES_A_WALK).astype(int):
            across, _, up = positions[index]
            row = {"pitch": angles[index, 1], "roll": angles[index, 2], "fov": walk.lens.fov}
            for surface, rise in [("floor", up), ("ceiling", walk.place.ceiling - up)]:
                for side, sign in [("left", 1), ("right", -1)]:
                    run = walk.place.width / 2 + sign * across
                    row[f"{surface}_{side}"] = np.degrees(np.arctan2(rise, run))
            frames.append(images[index].copy())
            truth.append(row)
        yield frames, pd.DataFrame(truth)


def cues(frames, fov, as_video):
    rows = [Video(np.array(frames))] if as_video else np.array(frames)
    found = np.vstack(VanishingPointTransformer(fov).fit_transform(rows))
    return pd.DataFrame(found, columns=VanishingPoint._fields)


def errors(clips, fov_known, as_video):
    """Tabulate absolute errors in degrees, beside those of always answering the median."""
    found = pd.concat(
        [
            cues(frames, truth.fov.iloc[0] if fov_known else None, as_video)
            for frames, truth in clips
        ],
        ignore_index=True,
    )
    truth = pd.concat([truth for _, truth in clips], ignore_index=True)
    if "recorded" in truth:
        truth["fov"] = truth.fov.where(truth.pop("recorded").ne(False))
    truth = truth.drop(columns="fov") if fov_known else truth
    missed = (found[truth.columns] - truth).abs()
    baseline = (truth - truth.median()).abs().where(missed.notna())
    return pd.DataFrame(
        {
            "answered %": 100 * missed.count() / truth.count(),
            "mean": missed.mean(),
            f"over {GROSS} %": 100 * (missed > GROSS).sum() / missed.count(),
            "baseline mean": baseline.mean(),
        }
    )


def sets():
    if REAL_DATA.is_dir():
        frames, truth = hololens()
        lounge = frames[93:], truth[93:]
        walks = {kind: list(map(real_walk, names)) for kind, names in WALKS.items()}
        yield "real, HoloLens, last 93", [lounge]
        yield "real, laboratory", list(laboratory())
        yield from ((f"real walks, {kind}", clips) for kind, clips in walks.items())
        yield "real scans", list(map(scan, ["desk.mp4", "blank-floor.mp4", "playground.mp4"]))
        for fault in (blurred, cropped, rolled):
            yield (
                f"real, held out, {fault.__name__}",
                [fault(*c) for c in [lounge, *walks["held out"]]],
            )
    yield "simulated", list(simulated(random_state=31))
    yield "simulated, fisheye", list(simulated(random_state=32, **FISHEYE))


def main():
    for name, clips in sets():
        print(f"\n{name}: {sum(len(frames) for frames, _ in clips)} frames")
        tables = {
            (fov, rows): errors(clips, fov == "fov given", rows == "video")
            for fov in ("fov given", "fov estimated")
            for rows in ("video", "images")
        }
        print(pd.concat(tables).round(2).to_string(), flush=True)


if __name__ == "__main__":
    main()
