"""The height as the camera's rise in metres over the same rise in camera heights.

Both rises are taken at the frames' own times and pass through one filter, so that neither the
frame rate nor the filter changes their ratio.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.constants import g
from scipy.ndimage import gaussian_filter1d
from scipy.signal import correlate, find_peaks
from scipy.spatial.transform import Rotation

from sk_egoheight.geometry._camera import Floats
from sk_egoheight.geometry._measurement import Measure, WalkMeasurement
from sk_egoheight.geometry._scale.inertial import RATE, Displacement, high_pass
from sk_egoheight.geometry._scale.priors import FALSE_MATCH, HEIGHTS
from sk_egoheight.geometry._signals import gaussian, trend

_DETREND = 0.2  # seconds. Taken off twice, this Gaussian leaves steps and some of each stride.
_PIECE_FRAMES = 200  # A filter's cost grows with the square of this.
_MIN_FRAMES = 30  # five steps or so
_CANDIDATES = 8  # clock offsets. One a step away fits almost as well as the right one.
_LAG_STEP, _LAG_REACH = 0.004, 0.03  # seconds, in refining an offset
_CLOCK_DRIFT = 1e-4  # the most by which two quartz clocks differ
_MIN_COVERAGE = 0.5  # of the frames, for which the sensor must have samples
_MIN_COHERENCE = 0.8  # squared correlation of the two rises
# Any two walks at one cadence are coherent. Only the same walk has the same irregularities.
_MIN_APERIODIC_COHERENCE = 0.4
# With enough offsets to try, chance matches those too: see the formula in `_aperiodic_parts_agree`.
# These were fitted to simulated walks, each paired with other walks' tables.
_SECONDS_PER_TRIAL, _FREEDOM_PER_FRAME = 40.0, 0.045
_STEADY_SECONDS = 2.0  # deviation of the window within which the regular steps are one sine
# The picture gives rotation far more exactly than rise. Unless it was stabilised, a gyroscope that
# moved with it is this coherent, and that of another walk is not.
_MIN_ROTATION_COHERENCE = 0.98
_BLOCK_FRAMES = 10  # Residuals are taken to be independent from one such block to the next.
_SENSOR_NOISE_SHARE = 0.5  # of the incoherence, that may be the sensor's doing
_NOISE_FRAMES = 8  # deviation of the window within which the noise is taken to be even
_NOISE_FLOOR = 0.3  # of the usual variance, added so that a lucky stretch cannot take all weight
_GAIN_ERROR = 0.01  # of a consumer accelerometer


class _Piece(NamedTuple):
    """Frames of one unbroken part of the path."""

    times: Floats
    path: Floats
    rotations: Floats

    def take(self, chosen: Floats) -> "_Piece":
        return _Piece(*(values[chosen] for values in self))

    def motion(self, channels: int) -> Floats:
        """Return what the sensor should give: the rise, or the motion in the camera's axes."""
        moves = _detrend(self.path, self.times)
        return -moves[:, 1:2] if channels == 1 else np.einsum("ni,nij->nj", moves, self.rotations)


class _Match(NamedTuple):
    piece: _Piece
    offset: float  # seconds from the frames' clock to the sensor's
    visual: Floats  # the rise in camera heights
    inertial: Floats  # and in metres
    agreement: float  # correlation, over all the axes that were compared


def height_from_rise(
    walk: WalkMeasurement, times: Floats, sensor: Displacement, max_offset: float = math.inf
) -> Measure | None:
    """Return the height in cm, or None if the sensor's motion is not that of the picture.

    `times` are those of the walk's frames, within `max_offset` seconds of the sensor's clock.
    """
    if not (pieces := _split(walk, times)):
        return None
    reach = _LAG_REACH + _CLOCK_DRIFT * np.ptp(times)
    lags = np.arange(-reach, reach, _LAG_STEP)
    candidates = (
        [match for piece in pieces if (match := _match(piece, sensor, offset, lags))]
        for offset in _likely_offsets(pieces, sensor, max_offset)
    )
    matches = max(candidates, key=lambda ms: sum(map(_log_likelihood_ratio, ms)), default=[])
    matches = [m for m in matches if _correlation(m.visual, m.inertial) > math.sqrt(_MIN_COHERENCE)]
    if sum(len(m.visual) for m in matches) < _MIN_COVERAGE * sum(len(p.times) for p in pieces):
        return None
    searched = min(2 * max_offset, len(sensor.metres) / RATE + np.ptp(times))
    if not (_rotations_agree(matches, sensor) or _aperiodic_parts_agree(matches, searched)):
        return None
    visual, inertial = np.concatenate([(match.visual, match.inertial) for match in matches], axis=1)
    weights = _weights(inertial - _ratio(visual, inertial).value / 100 * visual)
    height, error = _ratio(weights * visual, weights * inertial)
    # The sensor's noise attenuates the slope, by no more than the two rises disagree.
    signal_share = 1 - sensor.noise_variance(_DETREND) / (inertial**2).mean()
    height *= max(signal_share, _correlation(weights * visual, weights * inertial) ** 2)
    # Without gravity nothing in a table tells g from m/s^2, but only one gives a carried camera.
    is_in_g = sensor.metres.shape[1] == 3 and height * g < HEIGHTS[1]
    return Measure(height * g if is_in_g else height, error)


def _split(walk: WalkMeasurement, times: Floats) -> list[_Piece]:
    whole = _Piece(times, walk.path, walk.rotations)
    parts = (np.flatnonzero(walk.parts == part) for part in np.unique(walk.parts))
    return [
        whole.take(frames)
        for part in parts
        if len(part) >= _MIN_FRAMES
        for frames in np.array_split(part, math.ceil(len(part) / _PIECE_FRAMES))
    ]


def _likely_offsets(pieces: list[_Piece], sensor: Displacement, max_offset: float) -> Floats:
    """Return the peaks of the normalised cross-correlation, as seconds to add to the frames'."""
    times = np.concatenate([piece.times for piece in pieces])
    channels = sensor.metres.shape[1]
    visual = np.concatenate([piece.motion(channels) for piece in pieces])
    span = (np.array([times[0] - max_offset, times[-1] + max_offset]) - sensor.start) * RATE
    first, last = span.clip(0, len(sensor.metres)).astype(int)
    if last - first < RATE:
        return np.empty(0)
    inertial = high_pass(high_pass(sensor.metres[first:last], _DETREND), _DETREND)
    places = np.round((times - times[0]) * RATE).astype(int)

    def slide(signal: Floats, weights: Floats) -> Floats:
        return correlate(signal, np.bincount(places, weights), method="fft")

    products = np.array([[slide(f, s) for s in visual.T] for f in inertial.T])
    energy = slide((inertial**2).sum(1), np.ones(len(times)))
    fit = products[0, 0] if channels == 1 else np.linalg.norm(products, axis=(0, 1))
    scores = fit / np.sqrt(np.maximum(energy, 1e-9 * energy.max()) + 1e-30)
    offsets = sensor.start + (first + np.arange(len(scores)) - places[-1]) / RATE - times[0]
    peaks = find_peaks(scores)[0]
    peaks = peaks[np.abs(offsets[peaks]) <= max_offset]
    return offsets[peaks[np.argsort(-scores[peaks])[: _CANDIDATES * channels]]]


def _match(piece: _Piece, sensor: Displacement, offset: float, lags: Floats) -> _Match | None:
    """Return the two rises at the lag that fits best, where the sensor covers the piece."""
    covered = sensor.covers(piece.times + offset)
    if covered.sum() < _MIN_FRAMES:
        return None
    piece, channels = piece.take(covered), sensor.metres.shape[1]
    inertial = sensor.at(sensor.metres, piece.times[:, None] + offset + lags)
    inertial = _detrend(inertial.reshape(len(inertial), -1), piece.times).reshape(inertial.shape)
    visual = piece.motion(channels)
    products = np.einsum("nli,nj->lij", inertial, visual)
    if channels == 1:
        fits, axes = products[:, 0, 0], np.ones_like(products)
    else:  # The sensor's axes are the camera's, turned: an orthogonal Procrustes problem.
        left, singular, right = np.linalg.svd(products)
        fits, axes = singular.sum(1), left @ right
    agreements = fits / np.sqrt((inertial**2).sum((0, 2)) * (visual**2).sum() + 1e-30)
    best = agreements.argmax()
    up = np.ones((1, 1)) if channels == 1 else -piece.rotations[:, 1]
    rises = ((motion * up).sum(1) for motion in (visual, inertial[:, best] @ axes[best]))
    return _Match(piece, offset + lags[best], next(rises), next(rises), agreements[best])


def _log_likelihood_ratio(match: _Match) -> float:
    """Return the log likelihood of a match against none, with the residual's size unknown."""
    return -len(match.visual) * math.log1p(-min(max(match.agreement, 0) ** 2, 1 - 1e-9))


def _rotations_agree(matches: list[_Match], sensor: Displacement) -> bool:
    if sensor.radians is None:
        return False
    angles = []
    for piece, offset, *_ in matches:
        attitudes = Rotation.from_matrix(piece.rotations)
        steps = (attitudes[:-1].inv() * attitudes[1:]).as_rotvec()
        visual = np.vstack([np.zeros(3), steps.cumsum(0)])
        inertial = sensor.at(sensor.radians, piece.times + offset)
        angles.append(_detrend(np.hstack([visual, inertial]), piece.times))
    visual, inertial = np.hsplit(np.vstack(angles), 2)
    fit = np.linalg.norm(visual.T @ inertial, "nuc")  # after the best alignment of their axes
    return bool(fit**2 > _MIN_ROTATION_COHERENCE * (visual**2).sum() * (inertial**2).sum())


def _aperiodic_parts_agree(matches: list[_Match], seconds_searched: float) -> bool:
    visual, inertial = np.concatenate([_aperiodic_part(match) for match in matches]).T
    coherence = np.clip(_correlation(visual, inertial), 0, 1) ** 2
    trials = seconds_searched / _SECONDS_PER_TRIAL
    chance = trials * (1 - coherence) ** (_FREEDOM_PER_FRAME * len(visual))
    return bool(coherence > _MIN_APERIODIC_COHERENCE and chance < FALSE_MATCH)


def _aperiodic_part(match: _Match) -> Floats:
    """Return both rises, as columns, without the sine that the steps around each moment make."""
    times, rises = match.piece.times, np.column_stack([match.visual, match.inertial])
    rates = np.arange(0.5, 0.5 / np.median(np.diff(times)), 0.01)
    waves = np.exp(2j * np.pi * np.outer(rates, times))
    wave = waves[np.abs(waves @ match.inertial).argmax()]
    windows = gaussian(times - times[:, None], _STEADY_SECONDS)
    envelope = windows @ (rises * wave.conj()[:, None]) / windows.sum(1, keepdims=True)
    return rises - 2 * (envelope * wave[:, None]).real


def _weights(residuals: Floats) -> Floats:
    """Return one over the local deviation: the path is noisier in stops, turns and blur."""
    variances = gaussian_filter1d(residuals**2, _NOISE_FRAMES)
    return (variances + _NOISE_FLOOR * np.median(variances) + 1e-18) ** -0.5


def _ratio(visual: Floats, inertial: Floats) -> Measure:
    """Return the cm in a camera height, and its error from the residuals.

    The picture is much the noisier, so it is regressed on the sensor. Errors of the sensor's
    that are not white may attenuate the slope, at most by the coherence.
    """
    metres = float(inertial @ inertial / (visual @ inertial))
    scores = inertial * (metres * visual - inertial) / (inertial @ inertial)
    blocks = np.add.reduceat(scores - scores.mean(), np.arange(0, len(scores), _BLOCK_FRAMES))
    attenuation = -_SENSOR_NOISE_SHARE * math.log(_correlation(visual, inertial) ** 2)
    return Measure(100 * metres, math.hypot(np.linalg.norm(blocks), attenuation, _GAIN_ERROR))


def _detrend(values: Floats, times: Floats) -> Floats:
    for _ in range(2):
        values = values - trend(values, times, _DETREND)
    return values


def _correlation(first: Floats, second: Floats) -> float:
    return float(first @ second / math.sqrt((first @ first) * (second @ second) + 1e-60))
