"""What a user would write for `egoheight pose angles`, with no planes or signs: `TRC TABLE`."""

import sys

import numpy as np
import pandas as pd

_LIMBS = {"knee": ("hip", "ankle"), "hip": ("shoulder", "knee"), "elbow": ("shoulder", "wrist")}


def main(trc: str, table: str) -> None:
    names = pd.read_csv(trc, sep="\t", skiprows=3, nrows=0).columns[2::3]
    numbers = pd.read_csv(trc, sep="\t", skiprows=5, header=None).to_numpy()
    points = {name: numbers[:, 2 + 3 * i : 5 + 3 * i] for i, name in enumerate(names)}
    angles = {"time": numbers[:, 1]}
    for side in ("left", "right"):
        for joint, ends in _LIMBS.items():
            a, b = (points[f"{side}_{end}"] - points[f"{side}_{joint}"] for end in ends)
            sine = np.linalg.norm(np.cross(a, b), axis=1)
            angles[f"{side}_{joint}"] = 180 - np.degrees(np.arctan2(sine, (a * b).sum(axis=1)))
    pd.DataFrame(angles).to_csv(table, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
