"""Small videos with known content."""

from fractions import Fraction

import av
import cv2
import numpy as np


def texture(height, width, seed=0, blur=2.0):
    noise = np.random.default_rng(seed).normal(size=(height, width)).astype(np.float32)
    smooth = cv2.GaussianBlur(noise, (0, 0), blur)
    return np.clip(128 + 40 * smooth / smooth.std(), 0, 255).astype(np.uint8)


def panning(seconds=4, fps=15, size=(48, 64), velocity=(0.1, 0.0), seed=0, nod=0.0):
    """A texture that moves by `velocity` (frame sizes a second), and nods at 1.8 Hz."""
    source = texture(256, 256, seed, blur=3.0)
    height, width = size
    frames = []
    for time in np.arange(round(seconds * fps)) / fps:
        x, y = (128 * (0.5 - speed * time) for speed in velocity)
        y += 128 * nod * np.sin(2 * np.pi * 1.8 * time)
        to_source = np.array([[128 / width, 0, x], [0, 128 / height, y]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        frames.append(
            cv2.warpAffine(source, to_source, (width, height), None, flags, cv2.BORDER_REFLECT)
        )
    return np.stack(frames)


def numbered(count, size=(32, 48)):
    """Frames whose brightness is 20 + 3 times their number."""
    return np.stack([np.full(size, 20 + 3 * number, np.uint8) for number in range(count)])


def numbers_of(frames):
    return np.rint((frames.mean(axis=(1, 2)) - 20) / 3).astype(int).tolist()


def encode(
    path,
    frames,
    fps=30,
    *,
    codec="libx264",
    pixels="yuv420p",
    milliseconds=None,
    options=None,
    container_options=None,
    before=lambda container: None,
    adjust=lambda stream: None,
):
    with av.open(str(path), "w", options=container_options) as container:
        before(container)
        stream = container.add_stream(codec, fps, options=options or {})
        stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
        stream.codec_context.pix_fmt = pixels
        stream.codec_context.thread_count = 1
        if milliseconds is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        adjust(stream)
        for number, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.dstack([image] * 3), format="rgb24")
            if milliseconds is not None:
                frame.pts, frame.time_base = milliseconds[number], Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def remux(source, path, edit=lambda packets: packets):
    """Copy the first video stream's packets, as changed by `edit`, into another container."""
    with av.open(str(source)) as reader, av.open(str(path), "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for packet in edit([packet for packet in reader.demux(video=0) if packet.size]):
            packet.stream = stream
            writer.mux(packet)
    return path
