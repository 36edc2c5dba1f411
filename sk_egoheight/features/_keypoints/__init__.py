"""A person's 2-D keypoints, from BlazePose."""
