"""Both sides in one file: loose bones, and objects that cross the midline."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import morphoflux
from morphoflux import Grid, Image, InputError, Landmarks, Surface, measure_asymmetry
from morphoflux.asymmetry import Shape, grey_shape, named_by_header, split
from morphoflux.geometry import affine_from, moved
from morphoflux.phantoms.jaw import bump, enclosed, grey_scan
from morphoflux.surfaces import two_largest

MIRROR = np.diag([-1.0, 1.0, 1.0, 1.0])
TURNS = [
    affine_from(turn, [3.0, -8.0, 1.0])
    for turn in (np.diag([-1, -1, 1]), *Rotation.random(2, rng=5).as_matrix())
]


@pytest.fixture(scope="module")
def loose(jaws):
    return grey_scan([jaws.left, jaws.right], 0.12)


@pytest.fixture(scope="module")
def from_loose(loose, measured):
    return measure_asymmetry(loose, atlas=measured)


@pytest.fixture(scope="module")
def arch(jaws):
    """The mask of two jaws fused at the front; the left condyle is 0.5 mm short."""
    turn = Rotation.from_euler("z", 20, degrees=True).as_matrix()
    placed = affine_from(turn, [1.8, 0, 0])
    right = jaws.right.vertices
    short = right + bump(right, jaws.center_mm, right.mean(axis=0), 0.5, 1.3)
    halves = [
        jaws.right.moved(placed),
        Surface(short, jaws.right.faces).moved(MIRROR @ placed),
    ]
    grid = Grid.around(np.vstack([h.vertices for h in halves]), np.eye(3), 0.1, 0.5)
    return Image(enclosed(halves, grid), grid), moved(placed, jaws.center_mm)


def test_loose_bones_in_a_noisy_scan_measure_as_their_meshes(
    from_loose, measured, jaws
):
    summary, truth = from_loose.summary, measured.summary
    assert from_loose.verdict == "ok"
    assert summary["plane"] is None
    assert summary["sides"] == {"left": "left", "right": "right", "named_by": "atlas"}
    assert summary["u_max_mm"] == pytest.approx(truth["u_max_mm"], rel=0.1)
    assert summary["volume_ratio"] == pytest.approx(truth["volume_ratio"], abs=0.01)
    worst = summary["clusters"][0]
    assert np.linalg.norm(worst["center_mm"] - jaws.center_mm) < 0.8
    assert worst["signed_distance_mm"] < 0


def test_the_saved_segmentation_runs_again(from_loose, loose, jaws, tmp_path):
    folder = from_loose.save(tmp_path / "out")
    assert "Slices across each side" in (folder / "report.html").read_text()
    labels = morphoflux.load(folder / "segmentation.nii.gz")
    for value, mesh in (1, jaws.left), (2, jaws.right):
        found, truth = labels.data == value, enclosed([mesh], loose.grid)
        assert (found & truth).sum() / (found | truth).sum() > 0.9
    again = measure_asymmetry(folder / "segmentation.nii.gz", left=1, right=2).summary
    assert again["volume_ratio"] == pytest.approx(from_loose.summary["volume_ratio"])


def test_a_grey_scan_for_each_side(jaws, measured):
    left, right = (grey_scan([side], 0.12) for side in (jaws.left, jaws.right))
    found = measure_asymmetry(left=left, right=right).summary
    assert found["u_max_mm"] == pytest.approx(measured.summary["u_max_mm"], rel=0.1)


def test_no_turn_swaps_the_names_of_loose_bones(jaws, run):
    faces = np.vstack([jaws.left.faces, jaws.right.faces + len(jaws.left.vertices)])
    both = Surface(np.vstack([jaws.left.vertices, jaws.right.vertices]), faces)

    def vertices_of_a(pose):
        found = split([Shape(both.moved(pose), "")], run)
        assert found.plane is None
        assert found.names.labels == ("A", "B")
        return len(found.bones[0].surface.vertices)

    (turned,) = {vertices_of_a(turn) for turn in TURNS}
    assert vertices_of_a(MIRROR) != turned


def test_loose_bones_that_touch_are_no_midline_object(jaws, run):
    turn = Rotation.from_euler("x", 100, degrees=True).as_matrix()
    left = jaws.right.moved(affine_from(turn, [-1.75, 1.0, 0]) @ MIRROR)
    grid = Grid.around(
        np.vstack([left.vertices, jaws.right.vertices]), np.eye(3), 0.1, 1
    )
    mask = enclosed([left, jaws.right], grid)
    assert not two_largest(mask)[1].any()
    found = split([Shape(Image(mask, grid), "")], run)
    assert found.plane is None
    assert found.bones[0].volume_mm3 == pytest.approx(
        found.bones[1].volume_mm3, rel=0.03
    )


def test_a_midline_object_in_any_pose(arch):
    (mask, condyle), pose = arch, TURNS[1]
    condyles = moved(pose, [condyle, condyle * [-1, 1, 1]])
    result = measure_asymmetry(
        mask.moved(pose), landmarks=Landmarks(condyles, ("r", "l"))
    )
    summary, plane = result.summary, result.summary["plane"]
    assert result.verdict == "ok"
    assert summary["sides"] == {"left": "A", "right": "B", "named_by": None}
    assert "side A" in result.headline()
    a_is_short = -np.dot(plane["normal"], pose[:3, 0])
    assert abs(a_is_short) > np.cos(np.radians(0.5))
    assert abs(moved(np.linalg.inv(pose), plane["point_mm"])[0]) < 0.03
    assert summary["max_mm"] == pytest.approx(0.5, rel=0.2)
    assert summary["clusters"][0]["signed_distance_mm"] * a_is_short < 0
    assert (summary["volume_ratio"] - 1) * a_is_short < -0.005
    assert all(mark["magnitude_mm"] > 0.3 for mark in summary["landmarks"])
    heights = (result.surface.vertices - plane["point_mm"]) @ plane["normal"]
    assert heights.max() < 0.2


def test_no_turn_swaps_the_halves(arch, run):
    planes = [split([Shape(arch[0].moved(turn), "")], run).plane for turn in TURNS]
    along_x = [p.normal @ turn[:3, 0] for p, turn in zip(planes, TURNS, strict=True)]
    assert abs(sum(along_x)) > 0.99 * len(TURNS)


@pytest.mark.parametrize(
    ("pose", "is_stated", "source"),
    [
        (np.eye(3), False, None),
        (np.eye(3), True, "orientation"),
        (np.diag([-10, -10, 10]), False, "header"),
        (10 * np.eye(3)[[1, 2, 0]], False, None),
    ],
)
def test_only_a_trusted_header_names_the_halves(arch, run, pose, is_stated, source):
    found = split([Shape(arch[0].moved(affine_from(pose)), "")], run)
    found = named_by_header(found, is_stated, run)
    assert found.names.source == source
    assert source is None or found.plane.normal[0] < -0.99


def test_a_midline_object_is_not_the_two_bones_of_an_atlas(arch, measured):
    with pytest.raises(InputError, match="were not found in it"):
        measure_asymmetry(arch[0], atlas=measured)


def test_a_patients_mandible_is_named_by_its_header(data):
    result = measure_asymmetry(data / "bone/openkbp-head/pt_2_mandible.nii.gz")
    assert result.verdict == "ok"
    assert result.summary["sides"]["named_by"] == "header"
    assert result.summary["plane"]["normal"][0] < -0.99


def test_a_forelimb_beside_a_skull_does_not_tilt_its_plane(data, run):
    scan = morphoflux.load(data / "bone/mouse-heads/scans/A_J_.nii.gz")
    plane = split([grey_shape(scan, "head", run, None)], run).plane
    marks = morphoflux.load(data / "bone/mouse-heads/landmarks/A_J_.mrk.json").points
    images = moved(plane.mirror, marks)
    gaps = np.linalg.norm(images[:, None] - marks, axis=2).min(axis=1)
    assert np.median(gaps) < 0.3  # the skull's landmarks come in mirrored pairs


def test_one_bone_of_a_pair_is_not_ok_as_a_midline_object(data):
    result = measure_asymmetry(data / "bone/vsd-femur-hip/z001_Hip_R.ply")
    assert result.verdict != "ok"
    assert "own mirror image" in " ".join(result.summary["quality"]["reasons"])
