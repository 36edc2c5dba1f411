"""Score and time `estimate_pose` beside MediaPipe, which gets an environment of its own."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks._data import OUTPUT, REAL_DATA
from benchmarks.real_pose._clips import Clip, real_clips
from benchmarks.real_pose._scores import centred, coverage, errors
from sk_egoheight import estimate_pose, probe_video
from sk_egoheight.pose._stick_figure import LIMB_JOINTS

_PEER = "mediapipe==0.10.21"  # It bundles the same two networks, and needs NumPy 1.
_PEER_LIMBS = [*range(11, 17), *range(23, 29)]


def peer_python() -> Path:
    folder = OUTPUT / "mediapipe"
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not folder.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", _PEER], check=True)
    return python


def run(command: list, video: Path) -> dict[str, np.ndarray]:
    """Return what the command saved, with the seconds of its whole process."""
    with tempfile.TemporaryDirectory() as folder:
        output, started = Path(folder, "result.npz"), time.perf_counter()
        subprocess.run([*command, video, output], check=True, capture_output=True)
        with np.load(output) as saved:
            return {"process": np.array(time.perf_counter() - started), **saved}


def accuracy(clips: list[Clip], peer: list) -> pd.DataFrame:
    rows = {}
    for clip in clips:
        pose, key = estimate_pose(clip.video), (clip.part, clip.video.stem)
        others = [
            np.nanmean(centred(other.truth), axis=0)
            for other in clips
            if other is not clip and other.video.parent == clip.video.parent
        ]
        methods = {
            "estimate_pose": pose.joints[:, LIMB_JOINTS],
            "MediaPipe": run(peer, clip.video)["world"][:, _PEER_LIMBS],
            "mean pose of the other clips": np.broadcast_to(
                np.mean(others, axis=0), clip.truth.shape
            ),
        }
        rows |= {(*key, name): errors(joints, clip.truth) for name, joints in methods.items()}
        rows[*key, "estimate_pose"] |= coverage(pose, clip.truth, clip.up)
    return pd.DataFrame(rows).T.rename_axis(["part", "clip", "method"])


def speed(clips: list[Clip], peer: list, repeats: int) -> pd.DataFrame:
    commands = {"ours": [sys.executable, "-m", "benchmarks.real_pose._ours"], "MediaPipe": peer}
    rows = {}
    for clip in clips:
        runs = [
            {name: run(command, clip.video) for name, command in commands.items()}
            for _ in range(repeats)
        ]
        rows[clip.video.stem] = {"frames": probe_video(clip.video).n_frames} | {
            f"{name}, {span}": min(float(each[name][span]) for each in runs)
            for span in ("seconds", "process")
            for name in commands
        }
    table = pd.DataFrame(rows).T
    table.loc["all"] = table.sum()
    table["ratio"] = table["MediaPipe, seconds"] / table["ours, seconds"]
    table["ratio with imports"] = table["MediaPipe, process"] / table["ours, process"]
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="Timed runs of each; 0 for none.")
    parser.add_argument("--peer", help=f"A Python that has {_PEER} already.")
    options = parser.parse_args()
    os.environ.setdefault("EGOHEIGHT_MODELS", str(REAL_DATA / "models"))
    peer = [options.peer or peer_python(), Path(__file__).with_name("_mediapipe.py")]
    clips = real_clips(REAL_DATA)
    table = accuracy(clips, peer)
    people = table[table.index.get_level_values("part").str.startswith("people")]
    for shown in (table, table.groupby(["part", "method"]).mean(), people.groupby("method").mean()):
        print(shown.round(1).to_string(na_rep=""), end="\n\n")
    if options.repeats:
        print(speed(clips, peer, options.repeats).round(2).to_string())


if __name__ == "__main__":
    main()
