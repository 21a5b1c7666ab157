"""Small generated studies, for the tests of `study`, `similar` and `stats`."""

import sys
from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import morphoflux
from morphoflux.cli import main
from morphoflux.geometry import Grid, Surface, affine_from
from morphoflux.phantoms import jaw
from morphoflux.phantoms.jaw import bump

COMMAND = sys.executable, "-m", "morphoflux"
SITES = {"condyle": [0.3, -4.9, 2.9], "incisor": [-0.8, 5.9, 2.1]}


def command(*words):
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    return stop.value.code


@cache
def coarse_jaw():
    return jaw._jaw(np.eye(3), 0.16)


def pose(seed):
    turn = Rotation.random(rng=seed).as_matrix()
    return affine_from(turn * (0.95 + 0.02 * seed), [20.0 * seed, 0, 0])


def write_pair(folder, seed, site, peak):
    """A jaw in a pose and size of its own, and its mirror image with a dent."""
    right = coarse_jaw()
    dent = bump(right.vertices, SITES[site], right.vertices.mean(axis=0), peak, 1.3)
    left = Surface(right.vertices + dent, right.faces).moved(np.diag([-1.0, 1, 1, 1]))
    for side, mesh in ("left", left), ("right", right):
        morphoflux.write(folder / f"{seed}_{side}.ply", mesh.moved(pose(seed)))
    return f"{seed}_left.ply,{seed}_right.ply"


def write_blank(path):
    """A scan whose header is sound, and that holds nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    grid = Grid((12, 12, 12), np.eye(4))
    morphoflux.write(path, morphoflux.Image(np.zeros(grid.shape, np.uint8), grid))


def changed_since(folder, then):
    return {at for at, time in times_of(folder).items() if then.get(at) != time}


def times_of(folder):
    """When each case's surface or map was last written."""
    files = [*folder.glob("cases/*/velocity.nii.gz")]
    return {file.parent.name: file.stat().st_mtime_ns for file in files}
