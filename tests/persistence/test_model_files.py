import errno
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from safetensors import safe_open
from scipy.sparse import csr_matrix
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LassoCV, Ridge, TweedieRegressor
from sklearn.model_selection import GridSearchCV, KFold, RepeatedKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    SplineTransformer,
    StandardScaler,
)
from sklearn.random_projection import SparseRandomProjection
from sklearn.svm import SVR

from sk_egoheight import FrameSampler, TwoStreamRegressor, VideoRegressor, load_model, save_model
from sk_egoheight.persistence import _files

leaves = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | hnp.arrays(
        st.sampled_from(["?", "u1", "i8", "f4", "f8", "U3"]),
        hnp.array_shapes(min_dims=0, min_side=0),
    )
    | st.floats(width=32).map(np.float32)
    | st.sampled_from([np.dtype("f4"), np.dtype(object), np.float32, float, slice(1, None), {3}])
)
trees = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(st.text() | st.integers(), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(trees)
def test_plain_values_come_back_exactly(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "notes.model"
    save_model(Ridge(), path, notes={"value": value})
    found = load_model(path, return_notes=True)[1]["value"]
    np.testing.assert_equal(found, value)
    assert repr(found) == repr(value)


@pytest.mark.parametrize(
    "inner",
    [
        make_pipeline(StandardScaler(), SVR()),
        RandomForestRegressor(3, random_state=np.random.RandomState(0)),
        KNeighborsRegressor(2),
        LassoCV(cv=KFold(2)),
        LassoCV(cv=RepeatedKFold(n_splits=2, n_repeats=1)),
        make_pipeline(SimpleImputer(add_indicator=True), KBinsDiscretizer(2), Ridge()),
        make_pipeline(SplineTransformer(), SparseRandomProjection(2), Ridge()),
        make_pipeline(SelectKBest(f_regression, k=2), GaussianProcessRegressor(RBF() + 1)),
        make_pipeline(make_column_transformer((StandardScaler(), slice(2))), TweedieRegressor()),
        TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=np.expm1),
        HistGradientBoostingRegressor(max_iter=2, min_samples_leaf=2),
        MLPRegressor(hidden_layer_sizes=(2,), tol=1),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_estimators_predict_the_same(tmp_path, inner):
    videos = list(np.random.default_rng(0).normal(size=(6, 4, 3)))
    model = VideoRegressor(inner).fit(videos, np.arange(6))
    save_model(model, tmp_path / "m")
    np.testing.assert_array_equal(load_model(tmp_path / "m").predict(videos), model.predict(videos))


def test_a_sparse_matrix_keeps_the_order_of_its_entries(tmp_path):
    matrix = csr_matrix(([1.0, 2.0, 3.0], [2, 0, 1], [0, 3]))
    save_model(Ridge(), tmp_path / "m", notes={"matrix": matrix})
    found = load_model(tmp_path / "m", return_notes=True)[1]["matrix"]
    assert found.indices.tolist() == [2, 0, 1]
    assert found[0, 2] == 1


def test_files_name_public_classes_and_no_cache_folder(tmp_path):
    model = make_pipeline(FrameSampler(memory="/secret/place"), VideoRegressor(Ridge()))
    save_model(model, tmp_path / "m")
    with safe_open(tmp_path / "m", "numpy") as file:
        tree = file.metadata()["tree"]
    assert '"sk_egoheight.FrameSampler"' in tree
    assert '"sklearn.linear_model.Ridge"' in tree
    assert "._" not in tree
    assert "secret" not in tree


@pytest.mark.parametrize(
    ("device", "loaded"), [("cuda:7", "auto"), ("mps", "auto"), ("cpu:0", "cpu")]
)
def test_a_model_from_another_machines_gpu_predicts(tmp_path, device, loaded):
    X = np.random.default_rng(0).normal(size=(6, 3))
    model = TwoStreamRegressor(epochs=1).fit(X, X[:, 0])
    expected = model.predict(X)
    save_model(model.set_params(device=device), tmp_path / "m")
    assert model.device == device
    assert load_model(tmp_path / "m").device == loaded
    np.testing.assert_allclose(load_model(tmp_path / "m").predict(X), expected, atol=1e-5)


def test_routing_requests_are_kept(tmp_path):
    with config_context(enable_metadata_routing=True):
        save_model(Ridge().set_fit_request(sample_weight="w"), tmp_path / "m")
    assert load_model(tmp_path / "m").get_metadata_routing().fit.requests == {"sample_weight": "w"}


def test_a_search_points_to_its_best_estimator(tmp_path):
    search = GridSearchCV(Ridge(), {"alpha": [1]}, cv=2).fit(np.eye(4), np.arange(4))
    with pytest.raises(ValueError, match="best_estimator_"):
        save_model(search, tmp_path / "m")


@pytest.mark.parametrize("function", [os.system, lambda X: X])
def test_code_cannot_be_saved(tmp_path, function):
    with pytest.raises(ValueError, match="without running code"):
        save_model(make_pipeline(FunctionTransformer(function)), tmp_path / "m")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name",
    [
        *("subprocess.Popen", "subprocess:Popen", "builtins.eval", "numpy.load"),
        *("sk_egoheight.save_model", "sklearn.datasets.fetch_openml"),
        "sklearn.metrics.pairwise.Parallel",
    ],
)
@pytest.mark.parametrize("kind", ["class", "name"])
def test_a_file_that_names_anything_else_is_refused(tmp_path, monkeypatch, name, kind):
    monkeypatch.setattr(_files, "encode", lambda *_: {kind: name, "state": None, "routing": {}})
    save_model(Ridge(), tmp_path / "m")
    with pytest.raises(ValueError, match="may not hold"):
        load_model(tmp_path / "m")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data[:-4], "truncated"),
        (lambda data: data[:-1] + b"\x55", "damaged"),
        (lambda data: data.replace(b'"format_version":"3"', b'"format_version":"9"'), "Upgrade"),
        (lambda data: data.replace(b'"F64"', b'"I64"'), "damaged"),
        (lambda data: data.replace(b'"shape":[2,3]', b'"shape":[3,2]'), "damaged"),
        (lambda data: pickle.dumps(Ridge()), "not a model file"),
    ],
)
def test_a_bad_file_is_named(tmp_path, change, cause):
    path = tmp_path / "hall.model"
    save_model(Ridge().fit(np.eye(3), np.eye(3, 2)), path)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(ValueError, match=f"hall.model: .*{cause}"):
        load_model(path)


def test_a_full_disk_keeps_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    save_model(Ridge(alpha=1), tmp_path / "m")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left on device: .*/m'"):
        save_model(Ridge(alpha=2), tmp_path / "m")
    assert [path.name for path in tmp_path.iterdir()] == ["m"]
    assert load_model(tmp_path / "m").alpha == 1


def test_loading_imports_neither_torch_nor_skops(tmp_path):
    save_model(make_pipeline(FrameSampler(), Ridge().fit([[0], [1]], [0, 1])), tmp_path / "m")
    script = "import sys, sk_egoheight as sk; sk.load_model(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path / "m"], text=True)
    assert not {"torch", "skops"} & set(loaded.split())
