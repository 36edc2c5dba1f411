"""Following one person through a video."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from sk_egoheight._utils.progress import track
from sk_egoheight.features._keypoints.appearance import appearance_of
from sk_egoheight.features._keypoints.bars import find_bars
from sk_egoheight.features._keypoints.camera_motion import CutDetector, ViewCounter
from sk_egoheight.features._keypoints.lookalikes import Sighting, own_sightings
from sk_egoheight.features._keypoints.networks import BlazePose, Body, borrowed_networks
from sk_egoheight.features._keypoints.people import (
    SAME_APPEARANCE,
    Person,
    forget_the_least_seen,
    identify,
)
from sk_egoheight.features._keypoints.search import Search, coincide, is_a_pose, is_same_body
from sk_egoheight.io._video.errors import UnsupportedFootageError
from sk_egoheight.io._video.frames import frames_at_rate, stream_frames
from sk_egoheight.io._video.probe import VideoInfo, probe_video
from sk_egoheight.io._video.source import Video
from sk_egoheight.pose._stick_figure import KEYPOINT_NAMES

# Frames a second for the network. Walking has next to nothing above a third of this rate.
NETWORK_FPS = 20.0
# Frames with no clock are followed as if they had this rate.
_NOMINAL_FPS = 30.0
# The network's crop has 256 pixels, so larger frames add only time.
_MAX_SIDE = 1920
_COUNT_SECONDS = 1.0  # Between counts of the people in view.
_SEARCH_SECONDS = 0.14  # Between searches, while the person is lost.
_RETRY_SECONDS = 0.3  # For so long, a lost person is also looked for where they last were.
# Another's colours must fit this much better than the person's own to count as a mix-up.
_MIX_UP_RATIO = 0.6
_CHANGED_APPEARANCE = 0.65 * SAME_APPEARANCE
_SAME_POSE = 0.07  # In radii: how far most keypoints move between two frames of a steady motion.
_NEAR = 3.0  # In radii: someone further away cannot cross before the next count.
_LEFT_BEHIND = 0.5  # In radii: nearer than this, the network finds the same body again.
_BODY_REACH = 1 / 3  # In radii: no part of a body lies further from a keypoint.
_SPARSE_FPS = 4  # At this rate or less, or with no clock, a frame says little of the next.
# A joint whose mean confidence is lower is behind something, and its place is the network's guess.
_HIDDEN_CONFIDENCE = 0.3
# A joint may be out of view for this share of the frames within so many seconds.
_MOST_FLICKER, _FLICKER_SECONDS = 0.2, 0.4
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
    bars: np.ndarray  # (2,): the pixels of black before the picture, in x and y.
    n_people: int = 1

    def rows(self, chosen: np.ndarray) -> "KeypointTrack":
        world = None if self.world is None else self.world[chosen]
        frames, keypoints = self.frames[chosen], self.keypoints[chosen]
        return replace(
            self, frames=frames, keypoints=keypoints, world=world, is_fixed=self.is_fixed[chosen]
        )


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
        first = _Tracker(networks, video, person)
        found = first.run(frames)
        chosen, n_people = _choose(first, person, video.name)
        if chosen is None:
            found.keypoints[:] = np.nan
        elif chosen is not first.followed:
            # Anyone never seen together with the chosen one may be them, in another pose.
            known = [each for each in first.people if each.bodies.keys() & chosen.bodies.keys()]
            for each in known:
                each.seen_at, each.body = next(iter(each.bodies.items()))
            found = _Tracker(networks, video, person, known, chosen).run(frames)
    return replace(found, n_people=n_people)


def _choose(tracker: "_Tracker", choice: Choice, name: str) -> tuple[Person | None, int]:
    """Return whom the user means of all that a pass has seen, and how many people those are."""
    real = [each for each in tracker.people if not each.is_a_thing]
    if not real:
        return None, 0
    least = _LEAST_PROMINENCE * max(each.prominence for each in real)
    people = [each for each in real if each.prominence >= least]
    if choice is None:
        return max(people, key=lambda each: (each.moves, each.prominence)), len(people)
    if isinstance(choice, tuple):
        if tracker.followed not in real:
            raise UnsupportedFootageError(f"{name}: nobody is at the pixel {choice}")
        return tracker.followed, len(people)
    if choice >= len(people):
        raise UnsupportedFootageError(
            f"{name}: there is no person {choice}: {len(people)} were seen, "
            "and they are counted from 0"
        )
    return sorted(people, key=lambda each: each.column)[choice], len(people)


class _Tracker:
    """One pass over a video: the followed person in each frame, and the others once a second."""

    def __init__(
        self,
        networks: BlazePose,
        video: Video,
        choice: Choice,
        people: list[Person] | None = None,
        followed: Person | None = None,
    ) -> None:
        self.people, self.followed = people or [], followed
        self._networks, self._choice = networks, choice
        self._is_tracking = False
        self._counted_at = self._searched_at = -np.inf
        self._video, self._search, self._cuts = video, Search(networks), CutDetector()
        info = probe_video(video)
        self._clock, self._is_sparse = clock_of(info), not info.fps > _SPARSE_FPS
        self._scale = max(1.0, max(info.height, info.width) / _MAX_SIDE)
        self._bars = np.zeros(2, int)
        self._difference = 0.0  # Of the followed body's colours from the person's own.
        # Those in the followed person's colours, and whether each has come near.
        self._lookalikes: dict[Person, bool] = {}

    def run(self, frames: np.ndarray) -> KeypointTrack:
        times = self._clock[frames]
        keypoints, world = np.full((2, len(frames), len(KEYPOINT_NAMES), 3), np.nan)
        views, sightings = ViewCounter(), []
        images = stream_frames(self._video, color=True, indices=frames, max_side=_MAX_SIDE)
        for row, (frame, _) in enumerate(track(images, "Finding keypoints", len(frames))):
            x, y = self._bars = self._bars if row else find_bars(self._video, frame)
            image = frame[y : len(frame) - y, x : frame.shape[1] - x]
            # The network leans to one side, which flipping every other frame averages out.
            body = self._step(image, times[row], mirror=bool(row % 2))
            views.see(image, times[row], body and body.region, force=row == len(frames) - 1)
            sightings += [
                Sighting(row, each.body, each is self.followed, self._cuts.shot_at)
                for each in self._seen_at(times[row], body)
            ]
        for row, body, *_ in own_sightings(sightings, times):
            keypoints[row], world[row] = body.keypoints, body.world
        keypoints[..., :2] = (keypoints[..., :2] + self._bars) * self._scale
        has_person = np.isfinite(keypoints[:, 0, 0])
        confidence = keypoints[has_person, :, 2]
        spans = times[has_person] if not self._is_sparse else np.arange(len(confidence))
        keypoints[has_person, :, 2] = confidence * _stays_in_view(confidence, spans)
        is_fixed = views.is_fixed(times, has_person)
        return KeypointTrack(frames, keypoints, world, is_fixed, self._bars * self._scale)

    def _step(self, image: np.ndarray, time: float, mirror: bool) -> Body | None:
        self._cuts.see(image, time)
        is_cut = time == self._cuts.cut_at
        body = None if is_cut else self._follow(image, time, mirror)
        is_anyone_lost = not is_cut and self._follow_lookalikes(image, time, mirror, body)
        is_count = time >= self._counted_at + _COUNT_SECONDS
        just_lost = body is None and self._is_tracking
        # Changed colours may be those of someone stepping in front, so look before learning them.
        is_changed = body is not None and self._difference > _CHANGED_APPEARANCE
        is_due = self._is_sparse or time >= self._searched_at + _SEARCH_SECONDS
        if is_count or just_lost or (is_due and (body is None or is_changed or is_anyone_lost)):
            body = self._look_around(image, time, body, is_count)
        self._is_tracking = body is not None
        return body

    def _follow(self, image: np.ndarray, time: float, mirror: bool) -> Body | None:
        """Return the body where the followed person last was, unless it is someone else's."""
        person = self.followed
        if person is None or not (self._is_tracking or 0 <= time - person.seen_at < _RETRY_SECONDS):
            return None
        body = self._networks.locate(image, person.body.region, mirror)
        if not is_a_pose(body):
            return None
        appearance = appearance_of(image, body)
        own = self._difference = person.difference(appearance)
        if own > SAME_APPEARANCE or any(
            other.travel(body, time) < 1 and other.difference(appearance) < _MIX_UP_RATIO * own
            for other in self.people
            if other is not person and other not in self._lookalikes
        ):
            return None
        person.sighted(body, time)
        return body

    def _follow_lookalikes(
        self, image: np.ndarray, time: float, mirror: bool, own: Body | None
    ) -> bool:
        """Follow those who have come near, and return whether one of them has just been lost."""
        near = [each for each, met in self._lookalikes.items() if met and each.is_recent(time)]
        found = [own] if own else []
        for person in near:
            if 0 < time - person.seen_at < _RETRY_SECONDS:
                body = self._networks.locate(image, person.body.region, mirror)
                if is_a_pose(body) and not any(is_same_body(body, other) for other in found):
                    person.sighted(body, time)
                    found.append(body)
        return any(person.seen_at != time for person in near)

    def _seen_at(self, time: float, own: Body | None) -> list[Person]:
        """Return the followed person, if they have a body in this frame, then their lookalikes."""
        followed = [self.followed] if own and self.followed else []
        return followed + [each for each in self._lookalikes if each.seen_at == time]

    def _note_if_alike(self, person: Person, appearance: np.ndarray) -> None:
        followed = self.followed
        if followed is None or person is followed or self._is_sparse or person.is_a_thing:
            return
        if person in self._lookalikes or followed.difference(appearance) < SAME_APPEARANCE:
            own, other = followed.body.region, person.body.region
            is_near = np.hypot(*(own.centre - other.centre)) < _NEAR * max(own.radius, other.radius)
            self._lookalikes[person] = is_near or self._lookalikes.get(person, False)

    def _look_around(
        self, image: np.ndarray, time: float, body: Body | None, is_count: bool
    ) -> Body | None:
        """Identify everyone in view, and return the followed person's body."""
        self._searched_at = time
        # The detector needs a face, so those who were just seen are also tried where they were.
        tracked = self._seen_at(time, body)
        recent = (each for each in self.people if each.is_recent(time) and each not in tracked)
        likely = [each.body.region for each in recent]
        if body and self.followed and self.followed.counted:
            left = self.followed.counted[-1]  # A runner who crossed may have carried the track off.
            if np.hypot(*(left.centre - body.region.centre)) > _LEFT_BEHIND * left.radius:
                likely.append(left)
        # Someone who names a person may mean a distant one, as may a video with nobody near.
        is_fine = self._choice is not None or (not self.people and time > 0)
        others = self._search.find(image, [each.body for each in tracked], likely, is_fine)
        sightings = [(other, appearance_of(image, other)) for other in others]
        candidates = [each for each in self.people if each not in tracked]
        seen = identify(candidates, sightings, time, self._cuts.cut_at)
        for at, person in enumerate(seen):
            if self.followed and self._goes_on_as(person, [*seen, *tracked]):
                self.followed.sighted(person.body, time)
                seen[at] = self.followed
        self.people += [each for each in seen if each not in self.people]
        if self.followed is None:
            self.followed = self._first_choice(seen)
        for person, (_, appearance) in zip(seen, sightings, strict=True):
            self._note_if_alike(person, appearance)
        seen += tracked
        if is_count:
            self._counted_at = time
        for person in seen:
            if is_count:
                person.counted.append(person.body.region)
            if person.is_alone(self.people):  # Where people overlap, their colours mix.
                person.remember(appearance_of(image, person.body))
        forget_the_least_seen(self.people, self.followed)
        return self.followed.body if self.followed in seen else None

    def _goes_on_as(self, new: Person, in_view: list[Person]) -> bool:
        """Whether one of those in view is the followed person, though they seem new.

        The light can change, and between frames that are far apart so can the whole pose. A jump
        cut keeps the colours, and changes the place.
        """
        followed = self.followed
        if followed is None or new in self.people or followed in in_view:
            return False
        is_sole = len(in_view) == 1
        if self._is_sparse:
            return is_sole and len(self.people) == 1
        is_alike = is_sole and followed.difference(new.gallery[0]) < _CHANGED_APPEARANCE
        is_in_place = coincide(new.body, followed.body, _SAME_POSE)
        others = [each for each in [*self.people, *in_view] if each is not new]
        return self._is_tracking and followed.is_alone(others) and (is_alike or is_in_place)

    def _first_choice(self, seen: list[Person]) -> Person | None:
        if not isinstance(point := self._choice, tuple):
            return max(seen, key=lambda person: person.body.region.radius, default=None)

        def distance(person: Person) -> float:
            offsets = person.body.keypoints[:, :2] + self._bars - np.divide(point, self._scale)
            return np.linalg.norm(offsets, axis=1).min() / person.body.region.radius

        nearest = min(seen, key=distance, default=None)
        return nearest if nearest and distance(nearest) < _BODY_REACH else None


def _stays_in_view(confidence: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Mark the joints that are not hidden. One that flickers at the frame's edge lies beyond it."""
    first, stop = np.searchsorted(times, times + np.array([[-1], [1]]) * _FLICKER_SECONDS)
    totals = np.pad(np.cumsum([confidence == 0, confidence], axis=1), ((0, 0), (1, 0), (0, 0)))
    flicker, mean = (totals[:, stop] - totals[:, first]) / (stop - first)[:, None]
    return (flicker <= _MOST_FLICKER) & (mean > _HIDDEN_CONFIDENCE)
