"""Monocular keyframe odometry: from frames to poses and landmarks, up to scale.

In the order that data flows:

1. `tracking` follows `corners` by Lucas-Kanade, realigns them with their `templates`, and chooses
   keyframes by parallax.
2. `initialisation` starts a `map` from the relative pose of two keyframes.
3. `mapping` adds one keyframe at a time, by `resection` and a local `bundle` adjustment. A map ends
   where too few landmarks carry the scale, or at a zoom, and the next one starts afresh.
4. `reconstruction`, the entry point, adjusts each whole map under the prior of `lens`, maps again
   if the picture turns out to be cropped, and then resects the frames between the keyframes.

`reprojection` holds the residuals and Jacobians of both solvers.
"""
