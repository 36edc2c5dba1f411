"""What the transformers share. `ImageTransformer` is public here, but serves lower layers too."""

from collections.abc import Callable
from inspect import signature
from typing import Any

from sklearn.utils import Tags
from sklearn.utils.validation import check_non_negative, validate_data

from sk_egoheight._core.base import ImageTransformer
from sk_egoheight._core.rows import is_table


class GreyLevelTransformer(ImageTransformer):
    """The base of the descriptors for which black and white have a meaning.

    It tells scikit-learn that a table of pixels runs from 0 upwards, and holds it to that.
    """

    def _check(self, X: Any, reset: bool) -> list[Any]:
        if is_table(X):
            check_non_negative(validate_data(self, X, reset=reset), type(self).__name__)
        return super()._check(X, reset)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


def call_with_params(function: Callable[..., Any], batch: Any, transformer: Any) -> Any:
    """Describe `batch` by `function`, whose options are the parameters of the same names."""
    _, *options = signature(function).parameters
    return function(batch, **{name: getattr(transformer, name) for name in options})
