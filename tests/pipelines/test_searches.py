import logging
import os
import threading
import time

import joblib
import numpy as np
import pytest
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import sk_egoheight as sk
from sk_egoheight._core.cache import clear_memory_cache

MAE = "neg_mean_absolute_error"


@pytest.fixture(scope="module")
def data(small_walks):
    return sk.load_egoheights(small_walks)


def test_the_classifier_pipeline_of_the_manual(data):
    pipeline = make_pipeline(
        sk.FrameSampler(step=15), sk.HOGTransformer(), sk.VideoClassifier(LinearSVC())
    )
    assert pipeline.fit(data.videos, data.mounts).score(data.videos, data.mounts) == 1


def test_no_process_decodes_a_video_twice_in_a_parallel_search(data, tmp_path):
    class Counted(sk.OpticalFlowStacker):
        def transform(self, X):
            logger = logging.getLogger("sk_egoheight.io")
            handler = logging.FileHandler(tmp_path / f"{os.getpid()}.log")
            logger.addHandler(handler)
            logger.setLevel("DEBUG")
            try:
                return super().transform(X)
            finally:
                logger.removeHandler(handler)
                handler.close()

    clear_memory_cache()
    pipeline = make_pipeline(Counted(), sk.TwoStreamRegressor(epochs=1, random_state=0))
    search = GridSearchCV(
        pipeline,
        {"twostreamregressor__fusion": [1, 50]},
        cv=LeaveOneGroupOut(),
        scoring=MAE,
        n_jobs=2,
    )
    search.fit(data.videos, data.heights, groups=data.groups)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    logs = [path.read_text().splitlines() for path in tmp_path.glob("*.log")]
    assert len(logs) > 1
    assert all(len(lines) == len(set(lines)) == len(data.videos) for lines in logs)


@pytest.mark.parametrize("routing", [False, True])
def test_a_nested_search_by_person(data, routing, decoded):
    clear_memory_cache()
    search = GridSearchCV(
        sk.make_height_pipeline("hog"),
        {"videoregressor__estimator__alpha": [1, 10]},
        cv=LeaveOneGroupOut(),
        scoring=MAE,
    )
    with config_context(enable_metadata_routing=routing):
        scores = cross_val_score(
            search,
            data.videos,
            data.heights,
            groups=None if routing else data.groups,
            params={"groups": data.groups},
            cv=LeaveOneGroupOut(),
            error_score="raise",
        )
    assert -scores.mean() < np.abs(data.heights - data.heights.mean()).mean()
    assert len(decoded()) == len(data.videos)


def test_a_cluster_that_loses_a_worker_gives_the_local_results(data, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = sk.evaluate_heights(data, "hog").predictions
    cache = tmp_path / "cache"
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, local_directory=tmp_path, **settings) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        victim = min(client.run(os.getpid).values())
        entries_at_loss = []

        def stop_one_worker():
            deadline = time.monotonic() + 120
            while not any(cache.glob("*/*/[!.]*")) and time.monotonic() < deadline:
                time.sleep(0.002)
            os.kill(victim, 9)
            entries_at_loss.append(len(list(cache.glob("*/*/[!.]*"))))

        saboteur = threading.Thread(target=stop_one_worker)
        saboteur.start()
        remote = sk.evaluate_heights(data, "hog", n_jobs=-1, memory=cache).predictions
        saboteur.join()
    assert 0 < entries_at_loss[0] < len(list(cache.glob("*/*/[!.]*")))
    np.testing.assert_allclose(remote.predicted_cm, local.predicted_cm, rtol=1e-5)
