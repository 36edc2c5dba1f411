"""Writers of motion capture files, built on scipy rather than on the code under test."""

from pathlib import Path

import ezc3d
import numpy as np
from scipy.spatial.transform import Rotation

from sk_egoheight.pose import Skeleton, angles_to_rotations

CASES = Path(__file__).parent / "io" / "motion" / "captures"
PARENTS = (-1, 0, 0, 2, 0, 4, 0, 6, 0, 8)
MIXAMO = ("{Side}Arm", "{Side}ForeArm", "{Side}Hand", "{Side}UpLeg", "{Side}Leg", "{Side}Foot")


def hinged_angles(n, seed=0):
    """Poses of a body whose elbows and knees are hinges."""
    rng = np.random.default_rng(seed)
    angles = rng.uniform(-40, 40, (n, 10, 3))
    angles[:, 0, 0] = rng.uniform(-179, 179, n)
    angles[:, 3::2] = 0
    angles[:, 3::2, 0] = rng.uniform(15, 140, (n, 4))
    return angles.reshape(n, 30)


def rest_pose(arms=90, twist=0, legs=0, whole=(0, 0, 0)):
    """Each part's orientation in a file's rest pose."""
    limbs = [(arms, twist)] * 2 + [(-arms, -twist)] * 2 + [(legs, 0)] * 2 + [(-legs, 0)] * 2
    rotations = Rotation.from_euler(
        "ZYX", [(*pair, 0) for pair in [(0, 0)] * 2 + limbs], degrees=True
    )
    return (Rotation.from_rotvec(whole, degrees=True) * rotations).as_matrix()


def bone_axes():
    """A rest pose that is no body, as in game rigs: every bone lies along x, and hinges about z."""
    trunk, limb = (Rotation.from_euler("XZ", [90, z], degrees=True) for z in (-90, 90))
    return np.array([trunk.as_matrix()] * 2 + [limb.as_matrix()] * 8)


def _rig(angles, rest, world):
    """Each part's local rotations, start (from its parent's) and vector, in the rest pose."""
    body = Skeleton()
    rotations = world @ angles_to_rotations(angles) @ rest.transpose(0, 2, 1)
    local = rotations.copy()
    local[:, 1:] = rotations[:, PARENTS[1:]].transpose(0, 1, 3, 2) @ rotations[:, 1:]
    vectors = rest[:, :, 1] * (body.lengths * ([1, 1] + [-1] * 8))[:, None]
    starts = vectors[list(PARENTS)]
    starts[0], starts[2::2] = 0, body.sockets @ rest[0].T
    return local, starts, vectors


def _euler(matrices, order):
    return Rotation.from_matrix(matrices).as_euler(order, degrees=True)


def _row(values):
    return " ".join(f"{value:.7f}" for value in np.ravel(values))


def write_bvh(
    path, angles, rest=None, order="ZXY", naming=MIXAMO, rate=120, world=None, root=(10, 90, 30)
):
    rest = rest_pose() if rest is None else rest
    local, starts, vectors = _rig(angles, rest, np.eye(3) if world is None else world)
    euler_channels = " ".join(f"{axis}rotation" for axis in order)

    def joint(name, offset, inside, channels=f"3 {euler_channels}"):
        return f"JOINT {name}\n{{\nOFFSET {_row(offset * 100)}\nCHANNELS {channels}\n{inside}}}\n"

    def tip(name, offset, beyond):
        return joint(name, offset, f"End Site\n{{\nOFFSET {_row(beyond * 100)}\n}}\n", "0")

    text = joint("Neck", starts[1], tip("Head", vectors[1] / 2, vectors[1] / 2))
    for part, side in zip((2, 4, 6, 8), ("Left", "Right") * 2, strict=True):
        names = [n.format(Side=side, S=side[0], s=side[0].lower()) for n in naming]
        upper, lower, end = names[:3] if part < 6 else names[3:]
        inner = joint(lower, starts[part + 1], tip(end, vectors[part + 1], vectors[part] / 4))
        text += joint(upper, starts[part], inner)
    text = joint("Hips", starts[0], text, f"6 Xposition Yposition Zposition {euler_channels}")
    columns = [np.broadcast_to(root, (len(angles), 3))]
    columns += [_euler(local[:, part], order) for part in range(10)]
    path.write_text(
        f"HIERARCHY\nROOT{text[5:]}MOTION\nFrames: {len(angles)}\nFrame Time: {1 / rate:.6f}\n"
        + "\n".join(map(_row, np.hstack(columns)))
    )
    return path


def write_amc(path, angles, rest=None, seed=0):
    """Write `path` and its skeleton, whose bones have random axes of their own."""
    local, starts, vectors = _rig(angles, rest_pose() if rest is None else rest, np.eye(3))
    bones = [("back", "root", vectors[0], None), ("lowerneck", "back", vectors[1] / 2, 1)]
    bones.append(("head", "lowerneck", vectors[1] / 2, None))
    for part, side in zip((2, 4, 6, 8), "lrlr", strict=True):
        words = "clavicle humerus radius hand" if part < 6 else "hipjoint femur tibia foot"
        names = [side + word for word in words.split()]
        lengths = starts[part], vectors[part], vectors[part + 1], vectors[part] / 4
        bones += zip(names, ["root", *names], lengths, (None, part, part + 1, None), strict=False)
    skeleton = ":units\n length 0.45\n angle deg\n:root\n order TX TY TZ RX RY RZ\n axis XYZ\n"
    skeleton += " position 0 0 0\n orientation 0 0 0\n:bonedata\n"
    motion = {"root": np.hstack([np.ones((len(angles), 3)), _euler(local[:, 0], "xyz")])}
    rng = np.random.default_rng(seed)
    for name, _, vector, part in bones:
        axis, length = rng.uniform(-80, 80, 3), np.linalg.norm(vector)
        skeleton += f"begin\n name {name}\n direction {_row(vector / length)}\n"
        skeleton += f" length {length * 0.45 / 0.0254}\n axis {_row(axis)} XYZ\n"
        if part:
            skeleton += " dof rx ry rz\n"
            axes = Rotation.from_euler("xyz", axis, degrees=True).as_matrix()
            motion[name] = _euler(axes.T @ local[:, part] @ axes, "xyz")
        skeleton += "end\n"
    links = "".join(f" {parent} {name}\n" for name, parent, *_ in bones)
    path.with_suffix(".asf").write_text(f"{skeleton}:hierarchy\nbegin\n{links}end\n")
    frames = (
        f"{i + 1}\n" + "".join(f"{name} {_row(values[i])}\n" for name, values in motion.items())
        for i in range(len(angles))
    )
    path.write_text("# A comment\n:FULLY-SPECIFIED\n:DEGREES\n" + "".join(frames))
    return path


def write_trc(path, points, names, rate=60, unit="mm", first=1):
    n = len(points)
    lines = [
        f"PathFileType\t4\t(X/Y/Z)\t{path.name}",
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits",
        f"{rate}\t{rate}\t{n}\t{len(names)}\t{unit}",
        "Frame#\tTime\t" + "\t\t\t".join(names),
        "\t\t" + "\t".join(f"{axis}{i + 1}" for i in range(len(names)) for axis in "XYZ"),
        "",
    ]
    for number, row in enumerate(points.reshape(n, -1), first):
        cells = ("" if np.isnan(value) else str(value) for value in row)
        lines.append("\t".join([str(number), f"{(number - 1) / rate:.3f}", *cells]))
    path.write_text("\n".join(lines) + "\n")
    return path


def write_c3d(path, points, names, rate=120, first=0, angles=()):
    c3d = ezc3d.c3d()
    group = c3d["parameters"]["POINT"]
    group["RATE"]["value"], group["LABELS"]["value"] = [rate], list(names)
    group["UNITS"]["value"] = ["mm"]
    if angles:
        c3d.add_parameter("POINT", "ANGLES", list(angles))
    c3d["header"]["points"]["first_frame"] = first
    c3d["data"]["points"] = np.concatenate([points.T, np.ones((1, *points.T.shape[1:]))])
    c3d.write(str(path))
    return path
