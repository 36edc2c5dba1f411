"""From lengths in camera heights to centimetres, by Bayesian fusion of independent cues.

In the order that data flows:

1. `telemetry` adds the sensors' heights to a walk: from `inertial` and `accelerometer`, and `gps`.
2. `cues` pairs each measure with a size, stated or from `priors`, as one piece of `Evidence`.
3. `refusals` stops where there is no cue, or where the cues contradict a stated value.
4. `fusion` starts a `mixture` from the prior on the mount, and updates it with each cue.

With labels, `empirical_bayes` learns other priors, and `appearance_model` says where they apply.
"""
