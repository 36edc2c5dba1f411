"""The training-free answer, and the one check of the footage that every trained model is under."""

from dataclasses import replace
from typing import Any

from sk_egoheight.geometry._footage import has_clock
from sk_egoheight.geometry._height import estimate_height
from sk_egoheight.geometry._measurement import WalkMeasurement
from sk_egoheight.geometry._scale.cues import Stated, shows_steps
from sk_egoheight.geometry._scale.priors import Priors, check_priors
from sk_egoheight.geometry._scale.refusals import refusal_is_final
from sk_egoheight.geometry._walk.video import measure_walk
from sk_egoheight.inference._heights.answer import Answer
from sk_egoheight.inference._heights.request import GEOMETRY_ONLY, Request
from sk_egoheight.io._video.errors import UnsupportedFootageError, VideoError
from sk_egoheight.io._video.frames import frames_at_rate, frames_between, read_frames
from sk_egoheight.io._video.probe import check_video, probe_video
from sk_egoheight.io._video.source import Video

_EXCERPT_SIDE = 640  # pixels; no method of ours looks at more, and an excerpt is held in memory
_SCANNING_SIDESTEP = 45.0  # degrees from sight to travel; with no steps, more is a hand that scans


def answer_from_geometry(
    request: Request, priors: Priors | None = None, insist: bool = False, memory: Any = None
) -> Answer:
    """Run `estimate_height`, and keep the measurement of a video that it refuses."""
    if request.error:
        return Answer(error=request.error)
    video = request.video
    try:
        try:
            found = estimate_height(
                video, priors=priors, insist=insist, memory=memory, **request.known
            )
        except UnsupportedFootageError as refusal:
            return Answer.failed(refusal, walk=measure_walk(video, memory=memory, **request.span))
    except Exception as fault:  # Whatever one video sets off, the others are still answered.
        return Answer.failed(fault)
    return Answer(found.height_cm, found.low_cm, found.high_cm, found, found.walk)


def check_footage(
    request: Request, priors: Priors | None = None, insist: bool = False, memory: Any = None
) -> Answer:
    """Return the training-free answer, with its refusal lifted if a model may still answer."""
    answer = answer_from_geometry(request, priors, insist, memory)
    if answer.walk is None or not answer.refused:
        return answer
    sizes = {name: request.known.get(name) for name in GEOMETRY_ONLY}
    stated = Stated(request.video.speed, request.video.distance, insist=insist, **sizes)
    if refusal_is_final(answer.walk, stated, check_priors(priors)):
        return answer
    try:
        walks = _somebody_walks(request, answer.walk, memory)
    except Exception as fault:
        return Answer.failed(fault)
    return replace(answer, refused=None) if walks else answer


def excerpt(request: Request) -> Video:
    """Return the video between its start and its end, for the steps that take only whole ones."""
    start, end = request.span.values()
    if start is None and end is None:
        return request.video
    video = check_video(request.video)
    info = probe_video(video)
    first, stop = frames_between(video, info, start, end)
    indices = frames_at_rate(video, info, video.fps or info.fps, first, stop)
    frames, _ = read_frames(video, indices=indices, max_side=_EXCERPT_SIDE)
    return Video(frames, video.fps or info.fps, video.fov, video.speed, video.distance)


def _somebody_walks(request: Request, walk: WalkMeasurement, memory: Any) -> bool:
    """Where geometry timed no steps, ask dense flow, which needs neither corners nor a floor."""
    from sk_egoheight.preprocessing._stacker import OpticalFlowStacker
    from sk_egoheight.preprocessing._steps import shows_nodding

    if shows_steps(walk):
        return True
    if not has_clock(request.video):
        return walk.refusal is None  # With no clock, travel over a floor is all that can show.
    if walk.sidestep_deg > _SCANNING_SIDESTEP:
        return False
    video, stacker = excerpt(request), OpticalFlowStacker(memory=memory)
    try:
        check_video(video, stacker.clip_seconds)
        [clips] = stacker.transform([video])
    except (VideoError, UnsupportedFootageError):  # It is too short to tell.
        return False
    return stacker._refusal(clips) is None and shows_nodding(clips, stacker.fps)
