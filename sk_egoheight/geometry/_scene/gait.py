"""Speed, cadence, bob and sway from a levelled trajectory."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from sk_egoheight.geometry._camera import FORWARD, Floats, Mask, Trajectory, unit
from sk_egoheight.geometry._signals import gaussian, trend, weighted_median

_CADENCES = (0.7, 3.2)  # Hz, from a shuffle to a sprint
_RUNNING_CADENCE = 2.35
_RATES = np.arange(0.35, 4.7, 0.01)  # Hz; wider than any gait, to notice a wrong clock
_HIGHEST_RATE = 0.47  # of the frame rate: just under Nyquist's limit
_MIN_FRAME_RATE = 4.8  # Hz; with fewer frames, a walk would alias to a slower one
_COURSE = 0.4  # seconds of smoothing, which takes out the steps and leaves the turns
_WINDOW = 1.2  # seconds, the deviation of the window within which the cadence is constant
_STEADY_SPEEDS = (0.7, 0.85, 1.45, 1.55)  # over the median: a trapezoid of steadiness
_STANDING = 0.3  # of the median speed; slower is a stop
_STEADY_TURNS = np.radians((30, 60))  # rates of turning a second, between which steadiness fades
_MIN_SECONDS, _MIN_STEPS = 1.5, 2.5  # of steady travel; less shows no period
_OUTLIERS = 0.04  # share at each end of a signal: kerbs, and slips of the tracking
# Rise and nod repeat with each step, and sway with every other. An arm can damp any one of them.
_CHANNELS = {"rise": (0.5, 1), "nod": (0.25, 1), "sway": (0.25, 2)}  # weight, steps in a cycle
# Shares of the variance that one frequency must explain: where it suits the speed, and elsewhere,
# since drift alone can give a weak peak.
_MIN_RHYTHM, _MIN_ODD_RHYTHM = 0.16, 0.45
_WALK_RATIO, _WALK_RATIO_DEVIATION = 0.27, 0.6  # step over height over cadence, from hip to head
_CLEAR_RISE = 0.3  # periodic share of the rise, above which it alone gives the sharpest cadence
_LOBE = 0.2  # Hz, half the width of a peak in such a window
_CREST = 0.9  # of a peak; the cadence is the centroid of what lies above
_MIN_BOB, _MIN_STEP = 0.0015, 0.13  # camera heights; less is noise of the poses, or no travel
# What people's steps stay within, unless the clock is wrong:
_MIN_BOUNCE = {"walking": 0.008, "running": 0.028}  # bob over step
_MAX_STEP = {"walking": 1.5, "running": 2.0}  # camera heights
_SLOW_CADENCE, _MAX_SLOW_WALK_RATIO = 1.2, 0.45  # Slow steps are short, and slow motion's are not.
_MAX_RUNNING_SWAY = 1.2  # over bob. A walk that is played too fast sways more.


@dataclass
class Gait:
    """Lengths are in camera heights, and swings run from peak to peak."""

    rise: Floats  # (n,), the camera above its own running level
    seconds: float  # of steady travel
    speed: float
    unevenness: float  # by what share the mean speed under way differs from that steady one
    sidestep: float  # degrees between the line of sight and the travel, on average
    cadence: float = math.nan
    rhythm: float = 0.0  # the share of the motion that is periodic at the cadence
    bob: float = math.nan
    sway: float = math.nan
    nod: float = math.nan  # degrees of pitch with each step
    swing: float = math.nan  # degrees of yaw with each stride
    rock: float = math.nan  # degrees of roll with each stride
    step_times: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def step(self) -> float:
        return self.speed / self.cadence

    @property
    def walk_ratio(self) -> float:
        """The step over the cadence, which varies little with a person's pace."""
        return self.step / self.cadence

    @property
    def activity(self) -> str:
        return name_activity(self.cadence, self.step, self.bob, self.sway)


def name_activity(cadence: float, step: float, bob: float, sway: float) -> str:
    """Name the gait, unless its rate and shape show that the clock is not real time."""
    if not _CADENCES[0] <= cadence <= _CADENCES[1]:
        return "unknown"
    activity = "running" if cadence >= _RUNNING_CADENCE else "walking"
    too_flat, too_long = bob < _MIN_BOUNCE[activity] * step, step > _MAX_STEP[activity]
    too_slow = cadence < _SLOW_CADENCE and step / cadence > _MAX_SLOW_WALK_RATIO
    hurried = activity == "running" and sway > _MAX_RUNNING_SWAY * bob
    return "unknown" if too_flat or too_long or too_slow or hurried else activity


def measure_gait(trajectory: Trajectory, times: Floats, timed: bool) -> Gait:
    """Measure the steady parts of a trajectory. Steps are sought only if the times are real."""
    centres, ahead = trajectory.centres, trajectory.rotations @ FORWARD
    course = trend(centres, times, _COURSE)
    velocity = np.gradient(course[:, ::2], times, axis=0)
    speeds, headings = np.hypot(*velocity.T), unit(velocity)
    turning = np.hypot(*np.gradient(headings, times, axis=0).T)
    typical = weighted_median(speeds, speeds) + 1e-12  # Stops add nothing to the way covered.
    steady = np.interp(speeds / typical, _STEADY_SPEEDS, (0, 1, 1, 0))
    steady = steady * np.interp(turning, _STEADY_TURNS, (1, 0.02)) + 1e-9
    spans = np.gradient(times)
    speed = float(np.average(speeds, weights=steady * spans)) + 1e-12
    under_way = (speeds > _STANDING * typical) + 1e-9
    off_axis = np.arccos((unit(ahead[:, ::2]) * headings).sum(1).clip(-1, 1))
    gait = Gait(
        rise=course[:, 1] - centres[:, 1],
        seconds=float(steady @ spans),
        speed=speed,
        unevenness=abs(np.average(speeds, weights=under_way * spans) / speed - 1),
        sidestep=math.degrees(np.average(off_axis, weights=speeds + 1e-12)),
    )
    rates = _RATES[_HIGHEST_RATE / np.median(spans) > _RATES]
    if not timed or gait.seconds < _MIN_SECONDS or np.median(spans) > 1 / _MIN_FRAME_RATE:
        return gait
    middles = np.arange(times[0], times[-1], _WINDOW / 1.5)
    windows = gaussian(times - middles[:, None], _WINDOW) * steady
    aside = (centres - trend(centres, times, _WINDOW / 1.5))[:, ::2]
    aside = aside[:, 0] * headings[:, 1] - aside[:, 1] * headings[:, 0]
    signals = {"rise": centres[:, 1], "nod": ahead[:, 1], "sway": aside}
    cadence, rhythm = _find_cadence(signals, times, windows, rates, speed)
    if not (cadence * gait.seconds >= _MIN_STEPS and speed / cadence >= _MIN_STEP):
        return gait

    def peak_to_peak(signal: Floats, rate: float) -> float:
        signal = signal - trend(signal, times, 0.6 / rate)
        power = _spectrogram(signal, times, windows, np.array([rate]))[0][:, 0]
        return math.sqrt(8 * np.average(power, weights=windows.sum(1)))

    yaw = np.unwrap(np.arctan2(ahead[:, 0], ahead[:, 2]))
    roll = np.unwrap(np.arctan2(*trajectory.rotations[:, 1, :2].T))
    stepping = replace(
        gait,
        cadence=cadence,
        rhythm=rhythm,
        bob=peak_to_peak(centres[:, 1], cadence),
        sway=peak_to_peak(aside, cadence / 2),
        nod=math.degrees(peak_to_peak(ahead[:, 1], cadence)),
        swing=math.degrees(peak_to_peak(yaw, cadence / 2)),
        rock=math.degrees(peak_to_peak(roll, cadence / 2)),
        step_times=_time_steps(centres[:, 1], times, cadence, under_way > 0.5),
    )
    is_real = stepping.activity != "unknown" or rhythm > _MIN_ODD_RHYTHM
    return stepping if is_real and stepping.bob > _MIN_BOB else gait


def _find_cadence(
    signals: dict[str, Floats], times: Floats, windows: Floats, rates: Floats, speed: float
) -> tuple[float, float]:
    """Return the rate of steps and the share of the motion at that rate, or NaN if none shows."""
    middles, shares = (times[1:] + times[:-1]) / 2, {}
    for name, (_, steps) in _CHANNELS.items():
        # Velocity, unlike position, gives a slowly lifted hand no advantage over the steps.
        velocity = np.diff(signals[name]) / np.diff(times)
        velocity -= trend(velocity, middles, steps * _WINDOW / 2)
        velocity = np.clip(velocity, *np.quantile(velocity, [_OUTLIERS, 1 - _OUTLIERS]))
        power, variance = _spectrogram(velocity, middles, windows[:, 1:], rates / steps)
        shares[name] = np.average(power / variance, 0, windows.sum(1)).clip(max=1)
    rhythms = np.sum([weight * shares[name] for name, (weight, _) in _CHANNELS.items()], axis=0)
    typical = (_CADENCES[0] <= rates) & (rates <= _CADENCES[1])
    is_peak = (np.diff(rhythms, prepend=np.inf) > 0) & (np.diff(rhythms, append=np.inf) <= 0)
    # The threshold is lowest at the cadence that the walk ratio predicts from the speed.
    suited = gaussian(np.log(speed / rates**2 / _WALK_RATIO), _WALK_RATIO_DEVIATION) * typical
    needed = _MIN_ODD_RHYTHM + suited * (_MIN_RHYTHM - _MIN_ODD_RHYTHM)
    peaks = np.flatnonzero(is_peak & (rhythms > needed))
    if not len(peaks):
        return math.nan, 0.0
    peak = peaks[(rhythms / needed**0.5)[peaks].argmax()]
    sharpest = shares["rise"] if shares["rise"][peak] > _CLEAR_RISE else rhythms
    lobe = sharpest * (np.abs(rates - rates[peak]) < _LOBE)
    crest = np.maximum(lobe - _CREST * lobe.max(), 0)
    return float(np.average(rates, weights=crest)), float(rhythms[peak])


def _time_steps(depths: Floats, times: Floats, cadence: float, under_way: Mask) -> Floats:
    """Return when the camera is lowest in each step, which is just after the heel strikes.

    The phase comes from complex demodulation, which follows a cadence that drifts.
    """
    carrier, bob = 2 * np.pi * cadence * times, depths - trend(depths, times, 0.5 / cadence)
    envelope = gaussian(times - times[:, None], 1 / cadence) @ (bob * np.exp(-1j * carrier))
    cycles = np.maximum.accumulate(carrier + np.unwrap(np.angle(envelope))) / (2 * np.pi)
    moments = np.interp(np.arange(math.ceil(cycles[0]), cycles[-1]), cycles, times)
    return moments[np.interp(moments, times, under_way) > 0.5]


def _spectrogram(
    signal: Floats, times: Floats, windows: Floats, rates: Floats
) -> tuple[Floats, Floats]:
    """Return the variance that a sine of each rate explains in each window, and all of it."""
    windows = windows / windows.sum(1, keepdims=True)
    centred = signal - windows @ signal[:, None]
    weighted = windows * centred
    power = 2 * np.abs(weighted @ np.exp(2j * np.pi * np.outer(times, rates))) ** 2
    return power, (weighted * centred).sum(1, keepdims=True) + 1e-18
