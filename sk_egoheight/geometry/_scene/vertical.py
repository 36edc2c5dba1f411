"""Which way is down, in a video that may play sideways or upside down.

Each cue is a log odds. The weights are round figures, set so that no one cue decides.
"""

import math
from collections.abc import Callable

import numpy as np

from sk_egoheight.geometry._camera import DOWN, FORWARD, Floats, Images, Trajectory, unit
from sk_egoheight.geometry._odometry.reconstruction import Reconstruction
from sk_egoheight.geometry._scene.ground import GroundSearch
from sk_egoheight.geometry._scene.sweep import halve
from sk_egoheight.geometry._signals import band_pass, trend

_RIGHT = np.cross(DOWN, FORWARD)
# Log odds of upright. Above the first, video is taken as it plays, as nearly all does. Below the
# second it is turned, and between them it is refused.
_AS_PLAYED, _TURNED = -0.7, -2.0
_DECISIVE = 4.5  # log odds past which the slow search for the ground could change nothing
_CHANCE_VOTES = 20.0  # added to both sides, so that a few stray votes decide nothing
_STRIDE_FRAMES = 15
# Deviations from level, in degrees, of the travel, the frame's x axis and the line of sight.
_CLIMB, _ROLL, _PITCH = 3.0, 5.0, 40.0
_BOB_BAND, _STEP_BAND, _RUNNING_BAND = (1.2, 5.0), (1.2, 3.3), (2.35, 3.3)  # Hz; sway is slower
# An axis scores weights @ log(floors + [bob over speed, roll in degrees, climb in degrees]). The
# floors are what noise alone gives.
_AXIS_WEIGHTS, _AXIS_FLOORS = np.array([3.0, -3.0, -2.0]), np.array([0.01, 2.0, 1.0])
_PENDULUM_WEIGHT, _SHADING_WEIGHT, _LAMP_WEIGHT = 6.0, 2.0, 1.5
_AIM = (-20, 20), (-2, 2)  # degrees below the horizon, and the log odds there
_SMOOTHING = 0.5  # seconds, which takes out the steps
_CRAWL = 0.3  # of the usual speed; it keeps a stop from dividing by zero
_BRIGHTEST = 0.985  # quantile of a frame, above which lie its lamps and sky
_FRAME_STEP, _PIXEL_STEP = 4, 8


def find_image_down(
    images: Images, times: Floats, reconstructions: list[Reconstruction]
) -> Floats | None:
    """Return the side of the picture that is lowest, or None if the footage does not tell."""

    def mean(evidence: Callable[[Reconstruction], float]) -> float:
        lengths = [len(found.frames) for found in reconstructions]
        return float(np.average([evidence(found) for found in reconstructions], weights=lengths))

    upright = mean(lambda found: _axis_evidence(found.trajectory, times[found.frames], DOWN))
    upright -= mean(lambda found: _axis_evidence(found.trajectory, times[found.frames], _RIGHT))
    if _TURNED < upright < _AS_PLAYED:
        return None
    axis = DOWN if upright > _TURNED else _RIGHT
    gravity = mean(lambda found: _gravity_evidence(images, times, found, axis))
    odds = gravity + mean(lambda found: _aim_evidence(found.trajectory, axis))
    if abs(odds) < _DECISIVE:
        odds += mean(lambda found: _ground_evidence(images, found, axis))
    if axis is DOWN and odds > _AS_PLAYED:
        return axis
    # A camera aimed at the ceiling sees a plane too, so gravity's own signs must not disagree.
    is_clear = abs(odds) > abs(_TURNED) and odds * gravity > 0
    return math.copysign(1, odds) * axis if is_clear else None


def _ground_evidence(images: Images, found: Reconstruction, image_down: Floats) -> float:
    """Outdoors only the ground runs along the path, and indoors it mostly has the more texture."""
    half_images, down = halve(images[found.frames]), fit_down(found.trajectory, image_down)
    grounds = (GroundSearch(half_images, found, side).strongest for side in (down, -down))
    below, above = (_CHANCE_VOTES + (max(g.support, 0) if g else 0) for g in grounds)
    return math.log(below / above)


def fit_down(trajectory: Trajectory, image_down: Floats = DOWN) -> Floats:
    """Return the vertical: people walk along the ground, and hold a camera level from side to side.

    `image_down` is the side of the picture that is lowest, in the camera's axes.
    """
    sides = trajectory.rotations @ np.cross(image_down, FORWARD)
    fronts, strides = trajectory.rotations @ FORWARD, _strides(trajectory)
    scatter = sum(
        vectors.T @ vectors / len(vectors) / deviation**2
        for vectors, deviation in ((strides, _CLIMB), (sides, _ROLL), (fronts, _PITCH))
    )
    down = np.linalg.eigh(scatter)[1][:, 0]
    return down * np.copysign(1, (trajectory.rotations @ image_down).mean(0) @ down)


def _strides(trajectory: Trajectory) -> Floats:
    lag = min(_STRIDE_FRAMES, len(trajectory) // 2)
    strides = trajectory.centres[lag:] - trajectory.centres[:-lag]
    return strides / (np.sqrt((strides**2).sum(1).mean()) + 1e-12)


def _axis_evidence(trajectory: Trajectory, times: Floats, image_down: Floats) -> float:
    """Score an axis of the picture as the vertical one, whatever its sign.

    Turns and travel keep to the level, and a walker bobs faster than they sway.
    """
    down = fit_down(trajectory, image_down)
    sides = trajectory.rotations @ np.cross(image_down, FORWARD)
    roll, climb = (math.degrees(_rms(level @ down)) for level in (sides, _strides(trajectory)))
    climb_rate = trajectory.displacements @ down / np.diff(times) / _pace(trajectory, times)[1:]
    bob = _rms(band_pass(climb_rate, times[1:], *_BOB_BAND))
    return float(_AXIS_WEIGHTS @ np.log(_AXIS_FLOORS + np.array([bob, roll, climb])))


def _aim_evidence(trajectory: Trajectory, image_down: Floats) -> float:
    """People look down more than up."""
    sine = (trajectory.rotations @ FORWARD).mean(0) @ fit_down(trajectory, image_down)
    return float(np.interp(math.degrees(sine), *_AIM))


def _gravity_evidence(
    images: Images, times: Floats, found: Reconstruction, image_down: Floats
) -> float:
    """Return the log odds that this side is not the top, from the gait and the light."""
    trajectory, down = found.trajectory, fit_down(found.trajectory, image_down)
    light = _lighting(trajectory[::_FRAME_STEP], images[found.frames[::_FRAME_STEP]], down)
    return _PENDULUM_WEIGHT * _pendulum(trajectory, times[found.frames], down) + light


def _pendulum(trajectory: Trajectory, times: Floats, down: Floats) -> float:
    """Correlate speed with depth: a walker, like an inverted pendulum, is fastest when lowest.

    A runner is not (Cavagna, Thys and Zamboni, J Physiol 1976), so a fast bob counts for nothing.
    """
    velocity = np.gradient(trajectory.centres, times, axis=0) / _pace(trajectory, times)[:, None]
    speed = (velocity * unit(trend(velocity, times, _SMOOTHING))).sum(1)
    depth = trajectory.centres @ down
    surge, sink = (band_pass(signal, times, *_STEP_BAND) for signal in (speed, depth))
    if _rms(band_pass(depth, times, *_RUNNING_BAND)) ** 2 > _rms(sink) ** 2 / 2:
        return 0.0
    # Clipping keeps a few bad poses from outweighing all the steps.
    surge, sink = (np.tanh(x / (2 * np.median(np.abs(x)) + 1e-12)) for x in (surge, sink))
    return float((surge * sink).mean()) / (_rms(surge) * _rms(sink))


def _lighting(trajectory: Trajectory, images: Images, down: Floats) -> float:
    """Light comes from above: the upper part is brighter, and holds the brightest spots."""
    thin = slice(None, None, _PIXEL_STEP)
    rows, columns = np.indices(images.shape[1:])[:, thin, thin]
    rays = trajectory.camera.rays(np.column_stack([columns.ravel(), rows.ravel()]))
    elevations = _standardise(-(down @ trajectory.rotations) @ rays.T)
    brightness = images[:, thin, thin].reshape(elevations.shape).astype(float)
    brightest = brightness >= np.quantile(brightness, _BRIGHTEST, axis=1, keepdims=True)
    return float(
        _SHADING_WEIGHT * (elevations * _standardise(brightness)).mean()
        + _LAMP_WEIGHT * elevations[brightest].mean()
    )


def _pace(trajectory: Trajectory, times: Floats) -> Floats:
    """Return the speed of the moment, as a unit in which a drift of scale cancels."""
    velocity = np.gradient(trajectory.centres, times, axis=0)
    speeds = np.linalg.norm(trend(velocity, times, _SMOOTHING), axis=1)
    return speeds + _CRAWL * np.median(speeds) + 1e-12


def _standardise(rows: Floats) -> Floats:
    return (rows - rows.mean(1, keepdims=True)) / (rows.std(1, keepdims=True) + 1e-9)


def _rms(values: Floats) -> float:
    return math.sqrt((values**2).mean()) + 1e-12
