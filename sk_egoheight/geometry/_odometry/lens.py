"""What is assumed of the lens while bundle adjustment refines it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from sk_egoheight._utils.fov import focal_gap
from sk_egoheight.geometry._camera import Camera, Floats

_PHONE_FOV = 68.0  # degrees; the main camera of a phone, which corrects its own distortion
_FISHEYE_FOV, _FISHEYE_K1 = 118.0, 0.3  # an action camera
_NARROWEST_START = 58.0  # degrees; from a longer lens, the fit does not converge
_BARREL_K1 = 0.15  # the most that a cheap lens of ordinary width distorts
_WIDE_FOV = 100.0  # degrees from which a stated lens is more often a fisheye than not
_FOCAL_DEVIATION = 0.2  # of the logarithm, at a given k1
_K1_DEVIATION = 0.15
_SAME_LENS = 0.06  # log focal length; a change of focus stays within it
_SIGNIFICANCE = 2.5  # deviations by which two lenses must differ
_ZOOM_DISCOUNT = 0.55  # share of those that suffices where a map ended at a zoom
_STATED_DEVIATION = 0.002  # tight enough to hold, and loose enough for a step in k1 to succeed
# Deviations of the principal point, as shares of the longer side: held, and free as in a crop.
_CENTRED, _CROPPED = 1e-6, 0.15
# Deviations of the log aspect: held, and free as between 4:3 and 16:9.
_SQUARE, _STRETCHED = 1e-6, 0.3
_MAX_DECENTRING = 0.04  # of the longer side. Whole frames from real cameras show up to 0.035.
_MAX_LOG_ASPECT = 0.04  # Unstretched clips show up to 0.02, and the least usual stretch is 16:15.
# A rolling shutter and a stabiliser bias all tracks alike, so the fit understates the error of
# the lens. On real clips its errors are about this many times its deviations.
OVERCONFIDENCE = 8.0
_UNSHARED_ERROR = 1 / 3  # of that error, by which parts of a clip with no zoom scatter
_ZOOM_GAIN = 2.0  # A zoom also passes for travel, so lengths err by up to this times its deviation.


@dataclass(frozen=True)
class LensPrior:
    """A Gaussian on the lens's parameters, around the stated `fov` if there is one."""

    shape: tuple[int, int]
    fov: float | None = None
    focal_deviation: float = _FOCAL_DEVIATION
    k1: float = 0.0
    offset_deviation: float = _CENTRED
    aspect_deviation: float = _SQUARE

    @classmethod
    def around(cls, shape: tuple[int, int], fov: float | None) -> "LensPrior":
        """Leave the lens free, but start from the stated field of view, if any."""
        return cls(shape, fov, k1=_FISHEYE_K1 if fov and fov > _WIDE_FOV else 0.0)

    def with_fixed_fov(self) -> "LensPrior":
        return replace(self, focal_deviation=_STATED_DEVIATION)

    def freeing(self, offset: bool = True, aspect: bool = True) -> "LensPrior":
        """Allow for a picture that was cropped on one side, or resized to another shape."""
        return replace(
            self,
            offset_deviation=_CROPPED if offset else _CENTRED,
            aspect_deviation=_STRETCHED if aspect else _SQUARE,
        )

    @property
    def camera(self) -> Camera:
        """The most probable lens."""
        return self._camera(self.k1)

    @property
    def start(self) -> Camera:
        """The lens from which the fit starts."""
        return Camera.from_fov(self.shape, max(self.camera.fov, _NARROWEST_START), self.k1)

    def _camera(self, k1: float, log_aspect: float = 0.0) -> Camera:
        typical = np.interp(k1, (_BARREL_K1, _FISHEYE_K1), (_PHONE_FOV, _FISHEYE_FOV))
        return Camera.from_fov(self.shape, self.fov or float(typical), k1, math.exp(log_aspect))

    def linearise(self, intrinsics: Floats) -> tuple[Floats, Floats]:
        """Return the whitened residuals at the intrinsics of a `Map`, and their Jacobian."""
        log_focal, k1, x, y, log_aspect = intrinsics
        delta = 1e-4  # of the finite difference
        cases = (k1, log_aspect), (k1 + delta, log_aspect), (k1, log_aspect + delta)
        expected, *moved = np.log([self._camera(*case).focal for case in cases])
        pixels = self.offset_deviation * max(self.shape)
        deviations = self.focal_deviation, _K1_DEVIATION, pixels, pixels, self.aspect_deviation
        weights, jacobian = OVERCONFIDENCE / np.array(deviations), np.eye(len(intrinsics))
        jacobian[0, [1, -1]] = (expected - moved) / delta
        residuals = expected - log_focal, self.k1 - k1, -x, -y, -log_aspect
        return weights * residuals, weights[:, None] * jacobian


@dataclass(frozen=True)
class LensEstimate:
    camera: Camera
    focal_error: float  # deviation of the logarithm
    offset_error: float = 0.0  # deviation of the principal point, in pixels
    aspect_error: float = 0.0  # deviation of the logarithm
    beside_zoom: bool = False  # The frames next to these looked zoomed, so less proof is needed.
    drift: float = 0.0  # deviation of the log focal length over time, as in a slow zoom

    @property
    def is_off_centre(self) -> bool:
        """Whether one side of the picture was cropped away."""
        usual = _MAX_DECENTRING * max(self.camera.height, self.camera.width)
        return math.hypot(*self.camera.offset) > max(usual, _SIGNIFICANCE * self.offset_error)

    @property
    def is_stretched(self) -> bool:
        """Whether the pixels are not square."""
        limit = max(_MAX_LOG_ASPECT, _SIGNIFICANCE * self.aspect_error)
        return abs(math.log(self.camera.aspect)) > limit

    def doubted_by(self, free: "LensEstimate") -> "LensEstimate":
        """Add the error of a crop or a stretch that a freer fit suggests, short of proof."""
        shift = math.dist(self.camera.offset, free.camera.offset) - free.offset_error
        shift -= _MAX_DECENTRING * max(self.camera.height, self.camera.width)
        stretch = abs(math.log(self.camera.aspect / free.camera.aspect)) - free.aspect_error
        offset_error, aspect_error = max(self.offset_error, shift), max(self.aspect_error, stretch)
        return replace(self, offset_error=offset_error, aspect_error=aspect_error)

    def error_of(self, fov: float | None) -> float:
        """Return the relative error of the lens, with a stated field of view or else its own.

        A stated one is wrong by at least as much as the footage clearly differs from it.
        """
        error = self.focal_error
        if fov is not None:
            error = max(focal_gap(fov, self.camera.fov) - error - _SAME_LENS / 2, 0)
        tilt = self.offset_error / self.camera.focal
        return math.hypot(error, _ZOOM_GAIN * self.drift, tilt, self.aspect_error)

    def differs_from(self, other: "LensEstimate") -> bool:
        """Tell whether the two cannot be one lens."""
        error = math.hypot(self.focal_error, other.focal_error)
        error *= _ZOOM_DISCOUNT if self.beside_zoom or other.beside_zoom else 1
        return fovs_differ(self.camera.fov, other.camera.fov, error, _SAME_LENS)


def most_precise(lenses: Iterable[LensEstimate]) -> LensEstimate:
    return min(lenses, key=lambda lens: lens.focal_error)


def pool_lenses(lenses: list[LensEstimate]) -> LensEstimate:
    """Return the most precise lens, with the principal point and aspect that all of them give."""
    values = np.array([(*lens.camera.offset, math.log(lens.camera.aspect)) for lens in lenses])
    errors = np.array(
        [(lens.offset_error, lens.offset_error, lens.aspect_error) for lens in lenses]
    )
    precision = (errors**-2).sum(0) + 1e-12
    x, y, log_aspect = (values / errors**2).sum(0) / precision
    best, (_, offset_error, aspect_error) = most_precise(lenses), precision**-0.5
    camera = replace(best.camera, offset=(x, y), aspect=math.exp(log_aspect))
    return LensEstimate(camera, best.focal_error, offset_error, aspect_error)


def focal_drift(lenses: list[LensEstimate]) -> float:
    """Return how much the log focal lengths of one map's parts scatter, beyond their noise."""
    if not lenses:
        return 0.0
    logs, errors = np.array([(math.log(lens.camera.focal), lens.focal_error) for lens in lenses]).T
    return math.sqrt(max(logs.var() - (errors**2).mean() * _UNSHARED_ERROR**2, 0))


def fovs_differ(one: float, other: float, focal_error: float, tolerance: float) -> bool:
    """Tell whether the log focal lengths differ by more than a tolerance and chance explain."""
    return focal_gap(one, other) > tolerance + _SIGNIFICANCE * focal_error
