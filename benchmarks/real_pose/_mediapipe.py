"""The peer, run as a script in an environment of its own: python _mediapipe.py VIDEO OUTPUT.npz."""

import sys
import time

import cv2
import mediapipe
import numpy as np


def main(video: str, output: str) -> None:
    started = time.perf_counter()
    capture, world = cv2.VideoCapture(video), []
    with mediapipe.solutions.pose.Pose(model_complexity=1) as pose:
        while (frame := capture.read()[1]) is not None:
            found = pose.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)).pose_world_landmarks
            seen = found and [(point.x, point.y, point.z) for point in found.landmark]
            world.append(seen or np.full((33, 3), np.nan))
    np.savez(output, world=world, seconds=time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
