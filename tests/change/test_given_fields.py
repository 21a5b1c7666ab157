import nibabel
import numpy as np
import pytest
from scipy import linalg, ndimage
from volumes import oblique_grid, places

from morphoflux import Image, InputError, Landmarks, load, load_result, measure_change
from morphoflux.change.given_field import logarithm
from morphoflux.geometry import VectorField, moved
from morphoflux.io import write_vector_field
from morphoflux.phantoms import Ball, head_pair


def test_the_logarithm_of_a_linear_map_is_its_matrix_logarithm(run):
    grid = oblique_grid(3, 40, (1.0, 1.2, 1.5))
    rate = np.array([[0.15, -0.3, 0.05], [0.25, -0.1, 0.1], [0.0, -0.1, 0.2]])
    points = places(grid)
    shift = VectorField(points @ (linalg.expm(rate) - np.eye(3)).T, grid)
    velocity, miss = logarithm(shift, np.linalg.norm(points, axis=-1) < 10, run)
    points = places(velocity.grid)
    inner = np.linalg.norm(points, axis=-1) < 8
    assert miss < 0.01
    assert velocity.vectors[inner] == pytest.approx(points[inner] @ rate.T, abs=0.01)


def test_a_ball_in_a_noisy_turned_field_is_the_one_finding(tmp_path):
    heads, ball = head_pair([], spacing=2), Ball((20, 14, 12), 12, 0.3)
    grid = heads.baseline.grid
    points = places(grid)
    undone = Ball(ball.centre, ball.radius * np.cbrt(1.3), 1 / 1.3 - 1)
    noise = np.random.default_rng(0).normal(size=points.shape)
    noise = ndimage.gaussian_filter(noise, (1.5, 1.5, 1.5, 0))
    ends = moved(heads.pose, undone.source_of(points)) + 0.05 * noise / noise.std()
    write_vector_field(tmp_path / "warp.nii.gz", VectorField(ends - points, grid))
    result = measure_change(heads.baseline, field=tmp_path / "warp.nii.gz")
    result.save(tmp_path / "out")
    (row,) = result.summary["findings"]
    assert row["low_mm3"] < ball.change_mm3 < row["high_mm3"]
    assert row["change_mm3"] == pytest.approx(ball.change_mm3, rel=0.1)
    start = Landmarks(points[40, 45, 35][None], ("",))
    carried = load_result(tmp_path / "out").apply(start, "followup")
    assert carried.points[0] == pytest.approx(ends[40, 45, 35], abs=0.02)


def test_an_ants_field_gives_the_jacobian_of_ants(data):
    folder = data / "formats-mri/field-ants"
    result = measure_change(folder / "image.nii.gz", field=folder / "Warp.nii.gz")
    ours, theirs = (
        np.exp(result.log_jacobian.data),
        load(folder / "jacobian.nii.gz").data,
    )
    assert np.abs(ours - theirs).max() < 0.06
    (finding,) = result.summary["findings"]
    assert np.linalg.norm(np.subtract(finding["center_mm"], [-8, 53, 33])) < 4


@pytest.mark.parametrize("as_positions", [False, True])
def test_an_fsl_field_brings_its_source_onto_its_reference(
    data, tmp_path, as_positions
):
    folder = data / "formats-mri/field-fsl"
    reference, source = load(folder / "ref.nii.gz"), load(folder / "src.nii.gz")
    field = nibabel.load(path := folder / "displacementfield.nii.gz")
    indices = np.moveaxis(np.indices(reference.grid.shape), 0, -1)
    positions = field.get_fdata() + indices * reference.grid.spacing  # both are LAS
    if as_positions:
        path = tmp_path / "absolute.nii.gz"
        nibabel.save(nibabel.Nifti1Image(positions, None, field.header), path)
    result = measure_change(reference, source, field=path)
    inner = (slice(3, -3),) * 3
    starts = reference.grid.to_world(indices[inner].reshape(-1, 3))
    ends = source.grid.to_world(positions[inner].reshape(-1, 3) / source.grid.spacing)
    carried = result.apply(Landmarks(starts, ("",) * len(starts)), "followup")
    assert np.median(np.linalg.norm(carried.points - ends, axis=1)) < 0.05
    alone = measure_change(reference, field=path)
    assert alone.log_jacobian.data == pytest.approx(result.log_jacobian.data, abs=0.01)
    with pytest.raises(InputError, match="with the follow-up scan too"):
        alone.apply(source, "baseline")


def test_an_fsl_field_on_a_right_handed_grid_counts_x_backwards(data, tmp_path):
    folder = data / "formats-mri/field-fsl"
    paths = [folder / name for name in ("ref.nii.gz", "displacementfield.nii.gz")]
    flipped = [tmp_path / path.name for path in paths]
    for path, copy in zip(paths, flipped, strict=True):
        nibabel.save(nibabel.load(path).slicer[::-1], copy)
    one, other = (measure_change(x, field=y).log_jacobian for x, y in (paths, flipped))
    assert np.median(np.abs(one.data - other.data[::-1])) < 0.005


def test_niftyreg_control_points_give_its_own_warped_image(data):
    folder = data / "formats-mri/field-niftyreg"
    scan, field = folder / "brainweb_3D.nii.gz", folder / "test_CPP_BW_3D.nii.gz"
    with pytest.raises(InputError, match="State it with --field-format"):
        measure_change(scan, field=field)
    result = measure_change(scan, field=field, field_format="niftyreg")
    ours = result.apply(scan, "baseline", interpolation="linear").data
    theirs = load(folder / "test_warped_BW_3D_LIN.nii.gz").data
    assert np.quantile(np.abs(ours - theirs)[load(scan).data > 20], 0.95) < 1


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("field-fsl/coefficientfield.nii.gz", "fnirtfileutils"),
        ("field-fsl/src.nii.gz", "three numbers for each voxel"),
        ("field-niftyreg/test_DEF_BW_2D.nii.gz", "three numbers for each voxel"),
        ("field-niftyreg/test_CPP_BW_3D.nii.gz", "not made with the baseline"),
        ("field-ants/missing.nii.gz", "cannot open"),
    ],
)
def test_what_is_no_field_of_the_baseline_is_refused(data, name, cause):
    folder = data / "formats-mri"
    with pytest.raises(InputError, match=cause):
        measure_change(
            folder / "field-fsl/ref.nii.gz",
            field=folder / name,
            field_format="niftyreg",
        )


def test_a_field_of_another_place_is_refused(data):
    scan = load(data / "formats-mri/field-ants/image.nii.gz")
    away = np.eye(4) + np.eye(4, k=3) * 900
    with pytest.raises(InputError, match="does not cover the baseline"):
        measure_change(
            Image(scan.data, scan.grid.moved(away)),
            field=data / "formats-mri/field-ants/Warp.nii.gz",
        )
