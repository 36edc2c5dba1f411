"""Opening a model file for one task."""

from typing import Any

from sklearn.base import is_classifier

from sk_egoheight.persistence._files import load_model


def open_model(
    path: str, task: str, trusted: Any = (), **params: Any
) -> tuple[Any, dict[str, Any]]:
    """Load a model for "height" or "pose" with its notes, and set `params` on each of its steps."""
    model, notes = load_model(path, trusted=trusted, return_notes=True)
    if notes.get("task", task) != task or not hasattr(model, "predict"):
        raise ValueError(f"{path}: this is not a {task} model")
    check_regressor(model, path)
    names = {name: name.rpartition("__")[2] for name in model.get_params()}
    # A Pipeline's own `memory` is not the per-video cache, and goes stale when a file changes.
    own = {name: params[key] for name, key in names.items() if key in params and name != "memory"}
    return model.set_params(**own), notes


def check_regressor(model: Any, name: str) -> None:
    if is_classifier(model):
        raise ValueError(f"{name}: this model gives classes, and a regressor is needed")
