"""Bringing the state of an estimator from an earlier format up to the current one."""

import math
from collections.abc import Callable
from typing import Any

from sk_egoheight._utils.extras import import_extra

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
_FORMAT_2_PIXEL_RANGE = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}
_FORMAT_2_PROCESS = {
    "encoding": {"owners": "output_indices", "typical": "output_means", "spreads": "output_stds"},
    "posterior": {"slopes": "linear_weights", "scales": "length_scales"},
    "calibration": {"guide": "reference_column", "floor": "min_variance"}
    | {"gains": "variance_factors", "factors": "std_factors"},
}


def migrate(class_name: str, state: State, version: int) -> State:
    """Return the state that a file of this format version means."""
    for last_version, name, step in _STEPS:
        if version <= last_version and class_name == name:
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


def _keep_the_pixel_range(state: State) -> State:
    """The next step was fitted on what the processor's settings said, not on what it does."""
    unset = [name for name in ("mean", "std") if state[name] is None]
    if state["model"] == "alexnet" or not unset:
        return state
    reader = import_extra("transformers", "transformers").ImageProcessingMixin
    settings, _ = reader.get_image_processor_dict(state["model"])
    if not settings.get("do_normalize", True):
        settings = {"image_mean": (0, 0, 0), "image_std": (1, 1, 1)}
    settings = _FORMAT_2_PIXEL_RANGE | settings
    return state | {name: tuple(settings[f"image_{name}"]) for name in unset}


def _rename_the_process(state: State) -> State:
    for part, names in _FORMAT_2_PROCESS.items():
        if arrays := state.get("_state", {}).get(part):
            state["_state"][part] = {names.get(key, key): value for key, value in arrays.items()}
    return state


def _rename_the_occupancy(state: State) -> State:
    if "haunt" in (background := state.get("background_") or {}):
        background["occupancy"] = background.pop("haunt")
    return state


def _list_the_classes(state: State) -> State:
    """scikit-learn 1.6 derives them when asked, and later ones expect them to be there."""
    if binarizer := state.get("_label_binarizer"):
        state.setdefault("classes_", binarizer.classes_)
    return state


def _name_the_fill_type(state: State) -> State:
    """scikit-learn 1.6 has one type for fitting and filling, and later ones have two."""
    return {"_fill_dtype": state["_fit_dtype"]} | state if "_fit_dtype" in state else state


# The last format that needs each step, the class, and the step.
_STEPS: list[tuple[float, str, Callable[[State], State]]] = [
    (1, "sk_egoheight.WalkGeometryTransformer", _name_the_columns),
    (1, "sk_egoheight.GeometricHeightRegressor", _nest_the_lessons),
    (2, "sk_egoheight.CNNFeatureTransformer", _keep_the_pixel_range),
    (2, "sk_egoheight.GaussianProcessPoseRegressor", _rename_the_process),
    (2, "sk_egoheight.PersonCropper", _rename_the_occupancy),
    (math.inf, "sklearn.linear_model.RidgeClassifier", _list_the_classes),
    (math.inf, "sklearn.linear_model.RidgeClassifierCV", _list_the_classes),
    (math.inf, "sklearn.impute.SimpleImputer", _name_the_fill_type),
]
