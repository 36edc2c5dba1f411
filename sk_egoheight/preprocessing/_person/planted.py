"""Finding body parts that stay put, such as the feet in a squat, and so are in the background."""

import cv2
import numpy as np

from sk_egoheight.preprocessing._person.silhouette import Background, channel_max, edges_of

_SQUARE, _PATCH = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)
_SAME_COLOUR = 14  # grey levels, within one surface
_MOST_FRAMES = 0.6  # A moving part meets a surface of its own colour by chance in fewer.
# A body is at most this many times as long as a forearm, and as thick as this share of its length.
_LONGEST, _THICKEST = 6, 0.25
# Grey levels of flicker: the least noise, and what shake adds for each level of detail.
_LEAST_NOISE, _SHAKE = 0.15, 0.01
_FLICKER_FACTOR = 3  # times the noise
_LEAST_DETAIL = 3  # grey levels; a plainer surface shows no sway
# Of the usual outline. Someone whose occupancy is smaller moves about, and plants no foot.
_STAYING_SHARE = 0.4
# Planted legs begin this far down what moves, and end at least this far down.
_KNEES, _FEET = 0.75, 1.1


def planted_parts(background: Background, samples: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Return the mask of the subject's parts in `background`. Their `masks` show the rest."""
    planted = _continued(background["colours"], samples, masks)
    usual_area = np.median(np.count_nonzero(masks, axis=(1, 2)))
    if np.count_nonzero(background["occupancy"]) > _STAYING_SHARE * usual_area:
        planted |= _swaying(background, samples)
    return cv2.dilate(planted, _SQUARE)


def _surfaces(image: np.ndarray) -> np.ndarray:
    """Label the regions of one colour. Edges have the label 0."""
    is_flat = edges_of(image) < _SAME_COLOUR
    return cv2.connectedComponents(is_flat.view(np.uint8), connectivity=4)[1]


def _continued(colours: np.ndarray, samples: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Find the surfaces into which what moves runs on with no edge, as a sleeve into a shirt."""
    labels = _surfaces(colours)
    areas = np.bincount(labels.ravel())
    votes = np.zeros(len(areas))
    for sample, mask in zip(samples, masks, strict=True):
        surfaces, change = _surfaces(sample), channel_max(cv2.absdiff(sample, colours))
        moved = np.bincount(
            surfaces[(mask > 0) & (change > 2 * _SAME_COLOUR)], minlength=mask.size + 1
        )
        is_joined = (moved > _SQUARE.size / 2)[surfaces] & (surfaces > 0) & (mask == 0)
        votes += np.bincount(labels[is_joined], minlength=len(areas)) > areas / 3
    length = np.median([max(cv2.boundingRect(mask)[2:]) for mask in masks])
    planted = np.zeros_like(masks[0])
    for label in np.flatnonzero(votes[1:] > _MOST_FRAMES * len(samples)) + 1:
        part = np.uint8(255) * (labels == label)
        extent = max(cv2.boundingRect(part)[2:])
        thickness = 2 * cv2.distanceTransform(part, cv2.DIST_L2, 3).max()
        is_enclosed = part[1:-1, 1:-1].sum() == part.sum()
        if (
            is_enclosed
            and extent < _LONGEST * length
            and thickness < _THICKEST * max(extent, length)
        ):
            planted |= cv2.dilate(part, _SQUARE)
    return planted


def _swaying(background: Background, samples: np.ndarray) -> np.ndarray:
    """Find legs below the occupancy mask by the flicker of their detail, as they sway a little."""
    colours, occupancy = background["colours"], background["occupancy"]
    _, top, _, height = cv2.boundingRect(occupancy)
    greys = np.array([cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in samples], np.float32)
    details = greys - [cv2.blur(grey, _PATCH.shape) for grey in greys]
    usual = np.median(details, axis=0)
    flicker = cv2.blur(np.median(np.abs(details - usual), axis=0), _SQUARE.shape)
    strength = cv2.blur(np.abs(usual), _SQUARE.shape)
    noise = max(np.median(flicker), _LEAST_NOISE) + _SHAKE * strength
    legs = np.uint8(255) * ((flicker > _FLICKER_FACTOR * noise) & (strength > _LEAST_DETAIL))
    legs = cv2.morphologyEx(cv2.morphologyEx(legs, cv2.MORPH_CLOSE, _PATCH), cv2.MORPH_OPEN, _PATCH)
    # Plain trousers have no detail, but no two frames agree on them. Nor on a reflection, so such
    # a region only links the body to the parts that flicker.
    body = legs | occupancy | background["hidden"]
    labels = cv2.connectedComponents(cv2.dilate(body, _PATCH))[1]
    legs *= np.isin(labels, labels[occupancy > 0])
    legs[: top + round(_KNEES * height)] = 0
    legs *= legs[top + round(_FEET * height) :].any()
    # Where the floor has been seen, the background is right already.
    legs *= (
        np.abs(np.median(greys, axis=0) - cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)) < _SAME_COLOUR
    )
    return cv2.morphologyEx(legs, cv2.MORPH_CLOSE, _PATCH)
