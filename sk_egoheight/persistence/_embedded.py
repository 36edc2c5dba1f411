"""Estimators of scikit-learn whose parts have no public form, embedded through skops."""

from typing import Any

from sk_egoheight.persistence._names import find_public, public_path

# Parts that hold only numbers: of trees, neighbours, optimisers, calibrators, imputers and splines.
_INTERNALS = {
    *("Tree", "TreePredictor", "_BisectingTree", "KDTree", "BallTree", "EuclideanDistance64"),
    *("ManhattanDistance64", "ChebyshevDistance64", "MinkowskiDistance64"),
    *("AdamOptimizer", "SGDOptimizer", "_CalibratedClassifier", "_SigmoidCalibration"),
    *("_TemperatureScaling", "_BinaryGaussianProcessClassifierLaplace", "_ConstantPredictor"),
    *("_BinMapper", "_ImputerTriplet", "BSpline"),
}
_PLAIN = {
    "numpy.dtype",
    "numpy.random._generator.Generator",
    "scipy._lib.array_api_compat.numpy._aliases.asarray",
}


def embed(estimator: Any) -> bytes | None:
    """Return the estimator as skops writes it, if that can be loaded without running code."""
    import skops.io
    from skops.io.exceptions import UnsupportedTypeException

    try:
        blob = skops.io.dumps(estimator)
    except (UnsupportedTypeException, TypeError):
        return None
    return blob if all(map(_is_harmless, skops.io.get_untrusted_types(data=blob))) else None


def extract(blob: bytes) -> Any:
    """Return the estimator that `embed` wrote."""
    import skops.io

    names = skops.io.get_untrusted_types(data=blob)
    return skops.io.loads(blob, trusted=list(filter(_is_harmless, names)))


def _is_harmless(path: str) -> bool:
    """Whether we accept a type for which skops does not vouch."""
    module, _, name = path.rpartition(".")
    if "__" in module:  # Importing a package's __main__ runs it.
        return False
    if module.startswith(("sklearn.", "scipy.interpolate.")) and name in _INTERNALS:
        return True
    if module in ("sklearn._loss.loss", "sklearn._loss._loss", "sklearn._loss.link"):
        return True
    return path in _PLAIN or find_public(public_path(module, name)) is not None
