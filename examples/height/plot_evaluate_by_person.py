"""
Compose a pipeline, and score it by person
==========================================

One row is one video, so scikit-learn's splitters, scorers and searches work as they are.
The walks are simulated.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneGroupOut,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline

from sk_egoheight import (
    FrameSampler,
    HeightErrorDisplay,
    HOGTransformer,
    VideoRegressor,
    height_error_scorer,
    make_egoheights,
)

data = make_egoheights(n_people=5, backgrounds=["static"], duration=6, size=(240, 136))
pipeline = make_pipeline(FrameSampler(step=10, size=64), HOGTransformer(), VideoRegressor(Ridge()))

# %%
# Leave one person out, beside the trivial baseline. The scorer is the negative MAE, in which a
# refused video costs 50 cm and no answer costs more.

by_person = {"groups": data.groups, "cv": LeaveOneGroupOut()}
for name, model in {"HOG": pipeline, "mean": DummyRegressor()}.items():
    scores = cross_val_score(
        model, data.videos, data.heights, scoring=height_error_scorer, **by_person
    )
    print(f"{name}: MAE {-scores.mean():.1f} cm")

predicted = cross_val_predict(pipeline, data.videos, data.heights, **by_person)
HeightErrorDisplay.from_predictions(data.heights, predicted, labels=data.mounts)

# %%
# Search the settings. Each video is decoded once, however many folds and settings there are.

alphas = np.logspace(-1, 3, 5)
search = GridSearchCV(
    pipeline,
    {"hogtransformer__orientations": [4, 9], "videoregressor__estimator__alpha": alphas},
    cv=LeaveOneGroupOut(),
    scoring=height_error_scorer,
).fit(data.videos, data.heights, groups=data.groups)

_, ax = plt.subplots(layout="constrained")
errors = -search.cv_results_["mean_test_score"].reshape(2, -1)
ax.semilogx(alphas, errors.T, "o-", label=["4 orientations", "9 orientations"])
ax.set(xlabel="Ridge alpha", ylabel="MAE by person, cm")
ax.legend()
plt.show()
