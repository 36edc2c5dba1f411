"""Finding the body's joints among the names that a motion file uses."""

import re
from collections.abc import Mapping, Sequence

# Best first: "LeftShoulder" is the collarbone wherever there is also a "LeftArm".
_SYNONYMS = {
    "shoulder": "upperarm uparm uarm armupper humerus shldr shldrbend sjc arm shoulder",
    "elbow": "forearm forearmbend farm lowerarm lowarm loarm armlower radius ejc elbow",
    "wrist": "wjc wrist hand",
    "hip": "upleg upperleg legupper thigh thighbend femur leg hjc hip",
    "knee": "lowleg lowerleg loleg leglower foreleg shin shank calf tibia kjc knee leg",
    "ankle": "ajc ankle talus foot",
}
# Among points, the other names of the hip are those of markers halfway down the thigh.
_HIP_CENTRES = "hjc hip upleg upperleg"
# Words after a name that say nothing about which joint it is.
_SUFFIXES = {"jnt", "joint", "jc", "bone", "bind", "def", "study"}


def sided_spellings(side: str, words: str) -> list[str]:
    """Return each of `words` with the side, or its initial, before and after it."""
    return [
        spelling
        for word in words.split()
        for spelling in (side + word, side[0] + word, word + side, word + side[0])
    ]


_SPELLINGS = {
    "neck": ["lowerneck", "necklower", "neck"],
    "head": ["head", "skull"],
    **{
        f"{side}_{joint}": sided_spellings(side, words)
        for side in ("left", "right")
        for joint, words in _SYNONYMS.items()
    },
}
_KNOWN = {spelling for spellings in _SPELLINGS.values() for spelling in spellings}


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
    for joint, spellings in reversed(_SPELLINGS.items()):
        free = (index[s] for s in spellings if s in index and index[s] not in found.values())
        if (position := next(free, None)) is not None:
            found[joint] = position
    return found


def find_hips(names: Sequence[str]) -> list[int]:
    """Return the indices of the left and right hip among the `names` of points, or nothing."""
    index = _index(names)
    for pair in zip(
        sided_spellings("left", _HIP_CENTRES), sided_spellings("right", _HIP_CENTRES), strict=True
    ):
        if set(pair) <= set(index):
            return [index[spelling] for spelling in pair]
    return []


def find_joints(names: Sequence[str], given: Mapping[str, str] | None = None) -> dict[str, int]:
    """Return the index in `names` of each joint that the body needs; `given` names override."""
    given = dict(given or {})
    if unknown := sorted(set(given) - set(_SPELLINGS)):
        raise ValueError(f"joints has unknown keys {unknown}; use {', '.join(_SPELLINGS)}")
    if absent := sorted(set(given.values()) - set(names)):
        raise ValueError(f"it has no joint named {', '.join(absent)}")
    found = recognise_joints(names) | {joint: names.index(name) for joint, name in given.items()}
    # One joint can turn both the neck and the head. With no head, the last of the neck's does.
    if "neck" in found:
        necks = [i for i, name in enumerate(names) if _spell(name)[1] in _SPELLINGS["neck"]]
        found.setdefault("head", max([found["neck"], *necks]))
    elif "head" in found:
        found["neck"] = found["head"]
    if missing := [joint for joint in _SPELLINGS if joint not in found]:
        raise ValueError(
            f"cannot tell which of its joints are {', '.join(missing)}. "
            f"Name them, as in joints={{{missing[0]!r}: 'ItsName'}}"
        )
    return found
