"""Whether the camera stands still."""

import cv2
import numpy as np

from sk_egoheight.features._keypoints.networks import Region

_SIDE = 320  # Pixels along the longer side, at which the background is compared.
# A shift of this many of them moves a person 4 m away by 2 cm.
_TOLERANCE = 1.2
# The share of the corners that must stay put. The others may be on people or a treadmill.
_STILL_SHARE = 0.3
_CORNERS = 60
_CHECK_SECONDS = 0.25


class ViewCounter:
    """Numbers the camera's views: the count rises whenever the background has shifted."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._views: list[int] = []
        self._reference: tuple[np.ndarray, np.ndarray | None] | None = None

    def see(self, image: np.ndarray, time: float, person: Region | None, is_last: bool) -> None:
        if self._times and time < self._times[-1] + _CHECK_SECONDS and not is_last:
            return
        scale = _SIDE / max(image.shape[:2])
        double = cv2.cvtColor(
            cv2.resize(image, None, fx=2 * scale, fy=2 * scale), cv2.COLOR_RGB2GRAY
        )
        grey = cv2.equalizeHist(cv2.pyrDown(double))  # So that a change of exposure is no shift.
        moved = self._has_moved(grey)
        if moved:
            background = np.full(grey.shape, 255, np.uint8)
            if person is not None:
                centre = (person.centre * scale).astype(int).tolist()
                cv2.circle(background, centre, int(person.radius * scale), 0, cv2.FILLED)
            self._reference = (
                grey,
                cv2.goodFeaturesToTrack(grey, _CORNERS, 0.02, 12, mask=background),
            )
        self._times.append(time)
        self._views.append((self._views[-1] if self._views else 0) + moved)

    def _has_moved(self, grey: np.ndarray) -> bool:
        reference, corners = self._reference or (grey, None)
        if corners is None:
            return True
        found, is_found, _ = cv2.calcOpticalFlowPyrLK(reference, grey, corners, corners.copy())
        stayed = is_found.astype(bool) & (np.linalg.norm(found - corners, axis=-1) < _TOLERANCE)
        return bool(stayed.mean() < _STILL_SHARE)

    def is_fixed(self, times: np.ndarray) -> np.ndarray:
        """Mark the `times` in the one view that lasts for most of the video, if there is one."""
        views, checks = np.array(self._views), np.array(self._times)
        held = checks[views == np.bincount(views).argmax()]
        if held[-1] - held[0] <= (checks[-1] - checks[0]) / 2:
            return np.zeros(len(times), bool)
        return (times >= held[0]) & (times <= held[-1])
