"""Finding the body's joints among the names that a motion file uses."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

# For each joint of the limbs, best first: what a rig calls the bone that starts there, and what a
# point at its centre is called. "LeftShoulder" is the collarbone wherever there is a "LeftArm".
# The points are a computed centre, Plug-in Gait's bone end, Theia's segment, then a keypoint.
_BONES_AND_POINTS = {
    "shoulder": (
        "upperarm uparm uarm armupper humerus shldr shldrbend sjc arm shoulder",
        "sjc shoulderjc hup uarm4x4 shoulder",
    ),
    "elbow": (
        "forearm forearmbend farm lowerarm lowarm loarm armlower radius ejc elbow",
        "ejc elbowjc huo larm4x4 elbow",
    ),
    "wrist": ("wjc wrist hand", "wjc wristjc rao hand4x4 wrist"),
    "hip": (
        "upleg upperleg legupper thigh thighbend femur leg hjc hip",
        "hjc hipjc fep thigh4x4 hip",
    ),
    "knee": (
        "lowleg lowerleg loleg leglower foreleg shin shank calf tibia kjc knee leg",
        "kjc kneejc feo shank4x4 knee",
    ),
    "ankle": ("ajc ankle talus foot", "ajc anklejc tio foot4x4 ankle"),
}
# A point named after any other of the hip's bones is a marker halfway down the thigh.
_AT_THE_HIP = "hjc hip upleg upperleg"
# Words after a name that say nothing about which joint it is.
_SUFFIXES = {"jnt", "joint", "jc", "bone", "bind", "def", "study"}


def sided_spellings(side: str, words: str) -> list[str]:
    """Return each of `words` with the side, or its initial, before and after it."""
    return [
        spelling
        for word in words.split()
        for spelling in (side + word, side[0] + word, word + side, word + side[0])
    ]


def _limb_spellings(kind: int) -> dict[str, list[str]]:
    return {
        f"{side}_{joint}": sided_spellings(side, words[kind])
        for side in ("left", "right")
        for joint, words in _BONES_AND_POINTS.items()
    }


_BONES = {"neck": ["lowerneck", "necklower", "neck", "necktwist"], "head": ["head", "skull"]}
_BONES |= _limb_spellings(0)
_POINTS = {"neck": ["neck", "neck4x4"], "head_top": ["headtop", "tophead", "head"]}
_POINTS |= _limb_spellings(1)
_KNOWN = {spelling for spellings in _BONES.values() for spelling in spellings}
# Joints that a skeleton with an "UpperLeg" names no bone after. It may have a "Shoulder", which is
# its collarbone, and a "Wrist" or an "Ankle".
_CENTRES = {
    spelling
    for joint, spellings in _limb_spellings(1).items()
    for spelling in spellings
    if joint.endswith(("hip", "knee", "elbow"))
}
_THIGH_ENDS = ("left_hip", "right_hip", "left_knee", "right_knee")


def _spell(name: str) -> tuple[int, str]:
    """Return how many numbers, prefixes and suffixes hide a known name in `name`, and that name."""
    pieces = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)
    words = [piece.lower() for piece in pieces if not piece.isdigit()]
    while words and words[-1] in _SUFFIXES:
        words.pop()
    for start in range(len(words)):
        if (spelling := "".join(words[start:])) in _KNOWN:
            return len(pieces) - len(words[start:]), spelling
    return 0, ""


def _index(names: Sequence[str]) -> dict[str, int]:
    """Return the position in `names` of each known spelling."""
    candidates = [(*_spell(name), position) for position, name in enumerate(names)]
    # The plainest name wins, so that "foot_l" beats a control such as "ik_foot_l".
    return {spelling: position for _, spelling, position in sorted(candidates, reverse=True)}


def recognise_joints(names: Sequence[str]) -> dict[str, int]:
    """Return the index in `names` of each of the body's joints that is there."""
    index = _index(names)
    for side in "lr":
        # Acclaim skeletons split the forearm, and their "wrist" is its second half.
        if f"{side}radius" in index and f"{side}hand" in index:
            index.pop(f"{side}wrist", None)
    found: dict[str, int] = {}
    # From the ends inwards, so that "LeftLeg" is the knee unless a "LeftShin" is.
    for joint, spellings in reversed(_BONES.items()):
        free = (index[s] for s in spellings if s in index and index[s] not in found.values())
        if (position := next(free, None)) is not None:
            found[joint] = position
    return found


def find_hips(names: Sequence[str]) -> list[int]:
    """Return the indices of the left and right hip among the `names` of points, or nothing."""
    index = _index(names)
    for pair in zip(
        sided_spellings("left", _AT_THE_HIP), sided_spellings("right", _AT_THE_HIP), strict=True
    ):
        if set(pair) <= set(index):
            return [index[spelling] for spelling in pair]
    return []


def find_joints(names: Sequence[str], given: Mapping[str, str] | None = None) -> dict[str, int]:
    """Return the index in `names` of each joint that the body needs; `given` names override."""
    found = recognise_joints(names) | _given_joints(names, given, _BONES, "joint")
    # One joint can turn both the neck and the head. With no head, the last of the neck's does.
    if "neck" in found:
        necks = [i for i, name in enumerate(names) if _spell(name)[1] in _BONES["neck"]]
        found.setdefault("head", max([found["neck"], *necks]))
    elif "head" in found:
        found["neck"] = found["head"]
    if missing := [joint for joint in _BONES if joint not in found]:
        raise ValueError(
            f"cannot tell which of its joints are {', '.join(missing)}. "
            f"Name them, as in joints={{{missing[0]!r}: 'ItsName'}}"
        )
    return found


def match_centres(
    names: Sequence[str], seen: np.ndarray, given: Mapping[str, str] | None
) -> dict[str, int]:
    """Return the index in `names` of each joint centre among the points that were `seen`.

    The whole name must match, but for a subject's prefix: "r_knee_study" is a skin marker.
    """
    found = _given_joints(names, given, _POINTS, "point")
    found = _skeleton_centres(names, found) | found
    plain = [_plain(name) if is_seen else "" for name, is_seen in zip(names, seen, strict=True)]
    for joint, spellings in _POINTS.items():
        if joint not in found and (best := next(filter(plain.__contains__, spellings), None)):
            if plain.count(best) > 1:
                raise ValueError(f"it has several points for {joint}; choose one with joints=")
            found[joint] = plain.index(best)
    return found


def _plain(name: str) -> str:
    return re.sub("jointcent(er|re)", "jc", re.sub(r".*:|[\W_]", "", name.lower()))


def _skeleton_centres(names: Sequence[str], given: Mapping[str, int]) -> dict[str, int]:
    """Return the joints at which bones start, or nothing if the points are no skeleton's bones.

    Beside a point that is a joint by its name or by `given`, "UpperLeg" is a marker on the thigh.
    """
    bones = {joint: index for joint, index in recognise_joints(names).items() if joint in _POINTS}
    has_thigh = not set(_index(names)).isdisjoint(sided_spellings("left", "upleg upperleg"))
    agree = [given[joint] == bones[joint] for joint in _THIGH_ENDS if joint in given.keys() & bones]
    are_bones = all(agree) if agree else _CENTRES.isdisjoint(map(_plain, names))
    return bones if has_thigh and are_bones else {}


def _given_joints(
    names: Sequence[str], given: Mapping[str, str] | None, keys: Collection[str], kind: str
) -> dict[str, int]:
    given = given or {}
    if unknown := sorted(set(given) - set(keys)):
        raise ValueError(f"joints has unknown keys {unknown}; use {', '.join(keys)}")
    if absent := sorted(set(given.values()) - set(names)):
        raise ValueError(f"it has no {kind} named {', '.join(absent)}")
    return {joint: names.index(name) for joint, name in given.items()}
