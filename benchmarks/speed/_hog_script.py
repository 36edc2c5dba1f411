"""What a user would write for `egoheight evaluate|fit --method hog`: `LABELS [MODEL]`."""

import sys
from pathlib import Path

import cv2
import joblib
import numpy as np
import pandas as pd
from skimage.feature import hog
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from benchmarks.speed._baseline import capture_frames


def main(labels: Path, model: Path | None = None) -> None:
    table, features, rows = pd.read_csv(labels), [], []
    for row, name in enumerate(table.video):
        for frame in capture_frames(labels.parent / name, step=15):
            small = cv2.resize(frame, (96, 96), interpolation=cv2.INTER_AREA)
            features.append(hog(small, pixels_per_cell=(12, 12), cells_per_block=(2, 2)))
            rows.append(row)
    frames = table.iloc[rows]
    if model:
        joblib.dump(Ridge(0.5).fit(np.array(features), frames.height_cm), model)
        return
    by_person = {"groups": frames.person, "cv": LeaveOneGroupOut()}
    found = cross_val_predict(Ridge(0.5), np.array(features), frames.height_cm, **by_person)
    print((pd.Series(found).groupby(rows).mean() - table.height_cm).abs().mean())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
