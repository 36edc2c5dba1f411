"""Bringing the state of an estimator from an earlier format up to the current one."""

from collections.abc import Callable
from typing import Any

State = dict[str, Any]

_FORMAT_1_MEASURES = (
    *("cadence_hz", "speed_over_height", "step_over_height", "distance_over_height", "bob", "sway"),
    *("ceiling_over_height", "door_over_height", "width_over_height"),
    *("nod_deg", "swing_deg", "rock_deg"),
)
# Whatever step follows the transformer was fitted on just these.
_FORMAT_1_COLUMNS = (
    *(*_FORMAT_1_MEASURES, "pitch_deg", "fov"),
    *(f"{name}_error" for name in (*_FORMAT_1_MEASURES, "focal")),
    *("activity", "refusal", "portrait", "known_speed", "known_distance"),
)
_FORMAT_1_APPEARANCE = {
    "slopes": "coefficients",
    "level": "intercept",
    "span": "subspace",
    "reach": "novelty_threshold",
}


def migrate(class_name: str, state: State, version: int) -> State:
    """Return the state that a file of this format version means."""
    for last_version, name, step in _STEPS:
        if version <= last_version and class_name == f"sk_egoheight.{name}":
            state = step(state)
    return state


def _name_the_columns(state: State) -> State:
    return state | {"columns": _FORMAT_1_COLUMNS}


def _nest_the_lessons(state: State) -> State:
    state = _name_the_columns(state)
    if (lessons := state.pop("lessons_", None)) is None:
        return state
    model = {"median": lessons.pop("typical"), "deviation": lessons.pop("spread")}
    if looks := lessons.pop("looks", None):
        model["appearance"] = {_FORMAT_1_APPEARANCE.get(k, k): v for k, v in looks.items()}
    if lessons:
        model |= {"orientations": lessons.pop("orientations"), "geometry": lessons}
    else:
        state["columns"] = ()
    return state | {"model_": model}


# The last format that needs each step, the class, and the step.
_STEPS: list[tuple[int, str, Callable[[State], State]]] = [
    (1, "WalkGeometryTransformer", _name_the_columns),
    (1, "GeometricHeightRegressor", _nest_the_lessons),
]
