"""Moving the priors towards labelled walks: how these people and places differ from the usual."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from sk_egoheight.geometry._camera import Floats, Integers
from sk_egoheight.geometry._measurement import WalkMeasurement
from sk_egoheight.geometry._scale.cues import (
    Stated,
    gait_cues,
    has_step_length,
    log_bounce,
    sensor_cues,
    size_cue,
    stated_cues,
)
from sk_egoheight.geometry._scale.fusion import fuse, travel_error
from sk_egoheight.geometry._scale.mixture import HEIGHT, Evidence, GaussianMixture
from sk_egoheight.geometry._scale.priors import (
    ANY_MOUNT,
    BOUNCE_EXPONENT,
    USUAL_CADENCE,
    WEARING,
    LogNormalPrior,
    Priors,
    mount_prior,
)
from sk_egoheight.geometry._signals import gaussian

# The weight of the priors against the labels: in people or places for a mean and a spread, and in
# walks for the shares of the mounts.
_PSEUDO_COUNT_MEAN, _PSEUDO_COUNT_SPREAD, _PSEUDO_COUNT_MOUNTS = 2.0, 6.0, 12.0
_ITERATIONS = 5
_ROBUST_WIDTH = 3.0  # deviations of the Gaussian weights that keep outliers out of a size
_TRIMMING_FACTOR = 1.1  # by which those weights shrink a variance
_MIN_MOUNT_VARIANCE = 1.1  # times the stature's: a mount varies with it, and a little besides
_SAME_PLACE = LogNormalPrior(1.0, 0.012, 0.06)  # how well one place's sizes repeat
_PLACE_TOLERANCE = 0.045  # relative; sizes that differ by less may be of one place
_MIN_PLACE_WALKS, _MIN_PLACE_SHARE = 3, 0.15  # Among many corridors, a few are alike by chance.
_UNLIKE_SHARE = 0.1  # of new walks that are taken to be like none in the training set
# The gait's correction has an offset and coefficients on cadence and bounce.
_GAIT_MEANS, _GAIT_DEVIATIONS = np.array([0, 0, BOUNCE_EXPONENT]), np.array([0.07, 0.3, 0.1])
_PERSONAL_SHARE = 0.6  # of a step's variance that stays with the person
_MAX_GAIT_RESIDUAL, _MIN_GAIT_DEVIATION = 0.4, 0.04  # log height: against outliers, and overfitting


def learn_priors(
    walks: list[WalkMeasurement], log_heights: Floats, people: Integers, priors: Priors
) -> dict[str, Any]:
    """Return the priors, updated by walks of known height, as plain arrays.

    "sizes" holds a log median and a deviation for each size in each place. The last place is any
    other.
    """
    sizes = np.log([[getattr(walk, name) for name in priors.sizes] for walk in walks])
    sizes += log_heights[:, None]
    labels = _find_places(sizes, people)
    groups = [sizes[labels == label] for label in range(labels.max() + 1)]
    places = [[_update(_SAME_PLACE, column, 0) for column in group.T] for group in groups]
    centres = np.reshape(places, (-1, sizes.shape[1], 2))[..., 0]
    # Sixty walks in one corridor are one corridor's worth of evidence about the next.
    alone = (labels < 0) & ~(np.abs(sizes[:, None] - centres) < _PLACE_TOLERANCE).any((1, 2))
    distinct = np.vstack([sizes[alone], centres])
    elsewhere = [
        _update(prior, column, _PSEUDO_COUNT_MEAN)
        for prior, column in zip(priors.sizes.values(), distinct.T, strict=True)
    ]
    counts = np.array([*map(len, groups), alone.sum() + 1e-9])
    return {
        "sizes": np.array([*places, elsewhere]),
        "place_shares": counts / (counts.sum() + _UNLIKE_SHARE * len(walks) + 1),
        "heights": _learn_heights(log_heights, people, priors),
        "gait": _learn_gait(walks, log_heights, people, priors),
    }


def apply_learned(
    learned: dict[str, Any],
    walk: WalkMeasurement,
    stated: Stated,
    familiarity: float,
    priors: Priors,
) -> tuple[GaussianMixture, float]:
    """Weigh three models: a known place, a new place with such people, and the priors as they were.

    Return the posterior, and how much of it rests on what was learned.
    """
    references, error = stated_cues(walk, stated) + sensor_cues(walk), travel_error(walk)
    usual = _size_cues(walk, priors.sizes)
    untrained = fuse(walk, references + usual, priors, on_a_person=not references)
    start = mount_prior(ANY_MOUNT if references else WEARING.mounts, priors, error)
    if not references:
        log_weights, means, variances = learned["heights"]
        start.covariances[:, 0, 0] = variances
        start = replace(start, log_weights=log_weights, means=np.outer(means, HEIGHT))
    gait = gait_cues(walk, WEARING, priors, bounce_exponent=0)
    if gait and walk.activity == "walking":
        *coefficients, deviation = learned["gait"]
        deviation = math.hypot(deviation, walk.errors["step_over_height"])
        value = gait[0].value + _gait_features(walk) @ coefficients
        gait = [replace(gait[0], value=value, deviation=deviation)]
    places, shares = learned["sizes"], familiarity * learned["place_shares"]
    places = np.where(np.isnan(places), places[-1], places)
    outliers = np.full(places.shape[:2], _SAME_PLACE.outlier_probability)
    outliers[-1] = [prior.outlier_probability for prior in priors.sizes.values()]
    models = [(untrained, 1 - shares.sum())]
    for place, place_outliers, share in zip(places, outliers, shares, strict=True):
        sizes = map(LogNormalPrior, np.exp(place[:, 0]), place[:, 1], place_outliers)
        cues = _size_cues(walk, dict(zip(priors.sizes, sizes, strict=True)))
        models.append((start.given(*references, *cues, *gait), share))
    posterior = GaussianMixture.blend(models)
    return posterior, 1 - posterior.probabilities[: len(untrained.means)].sum()


def _size_cues(walk: WalkMeasurement, sizes: dict[str, LogNormalPrior]) -> list[Evidence]:
    return [size_cue(name, walk, name, size) for name, size in sizes.items() if name in walk.errors]


def _update(prior: LogNormalPrior, logs: Floats, pseudo_count: float) -> tuple[float, float]:
    """Return the centre and the predictive deviation of log sizes, which may hold outliers."""
    logs = logs[np.isfinite(logs)]
    if not len(logs) + pseudo_count:
        return math.nan, math.nan
    start = math.log(prior.median)
    centre, deviation = np.median(logs) if len(logs) else start, prior.deviation
    for _ in range(_ITERATIONS):
        weights = gaussian(logs - centre, _ROBUST_WIDTH * deviation) + 1e-9
        count = weights.sum() + pseudo_count
        centre = (weights @ logs + pseudo_count * start) / count
        squares = _TRIMMING_FACTOR * weights @ (logs - centre) ** 2
        squares += _PSEUDO_COUNT_SPREAD * prior.deviation**2
        deviation = math.sqrt(squares / (weights.sum() + _PSEUDO_COUNT_SPREAD))
    return float(centre), deviation * math.sqrt(1 + 1 / count)


def _find_places(sizes: Floats, people: Integers) -> Integers:
    """Label the walks whose log sizes agree, and give the rest -1.

    A place needs several walks by more than one person, and a fair share of them all.
    """
    labels = np.full(len(sizes), -1)
    gaps = np.abs(sizes[:, None] - sizes)
    alike = ~(gaps > _PLACE_TOLERANCE).any(2) & (np.isfinite(gaps).sum(2) >= 2)
    needed = max(_MIN_PLACE_WALKS, _MIN_PLACE_SHARE * len(sizes))
    while True:
        free = alike & (labels < 0) & (labels < 0)[:, None]
        members = free[free.sum(1).argmax()]
        if members.sum() < needed or len(set(people[members])) < 2:
            return labels
        centre = np.ma.median(np.ma.masked_invalid(sizes[members]), axis=0).filled(np.nan)
        away = np.abs(sizes - centre)
        matches, misses = (away < _PLACE_TOLERANCE).sum(1), (away > _PLACE_TOLERANCE).sum(1)
        labels[members | ((labels < 0) & (matches > misses))] = labels.max() + 1


def _learn_heights(logs: Floats, people: Integers, priors: Priors) -> Floats:
    """Move the mounts to the labels by expectation-maximisation: log weights, means, variances."""
    start = mount_prior(WEARING.mounts, priors, 0.0)
    prior_means, prior_variances = start.means[:, 0], start.covariances[:, 0, 0]
    weights, means, variances = start.probabilities, prior_means, prior_variances
    for _ in range(_ITERATIONS):
        shares = weights * gaussian(logs[:, None] - means, variances**0.5) / variances**0.5
        shares /= shares.sum(1, keepdims=True)
        weights = shares.sum(0) + _PSEUDO_COUNT_MOUNTS * start.probabilities
        weights /= weights.sum()
        # One person's walks at one mount count once.
        shares /= np.maximum((people[:, None] == people) @ shares, 1)
        counts = shares.sum(0)
        means = (logs @ shares + _PSEUDO_COUNT_MEAN * prior_means) / (counts + _PSEUDO_COUNT_MEAN)
        squares = ((logs[:, None] - means) ** 2 * shares).sum(0)
        squares += _PSEUDO_COUNT_SPREAD * prior_variances
        variances = squares / (counts + _PSEUDO_COUNT_SPREAD)
        variances *= 1 + 1 / (counts + _PSEUDO_COUNT_MEAN)
    variances = np.maximum(variances, _MIN_MOUNT_VARIANCE * priors.stature_spread**2)
    return np.array([np.log(weights), means, variances])


def _gait_features(walk: WalkMeasurement) -> Floats:
    """Return scale-free predictors of the step: longer ones come faster and bob more."""
    return np.array([1, math.log(walk.cadence_hz / USUAL_CADENCE), log_bounce(walk)])


def _learn_gait(
    walks: list[WalkMeasurement], log_heights: Floats, people: Integers, priors: Priors
) -> Floats:
    """Return the coefficients on `_gait_features` by Bayesian regression, then the deviation."""
    rows = [i for i, w in enumerate(walks) if w.activity == "walking" and has_step_length(w)]
    design = np.reshape([_gait_features(walks[i]) for i in rows], (-1, len(_GAIT_MEANS)))
    residuals = log_heights[rows] - [gait_cues(walks[i], WEARING, priors)[0].value for i in rows]
    residuals = residuals.clip(-_MAX_GAIT_RESIDUAL, _MAX_GAIT_RESIDUAL)
    usual = WEARING.step_ratios["walking"].deviation ** 2 + priors.stature_spread**2
    same = people[rows, None] == people[rows]
    noise = usual * (_PERSONAL_SHARE * same + (1 - _PERSONAL_SHARE) * np.eye(len(rows)))
    weighted = np.linalg.solve(noise, design).T
    covariance = np.linalg.inv(weighted @ design + np.diag(_GAIT_DEVIATIONS**-2))
    coefficients = covariance @ weighted @ residuals
    weights = same.sum(1) ** -0.5
    left = weights @ (residuals - design @ coefficients) ** 2 + _PSEUDO_COUNT_SPREAD * usual
    left = left / (weights.sum() + _PSEUDO_COUNT_SPREAD) + covariance[0, 0]
    deviation = math.sqrt(max(left - priors.stature_spread**2, _MIN_GAIT_DEVIATION**2))
    return np.array([*(_GAIT_MEANS + coefficients), deviation])
