"""The B-spline lattices, against SciPy and against their own transpose."""

import numpy as np
import pytest
from scipy import ndimage

from morphoflux.registration import Spline
from morphoflux.registration.spline import Lattices

SHAPE = (12, 20, 28)


@pytest.mark.parametrize("level", [0, 1])
def test_one_lattice_is_scipys_cubic_spline(level):
    lattices = Lattices(Spline((6,), (1,), 0, ()), SHAPE, 24, level)
    knots = np.random.default_rng(0).normal(size=(6, 8, 10, 3))
    cells = np.indices(np.array(SHAPE) >> level)
    places = (cells + 0.5) * 2**level / 4 + 1
    expected = ndimage.map_coordinates(knots[..., 1], places, prefilter=False)
    found = lattices.velocity(knots.ravel())[..., 1] * 2**level / 24
    assert found == pytest.approx(expected, abs=1e-5)


def test_slopes_are_the_transpose_of_the_velocity():
    lattices = Lattices(Spline((3, 7.5), (1, 0.3), 0, ()), SHAPE, 25, 0)
    rng = np.random.default_rng(1)
    knots, force = rng.normal(size=lattices.size), rng.normal(size=(*SHAPE, 3))
    velocity = lattices.velocity(knots)
    assert lattices.slopes(force) @ knots == pytest.approx(
        np.sum(velocity * force), rel=1e-4
    )
    assert np.abs(velocity).max() <= lattices.reach(knots)
