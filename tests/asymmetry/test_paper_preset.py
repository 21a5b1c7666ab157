"""The method as Rolfe et al. describe it."""

import numpy as np
import pytest

from morphoflux import measure_asymmetry


@pytest.fixture(scope="module")
def paper(jaws):
    return measure_asymmetry(left=jaws.left, right=jaws.right, preset="paper")


def test_the_spline_under_mutual_information_follows_the_bump(jaws, paper):
    near = np.linalg.norm(jaws.right.vertices - jaws.center_mm, axis=1) < 2.3
    there = paper.apply(jaws.right, to="left").vertices
    assert np.linalg.norm(there - jaws.partners, axis=1)[near].mean() < 0.04
    assert paper.verdict == "ok"


def test_an_affine_alignment_hides_some_of_the_bump(jaws, paper):
    assert paper.summary["settings"]["align"] == "affine"
    assert paper.summary["max_mm"] < 0.85 * jaws.peak_mm
    assert paper.rescored(align="rigid").summary["max_mm"] > paper.summary["max_mm"]


def test_threshold_peak_and_extent_are_the_specimens_own(paper):
    summary, clusters = paper.summary, paper.clusters
    magnitude = paper.surface.values["magnitude"]
    own = magnitude.mean() + magnitude.std()
    assert summary["threshold_mm"] == pytest.approx(own, rel=0.05)
    assert summary["u_max_mm"] == clusters.magnitude_mm.max()
    above = clusters.area_mm2[clusters.magnitude_mm > summary["threshold_mm"]]
    share = above.sum() / clusters.area_mm2.sum()
    assert summary["asymmetric_share"] == pytest.approx(share)


def test_an_exclusion_drops_whole_clusters_and_moves_nothing_else(jaws, paper):
    less = paper.rescored(exclude=[jaws.center_mm], exclude_radius=1.5)
    before, after = paper.surface.values, less.surface.values
    dropped = np.unique(before["cluster_magnitude"][after["left_out"] == 1])
    assert 1 in dropped and len(less.clusters) == len(paper.clusters) - len(dropped)
    whole = np.isin(before["cluster_magnitude"], dropped)
    assert np.array_equal(whole, after["left_out"] == 1)
    assert less.summary["threshold_mm"] == pytest.approx(paper.summary["threshold_mm"])
