"""Which lens the lines show: that of one image, or the one that a video's frames share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sk_egoheight.geometry._vanishing.axes import WIDENINGS, Axes, fit_axes, turned
from sk_egoheight.geometry._vanishing.kernels import MAX_STEP, refine
from sk_egoheight.geometry._vanishing.lens import (
    RADIAL,
    ZOOM,
    LensPrior,
    barrel,
    cropped,
    fixed,
    fov_of,
    pinhole,
    telephoto,
    zoom_of,
)
from sk_egoheight.geometry._vanishing.lines import CLEAR_LEAD, Lines, lead

_SAMPLE = 24  # frames that calibrate a video
_STRAIGHT = 0.75  # of the long lines. If a pinhole explains so many, they are not curved.
_LEAST_RADIAL, _BARREL_LEAD = 0.08, 1.0  # Less distortion moves no angle by much over a degree.
# Of the long lines, that a fit must explain to show a field of view, and a rare lens. With less,
# the scene is trees or slopes, whose angles pass for those of another lens.
_SHOWS_FOV, _SHOWS_RARE = 0.5, 0.55
_SQUARE_WALLS = 0.65  # The same, to trust the angle between walls. Streets meet at any angle.
# Radians by which a right angle changes with the log focal length. Half a degree of error in the
# scene then moves that by under 9 %, and by under half of it where the walls cannot check it.
_LEAST_LEVERAGE, _LEAST_UPRIGHT_LEVERAGE = 0.1, 0.2
_RARE_LEAD = 3.0  # standard errors that a crop or a zoom must show, as few videos have one
_RIVAL_FOV = 10  # degrees. To lead lenses so far off clearly takes a standard error under 2.5.
# Over those lenses, for a video's lens to serve for its angles, and to be reported. The angles bear
# an error of several degrees, which one object that is not square can cause in every frame alike.
_POOLED_LEAD, _SURE_LEAD = 1.5, 3.0
_WEAK_PULL = 2.0  # degrees. If the weak lines move a lens further, they are what showed it.
_RIVAL_WIDENINGS = np.array([4.0, 2, 1, 1])


class _Shared(NamedTuple):
    """One lens with its covariance, and each image's directions under it."""

    lens: np.ndarray
    covariance: np.ndarray
    frames: np.ndarray


def fit_image(lines: Lines, fov: float | None) -> tuple[Axes, float]:
    """Return an image's fit and its field of view, which is NaN unless it is given or shown."""
    prior, [axes] = _fit_each([lines], fov)
    own = _Shared(axes.lens, axes.covariance[3:, 3:], axes.directions[None])
    if fov or _fov_lead([lines], own) < CLEAR_LEAD:
        return axes, fov or np.nan
    # One image has too few strong lines to prove a lens, but they place it better.
    found = fov_of(fit_axes(lines.strong(), prior).lens)
    return axes, found if abs(found - fov_of(axes.lens)) < _WEAK_PULL else np.nan


def fit_video(
    images: list[Lines], fov: float | None, from_motion: Callable[[], float | None]
) -> list[tuple[Axes, float]]:
    """Do what `fit_image` does for each frame, with the evidence on the lens pooled.

    Where the lines do not show the field of view, the camera's motion is asked, which is slower.
    """
    if len(images) < 2:
        return [fit_image(lines, fov) for lines in images]
    chosen = np.unique(np.linspace(0, len(images) - 1, _SAMPLE).astype(int))
    sample = [images[i].strong() for i in chosen]
    prior, own = _fit_each(sample, fov)
    shared = _pool(own, prior)
    for rare in [cropped(prior)] if fov else [cropped(prior), telephoto()]:
        free, usual = [fit_axes(lines, rare) for lines in sample], _supports(sample, shared)
        # If even a lens for each frame gains nothing, a shared one is not worth fitting.
        if _explained(free) > _SHOWS_RARE and _lead(sample, [a.support for a in free], usual) > 0:
            other = _pool(free, rare)
            if _lead(sample, _supports(sample, other), usual) > _RARE_LEAD:
                shared = other
    pairs = zip(own, _supports(sample, shared), strict=True)
    if sum(lead(a.support - pooled, a.lines.cells) > _RARE_LEAD for a, pooled in pairs) > 1:
        return [fit_image(lines, fov) for lines in images]  # The lens zooms or changes.
    shown = np.inf if fov else _fov_lead(sample, shared)
    is_sure = fov or (shown > _SURE_LEAD and _explained(own) > _SQUARE_WALLS)
    if not is_sure and (measured := from_motion()):
        return fit_video(images, measured, from_motion)
    found = fov or (fov_of(shared.lens) if is_sure else np.nan)
    if shown > _POOLED_LEAD:
        prior = fixed(shared.lens)
    return [(fit_axes(lines, prior), found) for lines in images]


def _fit_each(images: list[Lines], fov: float | None) -> tuple[LensPrior, list[Axes]]:
    """Return the kind of lens that the images show, and each one's own fit under it."""
    straight = [fit_axes(lines, pinhole(fov)) for lines in images]
    if _explained(straight) < _STRAIGHT and barrel(fov).mean[RADIAL] > _LEAST_RADIAL:
        bent = [fit_axes(lines, barrel(fov)) for lines in images]
        gain = _lead(images, *([axes.support for axes in fits] for fits in (bent, straight)))
        if gain > _BARREL_LEAD and np.median([a.lens[RADIAL] for a in bent]) > _LEAST_RADIAL:
            return barrel(fov), bent
    return pinhole(fov), straight


def _pool(own: list[Axes], prior: LensPrior) -> _Shared:
    """Fit one lens and a rotation an image, by Gauss-Newton steps on the Schur complement."""
    images, precision = [axes.lines for axes in own], np.diag(prior.spread**-2)
    lens = np.median([axes.lens for axes in own], axis=0)
    for _ in range(2):  # A better lens lets the search find better directions.
        frames = np.array([fit_axes(lines, fixed(lens)).directions for lines in images])
        for widening in WIDENINGS[1:]:
            equations = _turn_to_fit(images, frames, lens, np.full(2, widening))
            eliminated = np.linalg.solve(equations[:, :3, :3], equations[:, :3, 3:])
            # The mean, since frames that show the same lines are no more evidence than one.
            reduced = (equations[:, 3:, 3:] - equations[:, 3:, :3] @ eliminated).mean(axis=0)
            covariance = np.linalg.inv(reduced[:, :-1] + precision)
            step = -covariance @ (reduced[:, -1] + precision @ (lens - prior.mean))
            step = step.clip(-MAX_STEP, MAX_STEP)
            lens, frames = lens + step, turned(frames, -eliminated[..., :-1] @ step)
    return _Shared(lens, covariance, frames)


def _fov_lead(images: list[Lines], fit: _Shared) -> float:
    """Return the standard errors by which the field of view beats a narrower and a wider one."""
    fov, supports, leads = fov_of(fit.lens), _supports(images, fit), []
    if not _has_right_angles(fit.frames, np.median(list(map(Lines.explained, images, supports)))):
        return 0.0
    for other in np.clip([fov - _RIVAL_FOV, fov + _RIVAL_FOV], 1, 179):
        step = fit.covariance[ZOOM] / fit.covariance[ZOOM, ZOOM] * (zoom_of(other) - fit.lens[ZOOM])
        rival = fit._replace(lens=fit.lens + step, frames=fit.frames.copy())
        _turn_to_fit(images, rival.frames, rival.lens, _RIVAL_WIDENINGS)
        leads.append(_lead(images, supports, _supports(images, rival)))
    return float(np.nan_to_num(leads).min())


def _has_right_angles(frames: np.ndarray, explained: float) -> bool:
    """Whether the right angles that can be trusted are seen obliquely enough to fix a lens."""
    depths = frames[:, :, 2] ** 2
    if explained > _SQUARE_WALLS:
        return 4 * np.mean(np.sum(depths * np.roll(depths, 1, 1), axis=1)) > _LEAST_LEVERAGE**2
    down = depths[np.arange(len(frames)), np.abs(frames[:, :, 1]).argmax(axis=1)]
    return explained > _SHOWS_FOV and 4 * np.mean(down * (1 - down)) > _LEAST_UPRIGHT_LEVERAGE**2


def _turn_to_fit(
    images: list[Lines], frames: np.ndarray, lens: np.ndarray, widenings: np.ndarray
) -> np.ndarray:
    """Refine the frames in place under one lens, and return each image's normal equations."""
    prior, pairs = fixed(lens), zip(images, frames[:, None], strict=True)
    return np.array([refine(i.table, f, lens[None].copy(), *prior, widenings)[0] for i, f in pairs])


def _supports(images: list[Lines], fit: _Shared) -> list[np.ndarray]:
    return [i.support(frame, fit.lens) for i, frame in zip(images, fit.frames, strict=True)]


def _lead(images: list[Lines], first: list[np.ndarray], second: list[np.ndarray]) -> float:
    cells = np.concatenate([lines.cells for lines in images])
    return lead(np.concatenate(first) - np.concatenate(second), cells)


def _explained(fits: list[Axes]) -> float:
    return np.median([axes.explained for axes in fits])
