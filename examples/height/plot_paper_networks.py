"""
The height paper's networks
===========================

The layout of its Figure 7: each stream alone, and the two ways of joining them. These are a few
short simulated walks with two people held out. The fusions reuse the streams that the first two
fits trained.
"""

import matplotlib.pyplot as plt
import numpy as np

from sk_egoheight import HeightErrorDisplay, OpticalFlowStacker, TwoStreamRegressor, make_egoheights

data = make_egoheights(n_people=5, backgrounds=["static"], duration=6, size=(240, 136))
clips = OpticalFlowStacker().fit_transform(data.videos)
test = np.isin(data.groups, np.unique(data.groups)[:2])

settings = {
    "temporal": {"streams": "temporal"},
    "spatial": {"streams": "spatial"},
    "joined at 1 unit": {"fusion": 1},
    "joined at 50 units": {"fusion": 50},
}
_, axes = plt.subplots(2, 2, figsize=(8, 8), layout="constrained")
for ax, (name, params) in zip(axes.flat, settings.items(), strict=True):
    model = TwoStreamRegressor(random_state=0, **params).fit(clips[~test], data.heights[~test])
    HeightErrorDisplay.from_predictions(
        data.heights[test], model.predict(clips[test]), labels=data.mounts[test], name=name, ax=ax
    )
print(f"The mean: MAE {np.abs(data.heights[test] - data.heights[~test].mean()).mean():.1f} cm")
plt.show()
