import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from morphoflux.geometry import Surface, affine_from


@pytest.fixture(scope="session")
def ball():
    """A unit sphere of 2562 vertices."""
    mesh = trimesh.creation.icosphere(4)
    return Surface(np.array(mesh.vertices), np.array(mesh.faces))


@pytest.fixture(scope="session")
def brick():
    """A box of 2 x 3 x 8 mm about the origin, in twelve triangles."""
    mesh = trimesh.creation.box([2, 3, 8])
    return Surface(np.array(mesh.vertices), np.array(mesh.faces))


@pytest.fixture(scope="session")
def pose():
    return affine_from(Rotation.from_rotvec([0.3, -0.5, 0.2]).as_matrix(), [40, -7, 9])
