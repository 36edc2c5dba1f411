import cv2
import numpy as np
import pytest

from sk_egoheight.geometry._odometry.tracking import MAX_TRACK_KEYFRAMES, track_corners


def texture(seed=0):
    noise = np.random.default_rng(seed).normal(size=(240, 320)).astype(np.float32)
    layers = [cv2.GaussianBlur(noise, (0, 0), blur) for blur in (2, 6)]
    return np.clip(128 + sum(25 * layer / layer.std() for layer in layers), 0, 255).astype(np.uint8)


def warp(angle=0.0, zoom=1.0, translation=0.0):
    return cv2.getRotationMatrix2D((160, 120), angle, zoom) + np.array(
        [[0, 0, translation], [0, 0, 0]]
    )


def follow(warps, gains=None):
    images = [cv2.warpAffine(texture(), w, (320, 240), None, cv2.INTER_CUBIC) for w in warps]
    gains = np.ones(len(warps)) if gains is None else gains
    return track_corners((np.stack(images) * gains[:, None, None]).astype(np.uint8))


def errors_at_the_end(tracks, last_warp):
    first, last = tracks.frames == 0, tracks.frames == tracks.frames[-1]
    _, then, now = np.intersect1d(tracks.track_ids[first], tracks.track_ids[last], True, True)
    expected = cv2.transform(tracks.pixels[first][then][None], last_warp)[0]
    return np.hypot(*(tracks.pixels[last][now] - expected).T)


def test_corners_do_not_slide_as_they_grow_and_dim():
    warps = [warp(0.5 * i, 1.025**i) for i in range(16)]
    errors = errors_at_the_end(follow(warps, np.linspace(1, 0.6, 16)), warps[-1])
    assert len(errors) > 40
    assert np.median(errors) < 0.15


@pytest.mark.parametrize("jump", [warp(translation=110), warp(angle=12, translation=40)])
def test_a_jerk_of_the_head_is_followed(jump):
    errors = errors_at_the_end(follow([warp(), jump]), jump)
    assert len(errors) > 40
    assert np.median(errors) < 0.2


def test_keyframes_follow_parallax_and_not_time():
    assert follow([warp(angle=0.1 * i) for i in range(20)]).keyframes.tolist() == [0]
    assert 3 < len(follow([warp(zoom=1.025**i) for i in range(20)]).keyframes) < 10


def test_tracks_start_in_keyframes_and_have_a_bounded_length():
    tracks = follow([warp(zoom=1.0 + 0.1 * (i % 2)) for i in range(40)])
    _, firsts = np.unique(tracks.track_ids, return_index=True)
    assert np.isin(tracks.frames[firsts], tracks.keyframes).all()
    lengths = np.bincount(tracks.track_ids[np.isin(tracks.frames, tracks.keyframes)])
    assert lengths.max() == MAX_TRACK_KEYFRAMES


def test_no_track_crosses_a_cut():
    tracks = track_corners(np.stack([texture(0), texture(0), texture(1)]))
    assert np.isnan(tracks.parallax).tolist() == [True, False, True]
    assert not set(tracks.track_ids[tracks.frames == 1]) & set(tracks.track_ids[tracks.frames == 2])
