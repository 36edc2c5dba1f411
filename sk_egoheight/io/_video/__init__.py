"""Video: `probe.py` finds a size and a clock, and `frames.py` reads the frames.

Each hands a video file to `file/`, and a folder of images or an array to `images.py`.
"""
