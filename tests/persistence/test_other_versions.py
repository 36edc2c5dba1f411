"""Files that another version of scikit-learn wrote load and predict, or say why not."""

import warnings

import numpy as np
import pytest
import sklearn
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.impute import MissingIndicator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR

from sk_egoheight import load_model, save_model
from sk_egoheight.persistence import _encoding
from tests.persistence.store_models import MODELS

X, y = np.arange(12.0).reshape(6, 2) ** 2, np.arange(6.0)


@pytest.fixture
def saved_elsewhere(tmp_path, monkeypatch):
    def save(model):
        with monkeypatch.context() as patch:
            for module in (sklearn, sklearn.base):
                patch.setattr(module, "__version__", "1.0.2")
            save_model(model, tmp_path / "m")
        return tmp_path / "m"

    return save


@pytest.mark.parametrize(
    "last", [Ridge(), SVR(), RandomForestRegressor(2), make_pipeline(OneHotEncoder(), Ridge())]
)
def test_a_model_that_answers_as_it_did_loads_quietly(saved_elsewhere, last):
    model = make_pipeline(StandardScaler(), last).fit(X, y)
    path = saved_elsewhere(model)
    with warnings.catch_warnings(action="error", category=InconsistentVersionWarning):
        np.testing.assert_array_equal(load_model(path).predict(X), model.predict(X))


@pytest.mark.parametrize("model", [Ridge(), RandomForestRegressor(2)])
@pytest.mark.parametrize(
    ("predict", "cause"),
    [
        (lambda self, X: self.new_, "fails .*'new_'"),
        (lambda self, X: X[:, 0], "gives other values"),
    ],
)
def test_a_model_that_does_not_is_refused(saved_elsewhere, monkeypatch, model, predict, cause):
    path = saved_elsewhere(model.fit(X, y))
    monkeypatch.setattr(type(model), "predict", predict)
    with pytest.raises(ValueError, match=f"predict {cause}.*scikit-learn==1.0.2"):
        load_model(path)


def test_a_users_subclass_is_checked_too(saved_elsewhere, monkeypatch):
    class Mine(Ridge):
        pass

    path = saved_elsewhere(Mine().fit(X, y))
    monkeypatch.setattr(Ridge, "predict", lambda self, X: X[:, 0])
    with pytest.raises(ValueError, match=r"Mine\.predict gives other values"):
        load_model(path, trusted=[Mine])


def test_a_file_with_no_answers_must_still_run(saved_elsewhere, monkeypatch):
    monkeypatch.setattr(_encoding, "probe", lambda estimator: {})
    path = saved_elsewhere(Ridge().fit(X, y))
    monkeypatch.setattr(Ridge, "predict", lambda self, X: self.new_)
    with pytest.raises(ValueError, match="predict fails"):
        load_model(path)


def test_a_model_that_cannot_be_checked_warns(saved_elsewhere):
    path = saved_elsewhere(MissingIndicator().fit(X))
    with pytest.warns(InconsistentVersionWarning, match="MissingIndicator"):
        load_model(path)


@pytest.mark.parametrize("name", ["ridge-classifier", "imputer"])
def test_files_from_scikit_learn_1_6_predict(name):
    model = load_model(MODELS.with_name("scikit-learn-1.6") / f"{name}.model")
    assert model.predict([[0.0], [9.0]]).tolist() == ["low", "high"]
