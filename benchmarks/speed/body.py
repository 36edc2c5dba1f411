"""Kinematics and pose errors, beside the nearest library call."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation
from sklearn.metrics import mean_absolute_error

import sk_egoheight as sk
from benchmarks.speed._timing import Comparison
from sk_egoheight.pose._skeleton import PART_DIRECTIONS, PART_JOINTS, PART_PARENTS
from tests.motion_files import hinged_angles


def _repeated(function: Callable[[], object], times: int) -> Callable[[], object]:
    return lambda: [function() for _ in range(times)]


def _scipy_kinematics(angles: np.ndarray) -> np.ndarray:
    body, turns = sk.Skeleton(), []
    joints = np.zeros((len(angles), 15, 3))
    for part, (parent, (start, end)) in enumerate(zip(PART_PARENTS, PART_JOINTS, strict=True)):
        turn = Rotation.from_euler("XZY", angles[:, 3 * part : 3 * part + 3], degrees=True)
        turns.append(turn if parent < 0 else turns[parent] * turn)
        if part > 1 and parent == 0:
            joints[:, start] = turns[0].apply(body.sockets[part // 2 - 1])
        bone = [0, body.lengths[part] * PART_DIRECTIONS[part], 0]
        joints[:, end] = joints[:, start] + turns[part].apply(bone)
    return joints


def _scipy_euler(matrices: np.ndarray) -> np.ndarray:
    return Rotation.from_matrix(matrices).as_euler("XZY", degrees=True)


def _sklearn_error(true: np.ndarray, predicted: np.ndarray) -> float:
    return mean_absolute_error(true, true + (predicted - true + 180) % 360 - 180)


def further() -> Iterator[Comparison]:
    for n, times in ((100, 50), (20_000, 1)):
        angles, other = hinged_angles(n), hinged_angles(n, seed=1)
        matrices = sk.euler_to_matrix(angles[:, :3], "XZY")
        for ours, peer, theirs, arguments in (
            (sk.forward_kinematics, "scipy Rotation", _scipy_kinematics, [angles]),
            (sk.angular_error, "scikit-learn's MAE, wrapped", _sklearn_error, [angles, other]),
        ):
            yield Comparison(
                f"{ours.__name__}, {n:,} poses",
                peer,
                _repeated(partial(ours, *arguments), times),
                _repeated(partial(theirs, *arguments), times),
            )
        yield Comparison(
            f"matrix_to_euler, {n:,} rotations",
            "scipy Rotation",
            _repeated(partial(sk.matrix_to_euler, matrices, "XZY"), times),
            _repeated(partial(_scipy_euler, matrices), times),
        )
