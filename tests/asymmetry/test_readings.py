"""Alignment, features and clusters, from exact correspondences."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from morphoflux.asymmetry import local_score
from morphoflux.asymmetry.alignment import robust_alignment
from morphoflux.asymmetry.clusters import cluster_ids, describe_clusters
from morphoflux.asymmetry.features import patch_around, read_features, top_mean
from morphoflux.geometry import Surface, affine_from, moved
from morphoflux.surfaces import vertex_areas


@pytest.fixture(scope="module")
def ball():
    mesh = trimesh.creation.icosphere(4)
    return Surface(np.array(mesh.vertices), np.array(mesh.faces))


@pytest.mark.parametrize(
    ("kind", "stretch"),
    [("rigid", 1.0), ("similarity", 1.2), ("affine", [1.2, 0.9, 1.0])],
)
@pytest.mark.parametrize("seed", range(3))
def test_alignment_is_not_steered_by_a_defect(kind, stretch, seed):
    rng = np.random.default_rng(seed)
    truth = affine_from(Rotation.random(rng=rng).as_matrix() * stretch, [5, -3, 8])
    source = rng.normal(size=(2000, 3)) * [4, 2, 1]
    target, defect = moved(truth, source), source[:, 0] > 4
    target[defect] += 0.5
    found = robust_alignment(source, target, rng.uniform(1, 2, 2000), kind, 0.01)
    assert np.abs(moved(found, source) - target)[~defect].max() < 0.002


def test_rigid_alignment_neither_mirrors_nor_scales():
    source = np.random.default_rng(0).normal(size=(50, 3))
    linear = robust_alignment(source, source * [-2, 2, 2], np.ones(50), "rigid", 0.1)[
        :3, :3
    ]
    assert linear @ linear.T == pytest.approx(np.eye(3))
    assert np.linalg.det(linear) == pytest.approx(1)


def test_features_of_a_shifted_sphere(ball):
    shift, heights = np.tile([0, 0, 0.2], (2562, 1)), ball.vertices[:, 2]
    features = read_features(ball, shift, noise_mm=0.1)
    assert features.magnitude == pytest.approx(0.2)
    assert features.normal_cosine == pytest.approx(heights, abs=0.01)
    assert features.signed_distance == pytest.approx(0.2 * heights, abs=0.002)
    assert not read_features(ball, shift, noise_mm=0.3).normal_cosine.any()


def test_top_mean_covers_one_percent_of_the_area():
    values, areas = np.array([2.0, 9.0, 0.0, 4.0]), np.array([50, 0, 49.75, 0.25])
    assert top_mean(values, areas) == pytest.approx(0.25 * 4 + 0.75 * 2)


def test_local_score_leans_on_the_worst_landmark():
    assert local_score([0.4, None, 0.0]) == pytest.approx(0.75 * 0.4 + 0.25 * 0.2)
    assert local_score([None]) is None


def test_a_patch_stays_on_its_own_face_of_a_thin_plate(ball):
    plate = ball.moved(affine_from(np.diag([1, 1, 0.02])))
    patch = plate.vertices[patch_around(plate, np.array([0, 0, 0.03]), 0.3)]
    assert patch[:, 2].min() > 0
    assert patch[:, 0].max() == pytest.approx(0.3, abs=0.05)


def test_clusters_keep_to_the_edge_of_a_raised_cap(ball, run):
    vertices, areas = ball.vertices, vertex_areas(ball)
    cap, excluded = vertices[:, 2] > 0.8, vertices[:, 2] < -0.9
    areas[excluded] = 0
    features = read_features(ball, 0.5 * vertices * cap[:, None], 0.02)
    ids = cluster_ids(vertices, areas, features.magnitude, 0.02, run)
    clusters = describe_clusters(ids, vertices, areas, features, threshold_mm=0.1)
    raised = [cluster for cluster in clusters if cluster.asymmetric]
    assert len(clusters) == 100
    assert np.array_equal(ids == 0, excluded)
    assert np.array_equal(np.isin(ids, [cluster.id for cluster in raised]), cap)
    assert raised == clusters[: len(raised)]
    assert sum(c.area_mm2 for c in raised) == pytest.approx(2 * np.pi * 0.2, rel=0.03)
    assert [c.magnitude_mm for c in raised] == pytest.approx([0.5] * len(raised))
