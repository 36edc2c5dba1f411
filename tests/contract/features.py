import torch

from sk_egoheight import (
    BagOfVisualWords,
    CNNFeatureTransformer,
    EdgeMapTransformer,
    Frame,
    GISTTransformer,
    HarrisSIFTTransformer,
    HOFTransformer,
    HOGTransformer,
    KeypointTransformer,
    PixelTransformer,
    SIFTTransformer,
    Video,
    read_frames,
)
from sk_egoheight._core.rows import ragged
from tests.conftest import REAL_DATA


def frames_of_a_person():
    path = REAL_DATA / "people" / "squat.mp4"
    frames = read_frames(path, color=True, max_side=320, indices=range(0, 36, 6))[0]
    video = Video(frames, fps=10)
    return ragged(Frame(video, index) for index in range(len(frames)))


INSTANCES = [
    BagOfVisualWords(n_words=2, random_state=0),
    CNNFeatureTransformer(torch.nn.AvgPool2d(2), size=(4, 4)),
    EdgeMapTransformer(size=(8, 8)),
    GISTTransformer(scales=1, orientations=2, cells=(1, 2), size=(8, 8)),
    HarrisSIFTTransformer(size=(8, 8)),
    HOFTransformer(),
    HOGTransformer(pixels_per_cell=(4, 4), cells_per_block=(1, 1), size=(4, 8)),
    KeypointTransformer(),
    PixelTransformer(size=(2, 2)),
    SIFTTransformer(size=(8, 8)),
]
REAL_ROWS = {"KeypointTransformer": frames_of_a_person}

_RAGGED_OUTPUT = dict.fromkeys(
    [
        "check_estimators_pickle",
        "check_fit_idempotent",
        "check_methods_sample_order_invariance",
        "check_methods_subset_invariance",
        "check_pipeline_consistency",
        "check_transformer_data_not_an_array",
        "check_transformer_general",
    ],
    "The check compares outputs with assert_allclose, which cannot compare arrays of sets.",
)
EXPECTED_FAILURES = {"HarrisSIFTTransformer": _RAGGED_OUTPUT, "SIFTTransformer": _RAGGED_OUTPUT}
