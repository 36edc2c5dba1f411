"""Whether the camera stands still, and when the video cuts to another."""

import cv2
import numpy as np

from sk_egoheight.features._keypoints.networks import Region

_SIDE = 320  # Pixels along the longer side, at which the background is compared.
# A shift of this many of them moves a person 4 m away by 2 cm.
_TOLERANCE = 1.2
# The share of the corners that must stay put. The others may be on people or a treadmill.
_STILL_SHARE = 0.3
# How many are followed, their least strength against the best, and their least distance in pixels.
_CORNERS = (60, 0.02, 12)
_CHECK_SECONDS = 0.25
_THUMBNAIL = (16, 16)
# One minus the correlation of successive thumbnails. At a cut it is above the first, and the
# second times what it was a frame before, since even a quick pan builds up.
_CUT_CHANGE, _CUT_RATIO = 0.3, 3
# A scene that is back so soon, and so little changed, was only hidden: by a flash or a hand.
_FLASH_SECONDS, _SAME_SCENE = 0.5, 0.1


class CutDetector:
    """Keeps the time of the last cut, and of the shot's start, which a flash leaves as it was."""

    def __init__(self) -> None:
        self.cut_at = self.shot_at = -np.inf
        self._interrupted: tuple[float, float, np.ndarray] | None = None
        self._thumbnail: np.ndarray | None = None
        self._change = 0.0

    def see(self, image: np.ndarray, time: float) -> None:
        thinned = cv2.resize(image, (_SIDE // 2,) * 2, interpolation=cv2.INTER_NEAREST)
        thumbnail = cv2.resize(thinned, _THUMBNAIL, interpolation=cv2.INTER_AREA)
        if self._thumbnail is not None:
            change = _change(thumbnail, self._thumbnail)
            if change > max(_CUT_CHANGE, _CUT_RATIO * self._change):
                self._interrupted = self._interrupted or (time, self.shot_at, self._thumbnail)
                self.cut_at = self.shot_at = time
            self._change = change
        self._thumbnail = thumbnail
        if self._interrupted:
            since, shot_at, before = self._interrupted
            if _change(thumbnail, before) < _SAME_SCENE:
                self.shot_at, self._interrupted = shot_at, None
            elif time > since + _FLASH_SECONDS:
                self._interrupted = None


def _change(thumbnail: np.ndarray, other: np.ndarray) -> float:
    return 1 - cv2.matchTemplate(thumbnail, other, cv2.TM_CCOEFF_NORMED).item()


class ViewCounter:
    """Numbers the camera's views: the count rises whenever the background has shifted."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._views: list[int] = []
        self._reference: tuple[np.ndarray, np.ndarray | None] | None = None

    def see(self, image: np.ndarray, time: float, person: Region | None, force: bool) -> None:
        """Compare the image's background with the view's, if a check is due or with `force`."""
        if self._times and time < self._times[-1] + _CHECK_SECONDS and not force:
            return
        scale = _SIDE / max(image.shape[:2])
        size = [max(2, round(2 * scale * side)) for side in image.shape[1::-1]]
        double = cv2.cvtColor(cv2.resize(image, size), cv2.COLOR_RGB2GRAY)
        grey = cv2.equalizeHist(cv2.pyrDown(double))  # So that a change of exposure is no shift.
        moved = self._has_moved(grey)
        if moved:
            background = np.full(grey.shape, 255, np.uint8)
            if person is not None:
                centre = (person.centre * scale).astype(int).tolist()
                cv2.circle(background, centre, int(person.radius * scale), 0, cv2.FILLED)
            self._reference = grey, cv2.goodFeaturesToTrack(grey, *_CORNERS, mask=background)
        self._times.append(time)
        self._views.append((self._views[-1] if self._views else 0) + moved)

    def _has_moved(self, grey: np.ndarray) -> bool:
        reference, corners = self._reference or (grey, None)
        if corners is None:
            return True
        found, is_found, _ = cv2.calcOpticalFlowPyrLK(reference, grey, corners, corners.copy())
        stayed = is_found.astype(bool) & (np.linalg.norm(found - corners, axis=-1) < _TOLERANCE)
        return bool(stayed.mean() < _STILL_SHARE)

    def is_fixed(self, times: np.ndarray, has_person: np.ndarray) -> np.ndarray:
        """Mark the `times` in the one view, if any, that has most of the person's frames."""
        views, checks = np.array(self._views), np.array(self._times)
        before = views[np.searchsorted(checks, times, "right").clip(1) - 1]
        after = views[np.searchsorted(checks, times).clip(max=len(checks) - 1)]
        is_held = (before == after) & (np.bincount(views)[before] > 1)
        counts = np.bincount(before, is_held & has_person)
        return is_held & (before == counts.argmax()) & (counts.max() > has_person.sum() / 2)
