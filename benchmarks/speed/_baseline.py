"""What a user would write with OpenCV, which several rows are timed against."""

import sys
from collections.abc import Iterable, Iterator

import cv2
import numpy as np


def capture_frames(path: object, step: int = 1) -> Iterator[np.ndarray]:
    """Every `step`-th frame in grey, through `cv2.VideoCapture`."""
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
    number = 0
    while capture.grab():
        if number % step == 0:
            yield cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2GRAY)
        number += 1


def farneback_flow(path: object) -> np.ndarray:
    """Flow at half of the file's 30 fps, in cells of a 32 x 32 grid: (steps, 32, 32, 2)."""
    flows, previous = [], None
    for grey in capture_frames(path, step=2):
        size = (480, 270) if grey.shape[1] > grey.shape[0] else (270, 480)
        frame = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
        if previous is not None:
            flow = cv2.calcOpticalFlowFarneback(previous, frame, None, 0.5, 3, 15, 3, 5, 1.2, 0)
            flows.append(cv2.resize(flow, (32, 32), interpolation=cv2.INTER_AREA) * 32 / size)
        previous = frame
    return np.array(flows)


def mixture_windows(frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Crop as OpenCV's tutorial would: the largest outline that the mixture model marks."""
    subtractor = cv2.createBackgroundSubtractorMOG2()
    for frame in frames:
        mask = cv2.compare(subtractor.apply(frame), 255, cv2.CMP_EQ)
        mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        if outlines := cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(max(outlines, key=cv2.contourArea))
            frame = frame[y : y + height, x : x + width]
        yield cv2.resize(frame, (96, 128))


if __name__ == "__main__":
    for video in sys.argv[1:]:
        farneback_flow(video)
