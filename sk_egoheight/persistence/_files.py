"""Model files: safetensors, with the model's structure as JSON in the header."""

import json
import os
from typing import Any

import numpy as np
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

import sk_egoheight
from sk_egoheight._utils.atomic import atomic_path
from sk_egoheight.persistence._decoding import Decoder
from sk_egoheight.persistence._encoding import UnsavableError, encode
from sk_egoheight.persistence._names import find_trusted

FORMAT_VERSION = 3


def save_model(model: Any, path: str | os.PathLike[str], *, notes: Any = None) -> None:
    """Write an estimator or a pipeline to one file, atomically.

    The file holds numbers, text and the names of classes and functions, but no code.
    Each `memory` parameter is stored as None.

    Parameters
    ----------
    model : estimator
        What to save. An estimator or a function of your own is stored by its name, and has to be
        named as `trusted` in :func:`load_model`.
    path : path
        Where to write it. An existing file is replaced only once the new one is whole.
    notes : dict, optional
        Numbers, text and arrays to keep with the model.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sk_egoheight import FrameSampler, load_model, save_model
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(FrameSampler(step=5), pathlib.Path(folder, "sampler.model"))
    ...     load_model(pathlib.Path(folder, "sampler.model"))
    FrameSampler(step=5)
    """
    arrays: dict[str, np.ndarray] = {}
    try:
        tree = json.dumps(encode((model, notes or {}), arrays))
    except UnsavableError as error:
        hint = ". Save its best_estimator_" if hasattr(model, "best_estimator_") else ""
        raise ValueError(
            f"{path}: the model holds {error}, which cannot be loaded without running code{hint}"
        ) from error
    header = {
        "format": "sk_egoheight",
        "format_version": str(FORMAT_VERSION),
        "written_by": sk_egoheight.__version__,
        "tree": tree,
        "checksum": _checksum(tree, arrays, FORMAT_VERSION),
    }
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        file.write(save(arrays, header))
        file.flush()
        os.fsync(file.fileno())


def load_model(
    path: str | os.PathLike[str], *, trusted: Any = (), return_notes: bool = False
) -> Any:
    """Read a file written by :func:`save_model`. No code from the file is run.

    Parameters
    ----------
    path : path
        The model file.
    trusted : list of class, function or str, optional
        Your own classes and functions that the model holds, or their full names, such as
        ``"features.EdgeBalance"``. Their code is run on the file's values.
    return_notes : bool, default=False
        Also return the notes that were saved with it.

    Returns
    -------
    estimator, or (estimator, dict)
        The model as it was saved.

    Raises
    ------
    ValueError
        If the file is damaged, needs code that is not trusted, or holds an estimator that answers
        differently under the installed scikit-learn.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sk_egoheight import FrameSampler, load_model, save_model
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sampler.model")
    ...     save_model(FrameSampler(), path, notes={"place": "hallway"})
    ...     load_model(path, return_notes=True)
    (FrameSampler(), {'place': 'hallway'})
    """
    if not os.path.isfile(path):
        raise FileNotFoundError(f"{path}: no such file")
    try:
        with safe_open(os.fspath(path), "numpy") as file:
            header = file.metadata() or {}
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        if header.get("format") != "sk_egoheight":
            raise ValueError("another program wrote it")
        if (version := int(header["format_version"])) > FORMAT_VERSION:
            raise ValueError(
                f"it has format version {version}, and this release reads "
                f"up to {FORMAT_VERSION}. Upgrade sk_egoheight"
            )
        if header["checksum"] != _checksum(header["tree"], arrays, version):
            raise ValueError("it is damaged")
        tree, own_names = _parse(header["tree"])
        model, notes = Decoder(arrays, version, find_trusted(own_names, trusted)).decode(tree)
    except SafetensorError as error:
        raise ValueError(f"{path}: not a model file, or a truncated one") from error
    except (ValueError, KeyError, TypeError, AttributeError, ImportError) as error:
        raise ValueError(f"{path}: cannot load the model: {error}") from error
    return (model, notes) if return_notes else model


def _parse(text: str) -> tuple[Any, set[str]]:
    """Return the tree, and the names in it of a user's own classes and functions."""
    names = set()

    def note(node: dict[str, Any]) -> dict[str, Any]:
        if "needs_trust" in node:
            names.add(node["needs_trust"])
        return node

    return json.loads(text, object_hook=note), names


def _checksum(tree: str, arrays: dict[str, np.ndarray], version: int) -> str:
    digest = xxhash.xxh3_128(tree.encode())
    for key in sorted(arrays):
        if version >= 3:
            digest.update(f"{key} {arrays[key].dtype.name} {arrays[key].shape}".encode())
        digest.update(arrays[key].tobytes())
    return digest.hexdigest()
