"""Errors of `find_vanishing_point` on real frames, sharp and blurred, and on simulated walks.

python -m benchmarks.vanishing_points [--walks DIRECTORY]
"""

import argparse
import tomllib
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from benchmarks._data import REAL_DATA
from sk_egoheight import (
    VanishingPointTransformer,
    Video,
    find_vanishing_point,
    make_egoheights,
    measure_walk,
    read_frames,
)
from sk_egoheight.datasets._walks.folder import load_walks

FRAMES_A_WALK = 6
GROSS = 5, 10  # degrees
BLUR = 0.015, 0.04  # The length of a streak, as a share of the longer side.
# Real walks, by whether the thresholds were tuned on them. A mound and a flight of stairs are left
# out, as their ground is no reference for what is level.
WALKS = {
    "tuning": ["plaza.mp4", "backwards.m4v", "flat.mp4", "pavement.mp4", "run.avi"],
    "held out": ["statue.mp4", "corridor.mp4", "crossing.m4v", "sped-up.mp4"],
    "fisheye": ["max-heromode.mp4"],
}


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
    """Return frames of four fixed cameras, and the truth from their calibration."""
    folder, frames, down, fov = REAL_DATA / "pose2sim", [], [], []
    cameras = tomllib.loads((folder / "Calib_qualisys.toml").read_text())
    for number in range(1, 5):
        camera = cameras[f"cam_{number:02d}"]
        for frame in read_frames(folder / f"cam{number:02d}.mp4", step=10, max_side=640)[0]:
            frames.append(frame)
            down.append(Rotation.from_rotvec(camera["rotation"]).apply([0, 0, -1]))
            fov.append(np.degrees(2 * np.arctan(camera["size"][1] / 2 / camera["matrix"][0][0])))
    return frames, tilts(down, fov)


def real_walks(names):
    """Return frames of walks, and their tilt against the ground that the odometry finds."""
    frames, truth = [], []
    known = pd.read_csv(REAL_DATA / "handheld" / "labels.csv", index_col="video").fov
    for name in names:
        path = next(REAL_DATA.rglob(name))
        walk = measure_walk(Video(path, fov=known.get(name)))
        chosen = slice(None, None, max(1, len(walk.frame_indices) // 80))
        frames += list(read_frames(path, max_side=640)[0][walk.frame_indices[chosen]])
        truth.append(tilts(walk.rotations[chosen, 1], walk.fov))
    return frames, pd.concat(truth, ignore_index=True)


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


def simulated(folder):
    """Return frames of straight indoor walks, and the renderer's truth."""
    frames, truth = [], []
    for walk in load_walks(folder):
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
    return frames, pd.DataFrame(truth)


def errors(frames, truth, fov_known):
    """Tabulate absolute errors in degrees, beside those of always answering the median."""
    fovs = truth.fov if fov_known else [None] * len(frames)
    found = pd.DataFrame(map(find_vanishing_point, frames, fovs))
    truth = truth.drop(columns="fov") if fov_known else truth
    missed = (found[truth.columns] - truth).abs()
    baseline = (truth - truth.median()).abs().where(missed.notna())
    return pd.DataFrame(
        {
            "answered %": 100 * missed.notna().mean(),
            "median": missed.median(),
            "mean": missed.mean(),
            "90th percentile": missed.quantile(0.9),
            **{f"over {limit} %": 100 * (missed > limit).sum() / missed.count() for limit in GROSS},
            "baseline mean": baseline.mean(),
        }
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--walks", type=Path, help="a folder written by make_egoheights")
    folder = parser.parse_args().walks
    if folder is None:
        folder = Path(make_egoheights(place="varied", random_state=7).videos[0]).parent
    sets = {"simulated": simulated(folder)}
    if REAL_DATA.is_dir():
        frames, truth = sets["real, HoloLens"] = hololens()
        sets["real, HoloLens, second half"] = frames[93:], truth[93:].reset_index(drop=True)
        sets["real, laboratory"] = laboratory()
        sets |= {f"real walks, {kind}": real_walks(names) for kind, names in WALKS.items()}
        for name in ("real, HoloLens, second half", "real walks, held out"):
            sets[f"{name}, blurred"] = blurred(*sets[name])
        office = VanishingPointTransformer().set_output(transform="pandas")
        cues = office.fit_transform(sorted((REAL_DATA / "office").glob("*.jpg")))
        print("real, office: no truth, fov estimated")
        print(cues[["x", "pitch", "roll", "fov"]].agg(["count", "mean", "std"]).round(2))
    for name, (frames, truth) in sets.items():
        for fov_known in (True, False):
            print(f"\n{name}: {len(frames)} frames, fov {'given' if fov_known else 'estimated'}")
            print(errors(frames, truth, fov_known).round(2).to_string())


if __name__ == "__main__":
    main()
