"""Dense optical flow that does not depend on a video's resolution or rate."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from sk_egoheight.io._video.frames import check_size, stream_frames
from sk_egoheight.io._video.probe import probe_video
from sk_egoheight.io._video.source import Video

_WORKING_SIDE = 96  # pixels along the longer side: three for each cell of the default grid
_LEAST_SIDE = 32  # pixels; the patches of DIS flow need some room


def stream_flow(
    video: Video, fps: float = 15.0, grid: int | tuple[int, int] = 32
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield `(grey, flow)` on a (rows, columns) grid for each tick of `fps`.

    Grey is uint8. Flow is float32 (rows, columns, 2): x and y in cells per tick, from this frame
    to the next. The last tick repeats the flow before it, and a single frame has none.
    """
    rows, columns = check_size(grid)
    info = probe_video(video)
    scale = max(_WORKING_SIDE, rows, columns) / max(info.height, info.width)
    height, width = (max(_LEAST_SIDE, round(side * scale)) for side in (info.height, info.width))
    cells_per_pixel = np.array([columns / width, rows / height], np.float32)
    matcher: Any = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_ULTRAFAST)
    matcher.setFinestScale(0)
    matcher.setGradientDescentIterations(8)

    def on_grid(image: np.ndarray) -> np.ndarray:
        return cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)

    frames = stream_frames(video, fps=fps, size=(height, width))
    previous, previous_time = next(frames)
    flow = np.zeros((rows, columns, 2), np.float32)
    waiting = 1  # A slow video shows one frame for several ticks.
    for frame, time in frames:
        if time > previous_time:
            ticks = (time - previous_time) * fps
            flow = on_grid(matcher.calc(previous, frame, None)) * (cells_per_pixel / ticks)
            yield from [(on_grid(previous), flow)] * waiting
            previous, previous_time, waiting = frame, time, 0
        waiting += 1
    yield from [(on_grid(previous), flow)] * waiting
