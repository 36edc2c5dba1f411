"""Whether the vertical flow in clips oscillates at the rate of a person's steps."""

import numpy as np

NO_STEPS = (
    "no steps show at a person's rate, as in slow motion, time-lapse or a flight. "
    "If it is a walk, give the rate of capture as fps"
)
_STEP_RATES = 1.2, 3.3  # Hz
# Walks put a fifth or more of their vertical motion at those rates, and under a third above them.
_LEAST_AT_STEPS, _MOST_ABOVE_STEPS = 0.1, 0.5
# Deviation of the mean vertical flow, in frame sides a second. Simulated walks gave 0.06 or more,
# and zooms on a still image under 0.01.
_LEAST_BOB = 0.02
_LEAST_CORRELATION = 0.5  # between one frame and the next; in noise it is 0, and flow means nothing


def lacks_steps(clips: np.ndarray, fps: float) -> bool:
    """False also where the clips are too short or too coarse in time to tell."""
    length = clips.shape[2]
    if fps < 3 * _STEP_RATES[1] or length < 3 * fps:
        return False
    flow = _mean_vertical_flow(clips)
    power = np.abs(np.fft.rfft((flow - flow.mean(axis=1, keepdims=True)) * np.hanning(length))) ** 2
    shares = np.mean(power / (power.sum(axis=1, keepdims=True) + 1e-30), axis=0)
    band = np.digitize(np.fft.rfftfreq(length, 1 / fps), _STEP_RATES)
    _, at_steps, above = np.bincount(band, shares, minlength=3)
    return bool(at_steps < _LEAST_AT_STEPS or above > _MOST_ABOVE_STEPS)


def shows_nodding(clips: np.ndarray, fps: float) -> bool:
    """Whether one scene rises and falls in the picture by as much as steps would make it."""

    def correlation(grey: np.ndarray) -> float:
        centred = grey - grey.mean(axis=(1, 2), keepdims=True)
        return float((centred[1:] * centred[:-1]).mean() / (centred.var() + 1e-12))

    is_scene = np.median([correlation(clip[0]) for clip in clips]) > _LEAST_CORRELATION
    bob = _mean_vertical_flow(clips).std(axis=1).max() * fps / clips.shape[-1]
    return bool(is_scene and bob > _LEAST_BOB)


def _mean_vertical_flow(clips: np.ndarray) -> np.ndarray:
    return np.array([clip[2].mean(axis=(1, 2)) for clip in clips], float)
