import math

import pytest

from gazelens.analysis.estimates import UNIT, Estimate


@pytest.mark.parametrize("name", [None, "gap"])
@pytest.mark.parametrize("estimate", [Estimate(), Estimate.point(2), Estimate.within(2, 1, 4)])
def test_an_estimate_comes_back_from_its_columns(estimate, name):
    assert Estimate.from_row(estimate.columns(name), name) == estimate


@pytest.mark.parametrize(
    ("low", "high", "direction"), [(1, 3, 1), (0, 3, 0), (-1, 3, 0), (-3, 0, 0), (-3, -1, -1)]
)
def test_only_an_interval_that_leaves_out_zero_has_a_direction(low, high, direction):
    estimate = Estimate.within((low + high) / 2, low, high)
    assert estimate.direction == direction
    assert estimate.negated().direction == -direction
    assert estimate.without_interval().direction == 0


def test_an_interval_is_clipped_and_a_wide_one_around_chance_is_uninformative():
    assert Estimate.within(0.9, 0.6, 1.2, UNIT) == Estimate(0.9, (0.6, 1), uninformative=False)
    assert Estimate.within(0.5, 0.2, 0.8, UNIT).uninformative
    assert Estimate.within(math.nan, 0, 1) == Estimate.point(math.nan) == Estimate()


def test_a_falling_function_swaps_the_ends():
    assert Estimate.within(2, 1, 4).mapped(lambda value: 1 / value).interval == (0.25, 1)
