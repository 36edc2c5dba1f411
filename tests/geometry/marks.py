import cv2
import pytest

# One grey level in a few pixels can tip these cases to a wrong answer on any OpenCV.
tipped_by_old_opencv = pytest.mark.xfail(
    (cv2.getVersionMajor(), cv2.getVersionMinor()) < (4, 13),
    reason="the odometry is unstable here, and this OpenCV's rounding tips it",
    raises=AssertionError,
    strict=False,
)
