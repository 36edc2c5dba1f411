"""Choosing corners, and predicting their positions in the next frame."""

import cv2
import numpy as np

from sk_egoheight.geometry._camera import Floats, Images, Mask

MIN_CORNERS = 12  # Fewer do not fix a pose against outliers.
_CELL = 10  # half-size pixels; a cell holds one corner, which spreads them onto faint surfaces
_BORDER = 5  # half-size pixels, which leaves room for a template
_SPACING = 7  # half-size pixels across the square in which a corner is alone
_MIN_EIGENVALUE = 1e-6  # of the structure tensor; less is rounding noise
_FLOW_WINDOW = 12  # pixels
_FLOW_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.1)
_MIN_FLOW_EIGENVALUE = 1e-5  # a tenth of OpenCV's default, which gives up on a plain floor
_THUMBNAIL_ZOOM = 8
_HOMOGRAPHY_TOLERANCE = 8.0  # pixels; parallax that the flow can still make up
_EPIPOLAR_TOLERANCE = 1.0  # pixels
# A fundamental matrix fits any seven matches, and about this share of random ones besides.
_FREE_MATCHES, _CHANCE_SHARE = 7, 0.25
_ORB_FEATURES = 1000


class Pyramid:
    """A frame at the sizes that tracking needs, and where the half-size one hides the scene."""

    def __init__(self, frame: Images, hidden: Mask) -> None:
        self.frame, self.hidden = frame, hidden
        self.smooth = cv2.GaussianBlur(frame.astype(np.float32), (3, 3), 0.7)
        self.half = cv2.pyrDown(frame)
        self.thumbnail = cv2.pyrDown(cv2.pyrDown(self.half))
        shading = cv2.resize(cv2.blur(self.thumbnail, (3, 3)), frame.shape[::-1])
        # High-pass filtering keeps a change of exposure from biasing the flow.
        self.detail = cv2.addWeighted(frame, 2, shading, -2, 128)


def find_corners(view: Pyramid, taken: Floats, most: int) -> Floats:
    """Return the best Shi-Tomasi corner of each cell that has none, however faint its texture."""
    strength = cv2.cornerMinEigenVal(view.half, 4)
    strength *= strength == cv2.dilate(strength, np.ones((5, 5), np.uint8))
    crowded = np.zeros(view.half.shape, np.uint8)
    crowded[tuple((taken[:, ::-1] / 2).astype(int).T)] = 1
    strength *= cv2.dilate(crowded, np.ones((_SPACING, _SPACING), np.uint8)) == 0
    strength[view.hidden] = 0
    rows, columns = ((side - 2 * _BORDER) // _CELL for side in strength.shape)
    top, left = (strength.shape[0] - rows * _CELL) // 2, (strength.shape[1] - columns * _CELL) // 2
    cells = strength[top : top + rows * _CELL, left : left + columns * _CELL]
    cells = cells.reshape(rows, _CELL, columns, _CELL).swapaxes(1, 2).reshape(rows, columns, -1)
    best = cells.max(-1)
    held = ((taken / 2 - (left, top)) // _CELL).astype(int).clip(0, (columns - 1, rows - 1))
    best[held[:, 1], held[:, 0]] = 0
    chosen = np.argsort(-best, axis=None, kind="stable")[:most]
    row, column = np.divmod(chosen[best.flat[chosen] > _MIN_EIGENVALUE], columns)
    down, across = np.divmod(cells[row, column].argmax(-1), _CELL)
    return 2.0 * np.column_stack([left + column * _CELL + across, top + row * _CELL + down])


def global_translation(before: Pyramid, after: Pyramid) -> Floats:
    """Return how far the middle of the picture moved."""
    height, width = before.thumbnail.shape
    top, left = height // 4, width // 4
    middle = before.thumbnail[top : height - top, left : width - left]
    best = cv2.minMaxLoc(cv2.matchTemplate(after.thumbnail, middle, cv2.TM_CCOEFF_NORMED))[3]
    return _THUMBNAIL_ZOOM * (np.array(best, float) - (left, top))


def flow(before: Pyramid, after: Pyramid, corners: Floats, guesses: Floats) -> Floats:
    """Move corners by pyramidal Lucas-Kanade, starting from the guesses."""
    found, _, _ = cv2.calcOpticalFlowPyrLK(
        before.detail,
        after.detail,
        corners.astype(np.float32),
        guesses.astype(np.float32),
        winSize=(_FLOW_WINDOW, _FLOW_WINDOW),
        maxLevel=2,
        criteria=_FLOW_CRITERIA,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW | cv2.OPTFLOW_LK_GET_MIN_EIGENVALS,
        minEigThreshold=_MIN_FLOW_EIGENVALUE,
    )
    return found.astype(np.float64)


def match_descriptors(before: Pyramid, after: Pyramid) -> tuple[Floats, Floats]:
    """Return pixels that ORB matches between two frames, however far the picture jumped."""
    orb = cv2.ORB.create(_ORB_FEATURES, nlevels=4, edgeThreshold=19, fastThreshold=7)
    (old, old_codes), (new, new_codes) = (
        orb.detectAndCompute(view.frame, None) for view in (before, after)
    )
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True)
    matches = matcher.match(old_codes, new_codes) if old and new else ()
    pairs = np.reshape([(old[m.queryIdx].pt, new[m.trainIdx].pt) for m in matches], (-1, 2, 2))
    return pairs[:, 0], pairs[:, 1]


def extrapolate(sources: Floats, targets: Floats, corners: Floats) -> Floats | None:
    """Move corners by the homography that most of the matches share, if there is one."""
    if len(sources) < MIN_CORNERS:
        return None
    homography, inliers = cv2.findHomography(
        sources, targets, cv2.RANSAC, _HOMOGRAPHY_TOLERANCE, maxIters=500
    )
    if homography is None or inliers.sum() < MIN_CORNERS:
        return None
    return cv2.perspectiveTransform(corners[None], homography)[0]


def is_rigid(before: Floats, after: Floats) -> bool:
    """Tell whether more matches share one epipolar geometry than chance would make."""
    if len(before) < MIN_CORNERS:
        return False
    _, inliers = cv2.findFundamentalMat(
        before, after, cv2.FM_RANSAC, _EPIPOLAR_TOLERANCE, 0.99, 200
    )
    return inliers is not None and inliers.sum() > _FREE_MATCHES + _CHANCE_SHARE * len(before)


def is_inside(view: Pyramid, pixels: Floats) -> Mask:
    """Tell which pixels show the scene, with room for a template."""
    margin, (height, width) = 2 * _BORDER - 2, view.frame.shape
    inside = np.minimum(pixels, (width - 1, height - 1) - pixels).min(1) > margin
    inside[inside] = ~view.hidden[tuple((pixels[inside, ::-1] / 2).astype(int).T)]
    return inside
