import os
import subprocess
import sys

import pytest
import torch
from torch.nn import functional

from sk_egoheight import PooledConv3d


def plain(layer, clips):
    return functional.max_pool3d(layer.conv(clips[:, None]), (13, 2, 2))


def values_and_gradients(output, layer):
    slopes = torch.randn(output.shape, generator=torch.Generator().manual_seed(1))
    return output, *torch.autograd.grad(output, list(layer.parameters()), slopes)


def make_case(time_stride, shape):
    torch.manual_seed(0)
    return PooledConv3d(time_stride), torch.randn(shape)


@pytest.mark.parametrize(
    ("time_stride", "shape"),
    [
        (4, (3, 120, 32, 32)),
        (2, (3, 60, 32, 32)),
        (2, (1, 34, 31, 31)),
        (4, (2, 75, 23, 38)),
        (1, (2, 45, 41, 26)),
        (3, (1, 52, 24, 24)),
        (2, (1, 34, 19, 32)),
    ],
)
def test_values_and_gradients_equal_plain_conv3d(time_stride, shape):
    layer, clips = make_case(time_stride, shape)
    ours = values_and_gradients(layer(clips), layer)
    assert ours[0].shape[1:] == layer.output_shape(shape[1:])
    for got, expected in zip(ours, values_and_gradients(plain(layer, clips), layer), strict=True):
        torch.testing.assert_close(got, expected, rtol=0, atol=1e-5 * expected.abs().max().item())


def test_a_cpu_without_wide_vectors_gives_the_same(tmp_path):
    script = """
import torch
from sk_egoheight.nn._convolution import lanes
from tests.nn.test_convolution import test_values_and_gradients_equal_plain_conv3d as check
assert lanes.WIDE == 16
check(2, (1, 35, 32, 32))
"""
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=os.environ | generic, check=True)


def test_the_thread_count_changes_no_bit_and_is_restored():
    layer, clips = make_case(2, (5, 34, 32, 32))
    before, results = torch.get_num_threads(), []
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            results.append(values_and_gradients(layer(clips), layer))
            assert torch.get_num_threads() == count
    finally:
        torch.set_num_threads(before)
    assert all(map(torch.equal, *results))


def test_strided_and_empty_batches():
    layer, clips = make_case(2, (2, 34, 32, 32))
    turned = clips.transpose(2, 3)
    torch.testing.assert_close(layer(turned), plain(layer, turned), rtol=0, atol=3e-5)
    assert layer(clips[:0]).shape == (0, 30, 1, 4, 4)


def test_nan_shows_in_its_own_clip_only():
    layer, clips = make_case(2, (2, 34, 32, 32))
    clips[0, 20, 15, 15] = torch.nan
    assert layer(clips).isnan().flatten(1).any(dim=1).tolist() == [True, False]


def test_an_input_that_needs_a_gradient_gets_one():
    layer, clips = make_case(2, (1, 34, 23, 23))
    clips.requires_grad_()
    got, expected = (
        torch.autograd.grad(y.sum(), clips) for y in (layer(clips), plain(layer, clips))
    )
    torch.testing.assert_close(got, expected)


@pytest.mark.parametrize("target", [torch.float64, "meta"])
def test_other_types_and_devices_use_plain_torch(target):
    layer, clips = make_case(2, (1, 34, 23, 23))
    clips = clips.to(target)
    output = layer.to(target)(clips)
    assert (output.dtype, output.device) == (clips.dtype, clips.device)


def test_too_small_a_clip_is_refused():
    with pytest.raises(ValueError, match=r"at least \(34, 19, 19\)"):
        PooledConv3d(2)(torch.zeros(1, 33, 32, 32))


@pytest.mark.parametrize("shape", [(2, 65, 33, 38), (0, 34, 19, 19)])
def test_the_plain_path_needs_no_3d_pooling(shape, monkeypatch):
    layer, clips = (each.double() for each in make_case(2, shape))
    expected = values_and_gradients(plain(layer, clips), layer)
    monkeypatch.delattr(functional, "max_pool3d")  # MPS has none before torch 2.9.
    torch.testing.assert_close(values_and_gradients(layer(clips), layer), expected)


def test_weights_changed_in_place_are_used():
    layer, clips = make_case(2, (1, 34, 32, 32))
    layer(clips)
    layer.conv.weight.detach().numpy()[3] *= -1
    torch.testing.assert_close(layer(clips), plain(layer, clips), rtol=0, atol=3e-5)
