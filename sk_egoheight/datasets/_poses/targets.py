"""Choosing the columns of a capture that become targets, and centring its points."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sk_egoheight._utils.faults import UnusedColumnWarning
from sk_egoheight.datasets._poses.listing import Entry
from sk_egoheight.io._motion.record import Motion, MotionError, point_names
from sk_egoheight.io._tables.names import column_key
from sk_egoheight.pose._capture.joint_names import find_hips

# A point seen less than this share as often as the others would cost most of the frames.
_RARE_SHARE = 0.5


def select_targets(
    motion: Motion,
    entry: Entry,
    targets: Sequence[str] | None,
    first: Motion | None,
    left_out: set[str],
) -> Motion:
    """Read the wanted columns, in the order that the `first` recording has them.

    `left_out` gathers the rare columns, which the recordings need not share.
    """
    counts = np.isfinite(motion.poses).sum(axis=0)
    columns = {column_key(name): i for i, name in enumerate(motion.target_names) if counts[i]}
    keys = list(columns)
    if targets is not None:
        keys = []
        for key in map(column_key, [targets] if isinstance(targets, str) else targets):
            keys += [f"{key}_{axis}" for axis in "xyz"] if f"{key}_x" in columns else [key]
    elif keys and not motion.angular:
        # The upper quartile, since a fixed object may be in view for longer than the person.
        usual = np.quantile(counts[counts > 0], 0.75, method="higher")
        needed = set(map(column_key, first.target_names)) if first else set()
        rare = [k for k in keys if counts[columns[k]] < _RARE_SHARE * usual and k not in needed]
        if rare:
            points = dict.fromkeys(motion.target_names[columns[k]].rpartition("_")[0] for k in rare)
            message = f"{entry.motion}: left out {', '.join(points)}, lost in most frames"
            warnings.warn(f"{message}; name the targets to keep", UnusedColumnWarning, stacklevel=3)
        left_out.update(rare)
        keys = [key for key in keys if key not in left_out]
    if absent := [key for key in keys if key not in columns] or ([] if keys else ["any target"]):
        raise MotionError(f"{entry.motion}: it has no values for {', '.join(absent[:6])}")
    if first is not None:
        expected = list(map(column_key, first.target_names))
        if motion.unit != first.unit:
            raise MotionError(f"{entry.motion}: its unit differs from the first recording's")
        if odd := sorted(set(keys) ^ set(expected)):
            raise MotionError(
                f"{entry.motion}: it and the first recording do not share {', '.join(odd[:6])}; "
                "choose the targets"
            )
        keys = expected
    order = [columns[key] for key in keys]
    names = tuple(motion.target_names[column] for column in order)
    return replace(motion, poses=motion.poses[:, order], target_names=names)


def _hips(motion: Motion) -> np.ndarray | None:
    """Return the middle of the hips, if both were captured."""
    if not (hips := find_hips(point_names(motion.target_names))):
        return None
    middle = motion.poses.reshape(len(motion.poses), -1, 3)[:, hips].mean(axis=1)
    return middle if np.isfinite(middle).any() else None


def centred(motion: Motion, whole: Motion) -> Motion:
    """Centre the chosen points on the hips of the `whole` file, or else on their own mean."""
    names = point_names(motion.target_names)
    if motion.angular or not names:
        return motion
    points = motion.poses.reshape(len(motion.poses), -1, 3)
    if (root := _hips(whole)) is None:
        if len(names) < 2:
            return motion
        root = points.mean(axis=1)
    # The gaps stay in their own columns, so that a message can name them.
    relative = points - np.nan_to_num(root)[:, None]
    relative[np.isnan(root).any(axis=1) & np.isfinite(points).all(axis=(1, 2))] = np.nan
    return replace(motion, poses=relative.reshape(motion.poses.shape), root=root)
