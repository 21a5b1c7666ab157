"""Surface with no counterpart is marked, and counts in no measure."""

import numpy as np
import pytest

from morphoflux import Grid, Image, measure_asymmetry
from morphoflux.phantoms.jaw import enclosed

MIRROR = np.diag([-1.0, 1.0, 1.0, 1.0])


@pytest.fixture(scope="module")
def mask(jaws):
    grid = Grid.around(jaws.right.vertices, np.eye(3), 0.08, 0.5)
    return Image(enclosed([jaws.right], grid), grid)


def test_a_bone_cut_off_by_the_scan_is_measured_where_it_shows(jaws, mask):
    x, y, z = mask.grid.shape
    cut = mask.cropped((slice(0, x), slice(25, y), slice(0, z)))
    result = measure_asymmetry(left=cut.moved(MIRROR), right=jaws.right)
    (reason,) = result.summary["quality"]["reasons"]
    assert reason.startswith("The left side is cut off")
    assert "cannot be compared" in result.headline()
    assert result.summary["max_mm"] < 0.2
    past = cut.grid.affine[1, 3] - result.surface.vertices[:, 1]
    left_out = result.surface.values["left_out"]
    assert (left_out[past > 0.2] == 2).all()
    assert not left_out[past < -0.3].any()


def test_a_broken_off_process_is_left_out(jaws, mask):
    points = mask.grid.to_world(np.moveaxis(np.indices(mask.grid.shape), 0, -1))
    kept = np.linalg.norm(points - jaws.center_mm, axis=-1) > 2.2
    broken = Image(mask.data & kept, mask.grid)
    result = measure_asymmetry(left=broken.moved(MIRROR), right=jaws.right)
    assert result.verdict == "check"
    assert result.summary["quality"]["reasons"][0].startswith("The left side lacks")
    assert result.summary["mean_mm"] < 0.03
    away = np.linalg.norm(result.surface.vertices - jaws.center_mm, axis=1)
    left_out = result.surface.values["left_out"]
    assert (left_out[away < 2] == 2).mean() > 0.95
    assert not left_out[away > 4].any()
