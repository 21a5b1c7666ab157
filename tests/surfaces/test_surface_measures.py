import numpy as np
import pytest
import trimesh
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from morphoflux.geometry import Surface, affine_from
from morphoflux.surfaces import (
    SurfaceIndex,
    centroid_size,
    connected_parts,
    genus,
    projected,
    solid_moments,
    vertex_areas,
    vertex_normals,
)


def test_moments_of_a_box_are_exact(brick, pose):
    moments = solid_moments(brick.moved(pose))
    turn = pose[:3, :3]
    assert moments.volume == pytest.approx(48)
    assert moments.centroid == pytest.approx(pose[:3, 3])
    assert moments.covariance == pytest.approx(turn * [4, 9, 64] @ turn.T / 12)
    assert abs(moments.axes[:, 2] @ turn[:, 2]) == pytest.approx(1)


def test_length_of_an_ellipsoid_is_its_long_diameter(ball):
    egg = ball.moved(affine_from(np.diag([2, -7, 3])))
    assert solid_moments(egg).length == pytest.approx(14, rel=2e-3)


def test_a_missing_side_is_capped(brick, pose):
    lidless = brick.faces[(brick.vertices[brick.faces, 2] < 0).any(axis=1)]
    assert len(lidless) == 10
    moments = solid_moments(Surface(brick.vertices, lidless).moved(pose))
    assert moments.volume == pytest.approx(48)


def test_areas_normals_and_size_of_a_sphere(ball):
    assert vertex_areas(ball).sum() == pytest.approx(4 * np.pi, rel=2e-3)
    assert vertex_normals(ball) == pytest.approx(ball.vertices, abs=0.01)
    assert centroid_size(ball.moved(affine_from(3 * np.eye(3), 5))) == pytest.approx(3)


def test_genus_counts_tunnels(ball):
    ring = trimesh.creation.torus(3, 1)
    assert genus(ball) == 0
    assert genus(Surface(ring.vertices, ring.faces)) == 1


@pytest.mark.parametrize("seed", range(5))
def test_connected_parts_agree_with_scipy(seed):
    links = np.random.default_rng(seed).integers(300, size=(100 + 50 * seed, 2))
    graph = coo_array((np.ones(len(links)), links.T), (300, 300))
    theirs = connected_components(graph, directed=False)[1]
    ours = np.unique(connected_parts(300, links), return_inverse=True)[1]
    assert np.array_equal(ours, theirs)


@pytest.mark.parametrize("triangles", [1, 2, 37, 300])
def test_nearest_points_agree_with_trying_every_triangle(triangles, run):
    rng = np.random.default_rng(triangles)
    corners = rng.normal(size=(triangles, 1, 3)) * 3 + rng.normal(
        size=(triangles, 3, 3)
    )
    vertices, faces = corners.reshape(-1, 3), np.arange(3 * triangles).reshape(-1, 3)
    points = rng.normal(size=(200, 3)) * 5
    mesh = trimesh.Trimesh(vertices, faces, process=False)
    theirs = trimesh.proximity.closest_point_naive(mesh, points)[0]
    ours = SurfaceIndex(Surface(vertices, faces)).nearest(points, run)
    assert ours == pytest.approx(theirs, abs=1e-9)


def test_a_triangle_with_no_area_is_a_line(run):
    line = Surface(np.array([[0.0, 0, 0], [2, 0, 0]]), np.array([[0, 1, 1]]))
    found = SurfaceIndex(line).nearest(np.array([[0.5, 1, 1], [3, 1, 0]]), run)
    assert found == pytest.approx(np.array([[0.5, 0, 0], [2, 0, 0]]))


def test_a_view_shows_the_near_side_of_the_nearest_ball(ball):
    near = ball.moved(affine_from(20 * np.eye(3), [25, 30, 0]))
    far = ball.moved(affine_from(9 * np.eye(3), [25, 30, -50]))
    vertices = np.vstack([near.vertices, far.vertices])
    both = Surface(vertices, np.vstack([ball.faces, ball.faces + len(ball.vertices)]))
    heights = projected(both, vertices[:, 2:], (50, 55))[..., 0]
    radii = np.hypot(*np.ogrid[-25:25, -30:25])
    inside = radii < 18
    assert heights[inside] == pytest.approx(np.sqrt(400 - radii[inside] ** 2), abs=0.1)
    assert np.isnan(heights[radii > 20]).all()
