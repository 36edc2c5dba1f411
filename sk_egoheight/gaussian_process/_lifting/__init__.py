"""From 2-D keypoints to bones in space, for any camera."""
