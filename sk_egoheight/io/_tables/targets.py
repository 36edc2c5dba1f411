"""Telling from its header whether a column of a pose table is an angle or a position."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from sk_egoheight.io._motion.record import MotionError
from sk_egoheight.io._tables.names import DEGREES, METRES, column_key, words
from sk_egoheight.io._tables.numbers import has_value
from sk_egoheight.io._tables.table import Table

CONFIDENCE_WORDS = {"conf", "confidence", "score", "visibility", "vis", "likelihood", "prob"}
_QUALITY_WORDS = {*CONFIDENCE_WORDS, "std", "sd", "error", "residual", "presence", "ncams"}
_DERIVED = re.compile(
    r"\b(vel|velocity|speed|acc|accel|acceleration"
    r"|(moment|force|power|torque)s?|(deg|rad|m|mm) s)\b"
)
_ANGLE = re.compile(
    r"angle|rotation|euler|flexion|duction|extension|bending|obliquity|pronation"
    r"|\b(rot|yaw|pitch|roll|twist|tilt|list|flex|add|abd|dev|pro sup|supination|r[xyz]$)"
)
_TRANSLATION = re.compile(r"position|translation|\b(pos|trans|t[xyz])\b")
_AXIS_FIRST = re.compile(r"([xyz])(?:_|(?=\d))(.+)(?<!_[xyz])")
_AXIS_LAST = re.compile(r"(.+?)_?([xyz])")


@dataclass(frozen=True, eq=False)
class Target:
    """`is_angle` is None where the header does not say."""

    column: str
    name: str
    unit: str
    is_angle: bool | None


def choose_targets(
    table: Table, columns: list[str], angular: bool | None
) -> tuple[list[Target], str]:
    """Return the angles or the positions among `columns`, and the unit that they will have."""
    found: list[Target] = []
    derived: list[Target] = []
    for column in columns:
        target, parts = _target(column, table.headers[column]), words(table.headers[column])
        if _QUALITY_WORDS.isdisjoint(parts) and (
            table.has_numbers(column)
            or (target.unit and not any(map(has_value, table.text(column))))
        ):
            (derived if _DERIVED.search(" ".join(parts)) else found).append(target)
    table.note([target.column for target in derived], "it is neither an angle nor a position")
    found, points = _name_points(found)
    angles = [target for target in found if target.is_angle]
    # With no angle beside it, `knee_position` might be one.
    stated = [t for t in found if t.is_angle is False and (t.unit or angles)]
    positions = [t for t in found if t in stated or (t in points and not t.is_angle)]
    bare = [target for target in found if target not in angles and target not in positions]

    if angular is None:
        angular = _is_angular(table, angles, positions, bare)
    if angular:  # Alone, `hip_x`, `hip_y` and `hip_z` may well be angles.
        chosen = [*angles, *bare] if angles else [target for target in found if not target.unit]
    else:
        chosen = positions if points.intersection(positions) else [*positions, *bare]
    if not chosen:
        kind = ("an angle" if angular else "a position") if found else "an angle or a position"
        raise MotionError(f"{table.path}: no column holds {kind}")
    unstated = [target.column for target in found if not target.unit and target not in chosen]
    table.note(unstated, f"it is not {'an angle' if angular else 'a position'}")
    if len({target.name for target in chosen}) < len(chosen):
        twice = Counter(target.name for target in chosen).most_common(1)[0][0]
        both = " and ".join(table.headers[t.column] for t in chosen if t.name == twice)
        raise MotionError(f"{table.path}: both {both} give {twice}. Keep one")
    unitless = [table.headers[target.column] for target in chosen if not target.unit]
    if not angular and 0 < len(unitless) < len(chosen):
        raise MotionError(f"{table.path}: {unitless[0]} needs a unit, such as m, cm or mm")
    unit = "deg" if angular else "" if unitless else "m"
    return [target for target in found if target in chosen], unit


def _target(column: str, header: str) -> Target:
    name, _, unit = column_key(re.sub("[°º]", " deg", header)).rpartition("_")
    if name and (unit in DEGREES or unit in METRES):
        return Target(column, name, unit, unit in DEGREES)
    text = " ".join(words(header))
    is_angle = False if _TRANSLATION.search(text) else True if _ANGLE.search(text) else None
    return Target(column, column, "", is_angle)


def _name_points(targets: list[Target]) -> tuple[list[Target], set[Target]]:
    """Call `x_knee` and `kneeX` `knee_x`, if y and z are there too. Also return all such."""
    axes: dict[tuple[str, bool], dict[str, Target]] = {}
    for target in targets:
        if match := _AXIS_FIRST.fullmatch(target.name):
            axes.setdefault((match[2], bool(target.is_angle)), {})[match[1]] = target
        elif match := _AXIS_LAST.fullmatch(target.name):
            axes.setdefault((match[1], bool(target.is_angle)), {})[match[2]] = target
    renamed = {
        target: target if is_angle else replace(target, name=f"{point}_{axis}")
        for (point, is_angle), point_axes in axes.items()
        for axis, target in point_axes.items()
        if len(point_axes) == 3
    }
    return [renamed.get(target, target) for target in targets], set(renamed.values())


def _is_angular(
    table: Table, angles: list[Target], positions: list[Target], bare: list[Target]
) -> bool:
    if positions and not angles and all(target.unit for target in positions):
        return False
    if bare:
        raise MotionError(
            f"{table.path}: cannot tell whether {table.headers[bare[0].column]} is an angle. "
            "End every target's header in _deg, or say what the table holds with angular=True or "
            "False (--angles or --positions)"
        )
    # A root's translation beside joint angles, as OpenSim and BVH have it, is not ambiguous.
    unsure = [target for target in positions if target.is_angle is None]
    if angles and unsure:
        angle, position = (table.headers[targets[0].column] for targets in (angles, unsure))
        raise MotionError(
            f"{table.path}: {angle} looks like an angle, in a table of points. Choose with "
            f"angular=True or False (--angles or --positions), or add units, as in {position} (mm)"
        )
    return bool(angles)
