"""Telling people apart, by the colours that they wear and by where they were last seen."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from sk_egoheight.features._keypoints.appearance import colour_difference
from sk_egoheight.features._keypoints.networks import Body, Region
from sk_egoheight.pose._stick_figure import LIMB_KEYPOINTS, body_sizes

# The colour difference up to which two sightings may be of one person. One person's differ by up
# to 5 from moment to moment, and two people's mostly by 8 to 16.
SAME_APPEARANCE = 7.0
_SAME_ACROSS_CAMERAS = 7.5  # From another side, the shading differs too.
# A sighting nearer than this to one that is kept adds nothing to the gallery.
_FAMILIAR_APPEARANCE = 2.8
_GALLERY_SIZE = 24
# In a body's radii a second: a brisk walk. It sets how soon a last position stops mattering.
_SPEED = 2.0
_SLACK = 0.3  # In radii: how far a body's centre strays with no time to move.
# Nobody gets further than this many times as far, so a lookalike there is someone else.
_SPRINT = 2.5
# Past this many, the least seen are forgotten, so that a crowd costs no more as time goes on.
_MOST_PEOPLE = 24
# What a quarter of a track's frames need. The heatmaps of tripods and cars are blurred.
_CLARITY_OF_A_PERSON = 0.65
# In sizes of the body. A picture's keypoints jitter by 0.01 to 0.03, and any gesture gives 0.07.
_LEAST_MOVEMENT = 0.045
_RECENT_SECONDS = 1.5  # People are counted every second.


class Person:
    """Someone who has been seen. `body` and `seen_at` are those of the last sighting."""

    def __init__(self, appearance: np.ndarray, body: Body, time: float) -> None:
        self.gallery = [appearance]
        self.bodies: dict[float, Body] = {}  # By the time of each sighting.
        self.counted: list[Region] = []  # Where they were at each count of the people.
        self.sighted(body, time)

    def sighted(self, body: Body, time: float) -> None:
        self.body, self.seen_at, self.bodies[time] = body, time, body

    @property
    def is_a_thing(self) -> bool:
        clarities = [body.clarity for body in self.bodies.values()]
        return bool(np.quantile(clarities, 0.75) < _CLARITY_OF_A_PERSON)

    @property
    def moves(self) -> bool:
        """Whether the pose ever changes. A camera's motion only stretches and turns a poster."""
        limbs = np.array([body.keypoints[LIMB_KEYPOINTS] for body in self.bodies.values()])
        # The clearest two thirds, since a hidden joint's guess wanders.
        points = limbs[:, limbs[..., 2].mean(axis=0).argsort()[4:], :2]
        points = (points - points.mean(axis=1, keepdims=True)) / body_sizes(points)[:, None, None]
        usual = np.median(points, axis=0)
        residuals = np.linalg.norm(points - usual @ np.linalg.pinv(usual) @ points, axis=-1)
        return bool(np.quantile(residuals.mean(axis=1), 0.9) > _LEAST_MOVEMENT)

    @property
    def prominence(self) -> float:
        return sum(region.radius for region in self.counted)

    @property
    def column(self) -> float:
        """The mean position across the frame."""
        return float(np.mean([region.centre[0] for region in self.counted] or [np.inf]))

    def difference(self, appearance: np.ndarray) -> float:
        return colour_difference(self.gallery, appearance)

    def travel(self, body: Body, time: float) -> float:
        """Return the distance to `body`, in what a brisk walk covers since the last sighting."""
        last = self.body.region
        reach = max(last.radius, body.region.radius) * (_SLACK + _SPEED * abs(time - self.seen_at))
        return float(np.hypot(*(body.region.centre - last.centre)) / reach)

    def remember(self, appearance: np.ndarray) -> None:
        if self.difference(appearance) > _FAMILIAR_APPEARANCE:
            self.gallery.append(appearance)
            if len(self.gallery) > _GALLERY_SIZE:  # The first half stays, as an anchor.
                del self.gallery[_GALLERY_SIZE // 2]

    def is_recent(self, time: float) -> bool:
        return abs(time - self.seen_at) < _RECENT_SECONDS

    def is_alone(self, people: list["Person"]) -> bool:
        """Whether no other of `people` overlaps this one, going by their last sightings."""
        others = (each for each in people if each is not self and each.is_recent(self.seen_at))
        return not any(self.body.region.overlaps(each.body.region) for each in others)


def identify(
    candidates: list[Person], sightings: list[tuple[Body, np.ndarray]], time: float, cut_at: float
) -> list[Person]:
    """Return the person of each sighting: one of the `candidates`, or someone new.

    Someone who was last seen before the cut at `cut_at` may be anywhere, in other colours.
    """
    refusal = 1 + _SPRINT
    costs = np.full((len(sightings), len(candidates) + len(sightings)), refusal)
    for row, (body, appearance) in enumerate(sightings):
        for column, person in enumerate(candidates):
            if person.seen_at < cut_at:
                difference = colour_difference(person.gallery, appearance, across_cameras=True)
                colour, travel = difference / _SAME_ACROSS_CAMERAS, 0.0
            else:
                colour = person.difference(appearance) / SAME_APPEARANCE
                travel = person.travel(body, time)
            costs[row, column] = colour + travel if colour < 1 and travel < _SPRINT else 2 * refusal
    found = []
    for (body, appearance), column in zip(sightings, linear_sum_assignment(costs)[1], strict=True):
        if column < len(candidates):
            person = candidates[column]
            if person.seen_at < cut_at:
                person.remember(appearance)
            person.sighted(body, time)
        else:
            person = Person(appearance, body, time)
        found.append(person)
    return found


def forget_the_least_seen(people: list[Person], kept: Person | None) -> None:
    people.sort(key=lambda person: (person is kept, person.prominence), reverse=True)
    del people[_MOST_PEOPLE:]
