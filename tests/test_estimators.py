"""Every public estimator passes scikit-learn's checks, and the same contract on real shapes."""

import importlib
import inspect
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import estimator_checks_generator

import sk_egoheight as sk
from sk_egoheight._core.base import VideoTransformer
from sk_egoheight._core.cache import clear_memory_cache
from sk_egoheight._core.rows import ragged
from tests.footage import panning

LISTS = [
    importlib.import_module(f"tests.contract.{path.stem}")
    for path in sorted((Path(__file__).parent / "contract").glob("*.py"))
]
INSTANCES = [estimator for module in LISTS for estimator in module.INSTANCES]
EXPECTED_FAILURES, REAL_ROWS, TARGETS = (
    {name: value for module in LISTS for name, value in getattr(module, table, {}).items()}
    for table in ("EXPECTED_FAILURES", "REAL_ROWS", "TARGETS")
)
HEIGHTS = np.array([95.0, 130, 170, 100, 135, 175])


def name_of(estimator):
    return type(estimator).__name__


def test_every_public_estimator_is_checked():
    public = [getattr(sk, name) for name in sk.__all__]
    found = {kind for kind in public if inspect.isclass(kind) and issubclass(kind, BaseEstimator)}
    assert found - {sk.ImageTransformer} == set(map(type, INSTANCES))


def test_each_list_is_named_after_the_subpackage_of_its_estimators():
    for module in LISTS:
        homes = {type(estimator).__module__.split(".")[1] for estimator in module.INSTANCES}
        assert homes == {module.__name__.rpartition(".")[2]}


def common_checks():
    # An estimator that takes no table gets one check only, so the tests below stand in.
    for listed in filter(lambda e: get_tags(e).input_tags.two_d_array, INSTANCES):
        for estimator, check in estimator_checks_generator(listed):
            name = getattr(check, "func", check).__name__
            reason = EXPECTED_FAILURES.get(name_of(listed), {}).get(name)
            marks = [pytest.mark.xfail(reason=reason, strict=True)] if reason else []
            yield pytest.param(estimator, check, marks=marks, id=f"{name_of(listed)}-{name}")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("estimator", "check"), list(common_checks()))
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def videos():
    return ragged(
        sk.Video(panning(4 + 2 * (seed % 2), seed=seed, velocity=(0.03 * seed, 0.02)), fps=15)
        for seed in range(6)
    )


def images():
    return ragged(video.source[0] for video in videos())


def real_cases():
    for estimator in INSTANCES:
        name = name_of(estimator)
        if name in REAL_ROWS:
            kinds = {"rows": REAL_ROWS[name]}
        elif isinstance(estimator, VideoTransformer):
            kinds = {"videos": videos}
        elif isinstance(estimator, sk.ImageTransformer):
            kinds = {"images": images, "frames": lambda: sk.FrameSampler(30).transform(videos())}
        elif name.startswith("TwoStream"):
            kinds = {"clips": lambda: sk.OpticalFlowStacker().transform(videos())}
        elif name == "BagOfVisualWords":
            kinds = {"sets": lambda: sk.HarrisSIFTTransformer().transform(images())}
        elif name.startswith("Video"):
            frames = lambda: sk.FrameSampler().transform(videos())  # noqa: E731
            kinds = {
                "frames": lambda frames=frames: sk.PixelTransformer(size=4).transform(frames())
            }
        elif name == "GaussianProcessPoseRegressor":
            kinds = {"features": lambda: sk.HOGTransformer().transform(images())}
        else:
            kinds = {"frames": lambda: ragged(sk.Frame(video, 3) for video in videos())}
        for kind, make_rows in kinds.items():
            yield pytest.param(estimator, make_rows, id=f"{name}-{kind}")


def answers(estimator, X):
    clear_memory_cache()
    return (estimator.predict if hasattr(estimator, "predict") else estimator.transform)(X)


def assert_same(found, expected):
    assert len(found) == len(expected)
    if np.asarray(expected).dtype == object:
        for row, expected_row in zip(found, expected, strict=True):
            assert_same(row, expected_row) if np.ndim(row) else np.testing.assert_equal(
                row, expected_row
            )
    else:
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("estimator", "make_rows"), list(real_cases()))
def test_the_contract_on_real_shapes(estimator, make_rows, tmp_path, request):
    if isinstance(estimator, sk.KeypointTransformer):
        request.getfixturevalue("real_data")  # For the networks' weights, and a person.
    X = make_rows()
    y = sk.bin_heights(HEIGHTS) if is_classifier(estimator) else HEIGHTS
    y = TARGETS.get(name_of(estimator), y)
    model = clone(estimator)
    params = model.get_params()
    assert model.fit(X, y) is model
    assert all(value is params[key] for key, value in model.get_params().items())
    expected = answers(model, X)
    assert len(expected) == len(X)

    assert_same(answers(clone(model).fit(X, y), X), expected)
    assert_same(answers(pickle.loads(pickle.dumps(model)), X), expected)
    order = [4, 0, 5, 2, 1, 3]
    assert_same(answers(model, X[order]), expected[order])
    for row in (0, 5):
        assert_same(answers(model, X[[row]]), expected[[row]])
    if name_of(model) != "CNNFeatureTransformer":  # Listed with a torch module, which is code.
        sk.save_model(model, tmp_path / "model")
        assert_same(answers(sk.load_model(tmp_path / "model"), X), expected)
