"""Following one person through a video."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from sk_egoheight._utils.progress import track
from sk_egoheight.features._keypoints.appearance import appearance_of
from sk_egoheight.features._keypoints.camera_motion import ViewCounter
from sk_egoheight.features._keypoints.networks import BlazePose, Body, Region, borrowed_networks
from sk_egoheight.features._keypoints.people import (
    SAME_APPEARANCE,
    Person,
    forget_the_least_seen,
    identify,
)
from sk_egoheight.io._video.errors import UnsupportedFootageError
from sk_egoheight.io._video.frames import frames_at_rate, stream_frames
from sk_egoheight.io._video.probe import VideoInfo, probe_video
from sk_egoheight.io._video.source import Video
from sk_egoheight.pose._stick_figure import KEYPOINT_NAMES, LEAST_JOINTS, LIMB_KEYPOINTS

# Frames a second for the network. Walking has next to nothing above a third of this rate.
NETWORK_FPS = 20.0
# Frames with no clock are followed as if they had this rate.
_NOMINAL_FPS = 30.0
# The network's crop has 256 pixels, so larger frames add only time.
_MAX_SIDE = 1920
_COUNT_SECONDS = 1.0  # Between counts of the people in view.
_SEARCH_SECONDS = 0.14  # Between searches, while the person is lost.
_RETRY_SECONDS = 0.3  # For so long, a lost person is also looked for where they last were.
_LEAST_SCORE = 0.5
# The network's score is high for tripods and cars too, but their heatmaps are blurred: their
# clarity is 0.3 to 0.6, where that of people is 0.7 to 0.9. These are what a frame needs to go
# on with a track and to start one, and what a quarter of a track's frames need.
_LEAST_CLARITY, _LEAST_NEW_CLARITY, _CLARITY_OF_A_PERSON = 0.42, 0.55, 0.65
# Two bodies whose keypoints lie this near, in radii, are the same one.
_SAME_BODY = 0.2
# Another's colours must fit this much better than the person's own to count as a mix-up.
_MIX_UP_RATIO = 0.6
_CHANGED_APPEARANCE = 0.65 * SAME_APPEARANCE
# A joint may be out of view for this share of the frames within so many seconds.
_MOST_FLICKER, _FLICKER_SECONDS = 0.2, 0.4
_MOST_CANDIDATES = 8
_TILE_SHARES = (9 / 16, 0.3)  # Of the frame's longer side.
# Someone who is seen for less than this share of the most prominent does not get a number.
_LEAST_PROMINENCE = 0.1

Choice = int | tuple[float, float] | None


@dataclass(frozen=True)
class KeypointTrack:
    """One person's keypoints in some frames of a video; NaN where they are not seen."""

    frames: np.ndarray  # (n,)
    keypoints: np.ndarray  # (n, 17, 3): x and y in pixels, and the confidence.
    world: np.ndarray | None  # (n, 17, 3): the network's own guess at them in space.
    is_fixed: np.ndarray  # (n,): whether the camera stands in its lasting place.
    n_people: int = 1


def check_choice(person: Any) -> Choice:
    if person is None or (isinstance(person, Integral) and int(person) >= 0):
        return None if person is None else int(person)
    if np.shape(person) == (2,) and np.asarray(person).dtype.kind in "iuf":
        return float(person[0]), float(person[1])
    raise ValueError(f"person must be a number from 0, or a point (x, y) in pixels, not {person!r}")


def frames_to_see(video: Video, info: VideoInfo, fps: float | None) -> np.ndarray:
    """Return about `fps` frames a second, with the first and the last."""
    if fps is None or not np.isfinite(info.fps):
        return np.arange(info.n_frames)
    return np.union1d(frames_at_rate(video, info, min(fps, info.fps * 2)), [info.n_frames - 1])


def clock_of(info: VideoInfo) -> np.ndarray:
    return np.where(np.isnan(info.times), np.arange(info.n_frames) / _NOMINAL_FPS, info.times)


def track_person(
    video: Video, person: Choice = None, fps: float | None = NETWORK_FPS
) -> KeypointTrack:
    """Follow the most prominent person, the one counted from the left, or the one at a point."""
    frames = frames_to_see(video, probe_video(video), fps)
    with borrowed_networks() as networks:
        first = _Tracker(networks, person)
        keypoints, world, is_fixed = first.run(video, frames)
        real = [
            each
            for each in first.people
            if np.quantile(each.clarities, 0.75) > _CLARITY_OF_A_PERSON
        ]
        most = max((each.prominence for each in real), default=0)
        people = [each for each in real if each.prominence >= _LEAST_PROMINENCE * most]
        if isinstance(person, tuple) or not people:
            chosen = first.followed if first.followed in real else None
        elif person is None:
            chosen = max(people, key=lambda each: each.prominence)
        elif person < len(people):
            chosen = sorted(people, key=lambda each: np.mean(each.columns or [np.inf]))[person]
        else:
            raise UnsupportedFootageError(
                f"{video.name}: there is no person {person}: {len(people)} were seen, "
                "and they are counted from 0"
            )
        if chosen is None:
            keypoints[:] = world[:] = np.nan
        elif chosen is not first.followed:
            for each in first.people:
                each.body, each.seen_at = each.first_seen
            second = _Tracker(networks, person, first.people, chosen)
            keypoints, world, is_fixed = second.run(video, frames)
    return KeypointTrack(frames, keypoints, world, is_fixed, len(people))


def settle(networks: BlazePose, image: np.ndarray, region: Region) -> Body | None:
    """Return the body near a rough `region`, if the network is sure of it in its own crop too."""
    rough = networks.locate(image, region, mirror=True)
    if not _is_a_pose(rough, _LEAST_CLARITY):
        return None
    body = networks.locate(image, rough.region)
    return body if _is_a_pose(body, _LEAST_NEW_CLARITY) and _coincide(rough, body) else None


def _is_a_pose(body: Body, least_clarity: float) -> bool:
    confident = body.keypoints[LIMB_KEYPOINTS, 2] > 0.5
    return (
        body.score > _LEAST_SCORE
        and body.clarity > least_clarity
        and confident.sum() >= LEAST_JOINTS
    )


def _coincide(body: Body, other: Body) -> bool:
    distances = np.linalg.norm(body.keypoints[:, :2] - other.keypoints[:, :2], axis=1)
    return bool(np.median(distances) < _SAME_BODY * other.region.radius)


class _Tracker:
    """One pass over a video: the followed person in each frame, and the others once a second."""

    def __init__(
        self,
        networks: BlazePose,
        choice: Choice,
        people: list[Person] | None = None,
        followed: Person | None = None,
    ) -> None:
        self.people, self.followed = people or [], followed
        self._networks, self._choice = networks, choice
        self._is_tracking = False
        self._counted_at = self._searched_at = -np.inf
        self._n_searches = 0
        self._difference = 0.0  # Of the followed body's colours from the person's own.

    def run(self, video: Video, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        info = probe_video(video)
        times = clock_of(info)[frames]
        keypoints, world = np.full((2, len(frames), len(KEYPOINT_NAMES), 3), np.nan)
        views = ViewCounter()
        images = stream_frames(video, color=True, indices=frames, max_side=_MAX_SIDE)
        self._scale = max(1.0, max(info.height, info.width) / _MAX_SIDE)
        for row, (image, _) in enumerate(track(images, "Finding keypoints", len(frames))):
            # The network leans to one side, which flipping every other frame averages out.
            body = self._step(image, times[row], mirror=bool(row % 2))
            views.see(image, times[row], body and body.region, is_last=row == len(frames) - 1)
            if body is not None:
                keypoints[row], world[row] = body.keypoints, body.world
        keypoints[..., :2] *= self._scale
        keypoints[..., 2] *= _stays_in_view(keypoints[..., 2], times)
        return keypoints, world, views.is_fixed(times)

    def _step(self, image: np.ndarray, time: float, mirror: bool) -> Body | None:
        body = self._follow(image, time, mirror)
        is_count = time >= self._counted_at + _COUNT_SECONDS
        just_lost = body is None and self._is_tracking
        # Changed colours may be those of someone stepping in front, so look before learning them.
        is_changed = body is not None and self._difference > _CHANGED_APPEARANCE
        is_due = time >= self._searched_at + _SEARCH_SECONDS
        if is_count or just_lost or (is_due and (body is None or is_changed)):
            body = self._look_around(image, time, body, is_count)
        self._is_tracking = body is not None
        return body

    def _follow(self, image: np.ndarray, time: float, mirror: bool) -> Body | None:
        """Return the body where the followed person last was, unless it is someone else's."""
        person = self.followed
        if person is None or not (self._is_tracking or 0 <= time - person.seen_at < _RETRY_SECONDS):
            return None
        body = self._networks.locate(image, person.body.region, mirror)
        if not _is_a_pose(body, _LEAST_CLARITY):
            return None
        appearance = appearance_of(image, body)
        own = self._difference = person.difference(appearance)
        if own > SAME_APPEARANCE or any(
            other.travel(body, time) < 1 and other.difference(appearance) < _MIX_UP_RATIO * own
            for other in self.people
            if other is not person
        ):
            return None
        person.sighted(body, time)
        return body

    def _look_around(
        self, image: np.ndarray, time: float, body: Body | None, is_count: bool
    ) -> Body | None:
        """Identify everyone in view, and return the followed person's body."""
        self._searched_at = time
        others = self._detect(image, body)
        sightings = [(other, appearance_of(image, other)) for other in others]
        candidates = [each for each in self.people if body is None or each is not self.followed]
        seen = identify(candidates, sightings, time)
        self.people += [each for each in seen if each not in self.people]
        if self.followed is None:
            self.followed = self._first_choice(seen)
        if body is not None and self.followed is not None:
            seen.append(self.followed)
        if is_count:
            self._counted_at = time
            for person in seen:
                person.radii.append(person.body.region.radius)
                person.columns.append(person.body.region.centre[0])
        for person in seen:
            # Where people overlap, their colours mix.
            if not any(person.is_beside(other) for other in self.people if other is not person):
                person.remember(appearance_of(image, person.body))
        forget_the_least_seen(self.people, self.followed)
        return self.followed.body if self.followed in seen else None

    def _first_choice(self, seen: list[Person]) -> Person | None:
        if not isinstance(point := self._choice, tuple):
            return max(seen, key=lambda person: person.body.region.radius, default=None)

        def distance(person: Person) -> float:
            offsets = person.body.keypoints[:, :2] - np.divide(point, self._scale)
            return np.linalg.norm(offsets, axis=1).min() / person.body.region.radius

        nearest = min(seen, key=distance, default=None)
        # No part of a body lies further from a keypoint than a third of its radius.
        return nearest if nearest and distance(nearest) < 1 / 3 else None

    def _detect(self, image: np.ndarray, known: Body | None) -> list[Body]:
        """Return the bodies in view but for `known`."""
        bodies = [] if known is None else [known]
        # The first search is thorough, and later ones take turns at the parts of the frame.
        height, width = image.shape[:2]
        # Someone who names a person may mean a distant one.
        shares = _TILE_SHARES[: 1 if self._choice is None else None]
        tiles = [tile for share in shares for tile in _tiles(height, width, share)]
        if self._n_searches:
            tiles = [tiles[self._n_searches % len(tiles)]]
        self._n_searches += 1
        boxes = [(0, 0, width, height), *tiles]
        regions = [region for box in boxes for region in self._networks.detect(image, box)]
        # The detector needs a face, so those who were just seen are also tried where they were.
        regions += [
            person.body.region
            for person in self.people
            if person is not self.followed
            and 0 <= self._searched_at - person.seen_at < 1.5 * _COUNT_SECONDS
        ]
        tried = 0
        for region in regions:
            if tried == _MOST_CANDIDATES or any(_holds(body, region) for body in bodies):
                continue
            tried += 1
            body = settle(self._networks, image, region)
            if body is not None and not any(_coincide(body, other) for other in bodies):
                bodies.append(body)
        return bodies[known is not None :]


def _stays_in_view(confidence: np.ndarray, times: np.ndarray) -> np.ndarray:
    """A joint that flickers at the frame's edge lies beyond it, where the network cannot put it."""
    first, stop = np.searchsorted(times, times + np.array([[-1], [1]]) * _FLICKER_SECONDS)
    counts = np.pad((confidence == 0).cumsum(axis=0), ((1, 0), (0, 0)))
    return counts[stop] - counts[first] <= _MOST_FLICKER * (stop - first)[:, None]


def _holds(body: Body, region: Region) -> bool:
    """Whether a rough `region` is that of a body that has been found."""
    own = body.region
    ends = np.array([region.centre - own.centre, region.centre + region.up - own.centre - own.up])
    return bool(np.linalg.norm(ends, axis=1).max() < 0.35 * own.radius)


def _tiles(height: int, width: int, share: float) -> list[tuple[int, int, int, int]]:
    """Return overlapping squares of the frame, in which a distant face is larger."""
    side = min(height, width, max(1, round(max(height, width) * share)))
    lefts, tops = (
        np.linspace(0, length - side, int(np.ceil((length - side) / (0.8 * side))) + 1).astype(int)
        for length in (width, height)
    )
    return [(x, y, x + side, y + side) for x in lefts for y in tops]
