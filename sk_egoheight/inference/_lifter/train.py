"""Make the shipped lifter again: python -m sk_egoheight.inference._lifter.train MOCAP_FOLDER."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sk_egoheight.gaussian_process._lifting.embedding import KeypointEmbedding
from sk_egoheight.gaussian_process._lifting.lifter import train_lifter
from sk_egoheight.inference._lifter import MODEL_PATH
from sk_egoheight.io._motion.read import read_motion
from sk_egoheight.persistence._files import save_model
from sk_egoheight.pose._kinematics import forward_kinematics
from sk_egoheight.pose._stick_figure import LIMB_JOINTS, TO_BONES

CREDIT = (
    "Trained on motion from mocap.cs.cmu.edu, a database created with funding from NSF EIA-0196217."
)
# How often a frame is drawn, by its folder or file. At 120 Hz a frame counts for a quarter.
# Users film walks and exercise more often than dance.
_WEIGHTS = {"asf_amc": 0.25, "bvh": 0.5, "varied": 1.5, "sport-joints": 1.0, "dance-joints": 0.5}


def _trials(folder: Path) -> Iterator[tuple[np.ndarray, float]]:
    """Yield each trial's limb joints with y up, without the rest pose that some start with."""
    for path in sorted(folder.glob("*/*")):
        if path.suffix in (".amc", ".bvh"):
            motion = read_motion(path)
            joints = forward_kinematics(motion.poses[1:], motion.skeleton)
            yield joints[:, LIMB_JOINTS], _WEIGHTS[path.parent.name]
        elif path.suffix == ".npz":
            yield from ((joints[1:], _WEIGHTS[path.stem]) for joints in np.load(path).values())


def main(folder: str, output: str | Path = MODEL_PATH) -> None:
    trials, weights = zip(*_trials(Path(folder)), strict=True)
    counts = [len(trial) for trial in trials]
    lifter = train_lifter(
        TO_BONES @ np.concatenate(trials),
        np.repeat(np.arange(len(trials)), counts),
        KeypointEmbedding((384, 384, 384, 128), n_epochs=8),
        n_views=1_200_000,
        n_inducing=300,
        seed=0,
        weights=np.repeat(weights, counts),
    )
    save_model(lifter, output, notes={"task": "lifter", "credit": CREDIT})


if __name__ == "__main__":
    main(*sys.argv[1:])
