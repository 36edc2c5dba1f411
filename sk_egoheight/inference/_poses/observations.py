"""What each frame alone says of the body: its keypoints as rays, and the bones lifted from them."""

import numpy as np
from sklearn.pipeline import Pipeline

from sk_egoheight.features._keypoints.tracking import KeypointTrack
from sk_egoheight.gaussian_process._lifting.lifter import Lifted, lift
from sk_egoheight.pose._fit.costs import Observations
from sk_egoheight.pose._fit.normal_equations import cauchy_weights
from sk_egoheight.pose._rotations import frame_from, unit
from sk_egoheight.pose._stick_figure import (
    EAR_HEIGHT,
    EARS,
    FOREARMS,
    LIMB_KEYPOINTS,
    SHOULDERS,
    TO_BONES,
    TRUNK,
    TWIN_BONES,
    TWIN_KEYPOINTS,
    UPPER_ARMS,
    mirrored_bones,
    with_gaps_at_zero,
)

# BlazePose's own 3-D bones err by this much across and along the line of sight, in their lengths.
# The arms' err far more than the rest, mostly towards a straight elbow.
_NETWORK_ERROR = np.tile([0.17, 0.17, 0.21], (12, 1))
_NETWORK_ERROR[UPPER_ARMS.start : FOREARMS.stop] *= 1.8
# The lifter does not see the head, which lies about this far from the trunk's line.
_HEAD_ERROR_M = 0.06


def observe(
    track: KeypointTrack, times: np.ndarray, matrix: np.ndarray, roll: np.ndarray, lifter: Pipeline
) -> Observations:
    """Describe a `track` with a pose in each row, seen by a camera with this intrinsic `matrix`.

    `roll` is the turn about the line of sight after which the person is upright.
    """
    keypoints = with_gaps_at_zero(track.keypoints)
    confidence = keypoints[..., 2]
    rays = np.dstack([keypoints[..., :2], np.ones_like(confidence)]) @ np.linalg.inv(matrix).T
    # The lifter expects a camera that looks at the person, wherever they are in the frame.
    sight = unit((unit(rays) * confidence[..., None])[:, LIMB_KEYPOINTS].sum(axis=1))
    right = np.cross(roll[:, 1], sight)
    axes = frame_from(np.cross(sight, right), right)
    turned = rays @ axes
    facing = np.dstack([turned[..., :2] / turned[..., 2:], confidence])
    bones, deviations, up = _lift_both_ways(lifter, facing)

    head, head_precision = EAR_HEIGHT * bones[:, TRUNK], np.full((len(bones), 3), _HEAD_ERROR_M**-2)
    parts = np.concatenate([bones, head[:, None]], axis=1)
    precisions = np.concatenate([deviations**-2, head_precision[:, None]], axis=1)
    disagreement = np.zeros_like(parts)
    if track.world is not None:
        lengths = np.linalg.norm(parts, axis=-1)
        guesses, weights = _network_parts(track.world @ roll, lengths, confidence)
        disagreement = guesses - parts
        # Where the two are far apart, it is mostly the network that has a bone the wrong way.
        squares = disagreement**2 * precisions * weights / (precisions + weights)
        weights = weights * cauchy_weights(squares.sum(axis=-1, keepdims=True), 1)
        precisions = precisions + weights
        parts = parts + disagreement * weights / precisions

    ears = confidence[:, EARS]
    between_ears = rays[:, EARS, :2].mean(axis=1, keepdims=True)
    to_camera = axes.swapaxes(1, 2)
    return Observations(
        times,
        np.hstack([rays[:, LIMB_KEYPOINTS, :2], between_ears]),
        np.column_stack([confidence[:, LIMB_KEYPOINTS], ears.min(axis=1)]),
        parts @ to_camera,
        np.sqrt(precisions)[..., None] * to_camera[:, None],
        disagreement @ to_camera,
        (up[:, None] @ to_camera)[:, 0],
        track.is_fixed,
    )


def _lift_both_ways(lifter: Pipeline, keypoints: np.ndarray) -> Lifted:
    """Average over the keypoints and their mirror image, on which the lifter errs otherwise."""
    flip = np.array([-1, 1, 1])
    own, twin = (lift(lifter, each) for each in (keypoints, keypoints[:, TWIN_KEYPOINTS] * flip))
    return Lifted(
        (own.bones + mirrored_bones(twin.bones)) / 2,
        (own.deviations + twin.deviations[:, TWIN_BONES]) / 2,
        unit(own.up + twin.up * flip),
    )


def _network_parts(
    world: np.ndarray, lengths: np.ndarray, confidence: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the network's own bones, which also draw on shading and overlap, and their weights."""
    limbs = world[:, LIMB_KEYPOINTS]
    head = world[:, EARS].mean(axis=1) - limbs[:, SHOULDERS].mean(axis=1)
    directions = unit(np.concatenate([TO_BONES @ limbs, head[:, None]], axis=1))
    ends = np.where(TO_BONES != 0, confidence[:, None, LIMB_KEYPOINTS], 1).min(axis=-1)
    trust = np.column_stack([ends, confidence[:, EARS].min(axis=1)])
    return directions * lengths[..., None], (trust / lengths**2)[..., None] / _NETWORK_ERROR**2
