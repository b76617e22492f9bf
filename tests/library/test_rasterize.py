import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explainee.regions.rasterize import drawers_masks, human_map, polygon_mask
from explainee.stimuli.frame import Frame


def box(left, top, right, bottom):
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def winding_by_angles(points, width, height):
    centres = np.arange(width) + 0.5 + 1j * (np.arange(height)[:, None] + 0.5)
    rays = (points @ [1, 1j])[:, None, None] - centres
    return np.round(np.angle(np.roll(rays, -1, axis=0) / rays).sum(axis=0) / (2 * np.pi))


@given(st.integers(0, 10**6), st.integers(3, 30))
def test_tangled_polygons_match_the_sum_of_angles(seed, corners):
    points = np.random.default_rng(seed).uniform(-8, 30, (corners, 2))
    assert np.array_equal(polygon_mask(points, (23, 17)), winding_by_angles(points, 23, 17) != 0)


def test_a_box_covers_exactly_its_pixels():
    expected = np.zeros((6, 8), bool)
    expected[1:3, 2:7] = True
    assert np.array_equal(polygon_mask(box(2, 1, 7, 3), (8, 6)), expected)


def test_a_lasso_that_circles_twice_is_not_hollow():
    assert polygon_mask(np.vstack([box(1, 1, 5, 5)] * 2), (8, 8)).sum() == 16


def test_neighbours_that_share_an_edge_through_pixel_centres_share_no_pixel():
    halves = [box(0, 0, 2.5, 4), box(2.5, 0, 4, 4)]
    assert (sum(polygon_mask(half, (4, 4)).astype(int) for half in halves) == 1).all()


def test_a_human_map_is_the_mean_of_each_drawers_union():
    overlapping, not_visible = [box(0, 0, 40, 10), box(20, 0, 60, 10)], [[]]
    drawers = [overlapping, [box(40, 0, 999, 10)], not_visible]
    masks = drawers_masks(drawers, (80, 10), Frame(4, 1))
    assert human_map(masks)[0] == pytest.approx(np.array([1, 1, 2, 1]) / 3)
