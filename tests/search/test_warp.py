"""The warper against a plain reference."""

import numpy as np
import pytest
from scipy import ndimage

from bnnsolve.search import warp
from bnnsolve.search.packed import unpack
from bnnsolve.search.warp import Warper

PIXELS = [[pixel] for pixel in range(12 * 10)]
GROUPS = np.array_split(np.random.default_rng(0).permutation(12 * 10), 17)


def blobs(count):
    noise = np.random.default_rng(1).random((count, 12, 10))
    smooth = ndimage.gaussian_filter(noise, (0, 1.5, 1.5))
    return np.clip((smooth - 0.45) * 1500, 0, 255).astype(np.uint8)


@pytest.mark.parametrize("groups", [PIXELS, GROUPS])
def test_strength_0_gives_the_encoded_images_and_their_constants(groups):
    images = blobs(30)
    warper = Warper.of(images, np.arange(30), groups, 50, len(groups) + 9)
    words, sources = warper.draw(301, 0, np.random.default_rng(0))
    on = images[sources].reshape(301, -1) > 50
    expected = np.column_stack([on[:, group].mean(axis=1) > 0.5 for group in groups])
    bits = unpack(words.T, 64 * len(words)) > 0
    assert np.array_equal(bits[:, : len(groups)], expected)
    assert bits[:, len(groups) : len(groups) + 9].all()
    assert not bits[:, len(groups) + 9 :].any()


def test_a_warp_samples_as_scipy_does(monkeypatch):
    affine = np.array([[0.9, 0.2, -0.4], [-0.15, 1.1, 0.7]])
    monkeypatch.setattr(warp, "_affine_maps", lambda count, *_: np.tile(affine, (count, 1, 1)))
    images = blobs(30)
    warper = Warper.of(images, np.arange(30), PIXELS, 50, len(PIXELS))
    words, sources = warper.draw(30, 0, np.random.default_rng(0))
    shades = np.array(
        [
            ndimage.affine_transform(image, affine, output=float, order=1, mode="nearest").ravel()
            for image in images[sources]
        ]
    )
    bits = unpack(words.T, len(PIXELS)) > 0
    assert bits[shades > 58].all()
    assert not bits[shades < 42].any()
    assert (bits != (images[sources].reshape(30, -1) > 50)).mean() > 0.05


def test_only_the_given_rows_are_drawn_and_as_often_as_they_are_given():
    warper = Warper.of(blobs(30), np.array([3, 7, 7, 7]), GROUPS, 50, len(GROUPS))
    words, sources = warper.draw(4000, 1, np.random.default_rng(0))
    assert dict(zip(*np.unique(sources, return_counts=True), strict=True)) == {3: 1000, 7: 3000}
    assert len(np.unique(words)) > 50


@pytest.mark.parametrize("background", [0, 255])
def test_warped_strokes_are_on_average_as_thick_as_the_real_ones(background):
    images = np.full((30, 12, 10), background, np.uint8)
    images[:, 3:9, 4:6] = 255 - background
    warper = Warper.of(images, np.arange(30), PIXELS, abs(background - 50), len(PIXELS))

    def stroke(warper):
        words, _ = warper.draw(20_000, 0.5, np.random.default_rng(1))
        return ((unpack(words.T, len(PIXELS)) > 0) != bool(background)).sum(axis=1).mean()

    assert stroke(warper) > 13
    assert stroke(warper.keeping_ink(0.5)) == pytest.approx(12, abs=0.3)
