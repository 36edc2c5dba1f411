"""The largest input that is accepted. Each limit is far above real use."""

from sk_egoheight.io._video.errors import VideoError

MAX_PIXELS = 80_000_000
MAX_FRAMES = 2_000_000
MAX_HOURS = 12
MAX_BYTES_HELD = 8 * 2**30


def check_frame_size(name: str, height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise VideoError(f"{name}: {width} x {height} is over the limit of {MAX_PIXELS:,} pixels")


def check_length(name: str, frames: float, seconds: float = 0.0) -> None:
    if frames > MAX_FRAMES:
        raise VideoError(f"{name}: more frames than the limit of {MAX_FRAMES:,}")
    if seconds > MAX_HOURS * 3600:
        raise VideoError(f"{name}: {seconds / 3600:.1f} hours is over the limit of {MAX_HOURS}")
