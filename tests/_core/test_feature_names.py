import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline, make_union

import sk_egoheight as sk
from tests.footage import panning

VIDEOS = pd.Series([sk.Video(panning(seed=seed), fps=15) for seed in range(2)], index=[7, 3])


@pytest.mark.parametrize(
    "steps",
    [
        [sk.FrameSampler(), sk.PixelTransformer(size=4), sk.VideoRegressor(Ridge())],
        [
            sk.FrameSampler(),
            sk.SIFTTransformer(size=None),
            sk.BagOfVisualWords(3, random_state=0),
            sk.VideoRegressor(Ridge()),
        ],
        [
            sk.OpticalFlowStacker(),
            sk.TwoStreamRegressor(streams="spatial", epochs=1, random_state=0),
            sk.VideoRegressor(Ridge()),
        ],
    ],
)
def test_pandas_output_keeps_a_row_a_video_and_the_predictions(steps):
    plain = make_pipeline(*steps).fit(VIDEOS, [100, 170])
    framed = clone(plain).set_output(transform="pandas").fit(VIDEOS, [100, 170])
    features = framed[:-1].transform(VIDEOS.to_frame())
    assert (features.shape, features.index.tolist()) == ((2, 1), [7, 3])
    np.testing.assert_allclose(framed.predict(VIDEOS), plain.predict(VIDEOS))


def test_each_value_of_an_image_has_a_name():
    frames = [sk.Frame(video, 0) for video in VIDEOS]
    union = make_union(sk.HOGTransformer(), sk.PixelTransformer(size=2))
    features = union.set_output(transform="pandas").fit_transform(frames)
    assert features.columns.tolist() == union.get_feature_names_out().tolist()
    assert features.columns[-1] == "pixeltransformer__pixeltransformer3"
    with pytest.raises(NotFittedError):
        sk.HOGTransformer().get_feature_names_out()


def test_descriptors_of_frames_are_joined_inside_the_video_estimator():
    union = make_union(sk.HOGTransformer(size=24), sk.PixelTransformer(size=2))
    model = make_pipeline(sk.FrameSampler(), sk.VideoRegressor(make_pipeline(union, Ridge())))
    assert model.fit(VIDEOS, [100, 170])[-1].estimator_[-1].n_features_in_ == 81 + 4


def test_windows_are_one_pandas_column():
    rows = pd.Series([sk.Frame(video, 0, box=(2, 2, 12, 20)) for video in VIDEOS], index=[7, 3])
    rows = rows.to_frame()
    windows = sk.PersonCropper().fit_transform(rows)
    cropper = sk.PersonCropper().set_output(transform="pandas")
    with config_context(transform_output="pandas"):
        tables = [sk.PersonCropper().fit_transform(rows), cropper.fit_transform(rows)]
        plain = sk.PersonCropper().set_output(transform="default").fit_transform(rows)
    assert plain.shape == windows.shape == (2, 128, 96)
    for table in (*tables, clone(cropper).fit(rows).transform(rows)):
        assert table.index.tolist() == [7, 3]
        np.testing.assert_array_equal(np.stack(table["window"]), windows)
