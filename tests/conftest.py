import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")
_BESIDE_THE_CLONE = Path(__file__).parents[2] / "shared" / "data"
REAL_DATA = Path(os.environ.get("EGOHEIGHT_TEST_DATA", _BESIDE_THE_CLONE)).absolute()


@pytest.fixture(autouse=True)
def _seeded():
    """Estimators with no `random_state` draw from this, and no test may pass by chance."""
    np.random.seed(0)  # noqa: NPY002


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA.is_dir():
        pytest.skip(f"no real data in {REAL_DATA}")
    return REAL_DATA


@pytest.fixture
def decoded(caplog):
    """A function that lists the files decoded so far in this test."""
    caplog.set_level("DEBUG", "sk_egoheight.io")
    return lambda: [record.args[0] for record in caplog.records if record.msg == "decoding %s"]


@pytest.fixture(scope="session", autouse=True)
def _own_user_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("user-cache")))
        yield


@pytest.fixture(scope="session")
def small_walks(tmp_path_factory):
    """The table of nine short simulated walks: three people, three mounts."""
    from sk_egoheight import make_egoheights

    folder = tmp_path_factory.mktemp("walks")
    make_egoheights(folder, n_people=3, backgrounds=["static"], duration=5, size=(160, 90))
    return folder / "labels.csv"


@pytest.fixture(scope="session", autouse=True)
def _no_download():
    """The keypoint networks come from the real data's folder or not at all."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EGOHEIGHT_MODELS", str(REAL_DATA / "models"))
        yield
