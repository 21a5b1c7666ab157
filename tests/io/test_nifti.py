import gzip

import nibabel
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from morphoflux import io
from morphoflux.geometry import Grid, Image
from morphoflux.io.nifti import doubts_of

VALUES = np.arange(24, dtype="i2").reshape(2, 3, 4)
AFFINE = np.array([[2.0, 0, 0, 5], [0, 3, 0, 6], [0, 0, 4, 7], [0, 0, 0, 1]])


@pytest.fixture
def nifti(saved):
    """Save a NIfTI with fields set past nibabel's checks."""

    def save(values=VALUES, **fields):
        image = nibabel.Nifti1Image(values, AFFINE)
        image.set_qform(AFFINE, 1)
        content = image.to_bytes()
        header = nibabel.Nifti1Header(content[:348])
        for name, value in fields.items():
            header[name] = value
        return saved("a.nii", header.binaryblock + content[348:])

    return save


def test_written_header_has_mm_and_both_forms(tmp_path, oblique):
    image = oblique()
    io.write(tmp_path / "a.nii.gz", image)
    header = nibabel.load(tmp_path / "a.nii.gz").header

    assert header.get_xyzt_units()[0] == "mm"
    for affine, code in [header.get_qform(coded=True), header.get_sform(coded=True)]:
        assert code == 1
        assert_allclose(affine, image.grid.affine, atol=1e-5)


@pytest.mark.parametrize(("code", "mm"), [(0, 1), (1, 1000), (2, 1), (3 + 8, 0.001)])
def test_units_become_mm(nifti, code, mm):
    assert_allclose(io.read(nifti(xyzt_units=code)).grid.affine[:3], AFFINE[:3] * mm)


def test_scaling_gives_float32(nifti):
    values = io.read(nifti(scl_slope=0.5, scl_inter=-3)).data
    assert values.dtype == np.float32
    assert_array_equal(values, VALUES / 2 - 3)


@pytest.mark.parametrize("slope", [0, np.nan])
def test_unset_slope_means_no_scaling(nifti, slope):
    values = io.read(nifti(scl_slope=slope, scl_inter=9)).data
    assert values.dtype == np.int16
    assert_array_equal(values, VALUES)


def test_sform_wins_and_qform_stands_in(nifti):
    assert io.read(nifti(qoffset_x=50)).grid.affine[0, 3] == 5
    assert io.read(nifti(qoffset_x=50, sform_code=0)).grid.affine[0, 3] == 50
    assert io.read(nifti(qoffset_x=50, srow_x=0)).grid.affine[0, 3] == 50
    assert io.read(nifti(quatern_b=7)).grid.affine[0, 3] == 5


def test_no_form_needs_an_orientation(nifti, refusal):
    path = nifti(sform_code=0, qform_code=0)
    assert "--orientation" in refusal(path)
    affine = io.read(path, orientation="LAS").grid.affine
    assert_array_equal(affine, np.diag([-2, 3, 4, 1]))


def test_forms_of_opposite_handedness_need_an_orientation(nifti, refusal):
    path = nifti(srow_x=[-2, 0, 0, 5])
    assert "mirror images" in refusal(path)
    assert io.read(path, orientation="RAS").grid.affine[0, 0] == 2


def test_missing_voxel_size_is_not_invented(nifti, refusal):
    path = nifti(sform_code=0, pixdim=[1, 2, 0, 4, 0, 0, 0, 0])
    assert "--spacing" in refusal(path)
    assert_array_equal(io.read(path, spacing=(2, 3, 4)).grid.affine, AFFINE)


def test_extra_axes_of_length_one_are_dropped(nifti):
    assert_array_equal(io.read(nifti(VALUES[..., None, None])).data, VALUES)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (VALUES[0], "2-D"),
        (VALUES[:, :, :1], "2-D"),
        (np.stack([VALUES] * 2, -1), "4-D"),
        (VALUES.astype("c8"), "complex"),
        (np.zeros((2, 3, 4), [(name, "u1") for name in "RGB"]), "colours"),
    ],
)
def test_only_one_grey_volume_is_read(nifti, refusal, values, cause):
    assert cause in refusal(nifti(values))


def test_huge_claim_is_refused_from_the_header(nifti, refusal):
    path = nifti(dim=[3, 30000, 30000, 30000, 1, 1, 1, 1])
    assert "the limit is 274,877,906,944" in refusal(path)


def test_claim_beyond_the_memory_is_refused(nifti, refusal, monkeypatch):
    monkeypatch.setattr("morphoflux.io.voxels.memory_bytes", lambda: 10)
    assert "GB of memory. Read it at a coarser" in refusal(nifti())


def test_a_small_file_cannot_claim_a_large_scan(nifti, refusal):
    path = nifti(dim=[3, 1000, 1000, 1000, 1, 1, 1, 1])
    assert "cannot hold the 1000 x 1000 x 1000 voxels" in refusal(path)


def test_nifti2_with_an_extension_in_two_gzip_members(saved):
    image = nibabel.Nifti2Image(VALUES, AFFINE)
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension(6, b"a comment"))
    content = image.to_bytes()
    members = gzip.compress(content[:-10]) + gzip.compress(content[-10:])
    back = io.read(saved("a.nii.gz", members))
    assert_array_equal(back.data, VALUES)
    assert_array_equal(back.grid.affine, AFFINE)


def test_axis_too_long_for_nifti1(tmp_path, oblique):
    image = oblique("u1", shape=(2, 40000, 2))
    io.write(tmp_path / "a.nii", image)
    assert_array_equal(nibabel.load(tmp_path / "a.nii").dataobj, image.data)


@pytest.mark.parametrize(
    "name", ["example4d.nii.gz", "example_nifti2.nii.gz", "functional.nii"]
)
def test_real_series_are_refused(data, refusal, name):
    assert "4-D" in refusal(data / "formats-mri/nifti" / name)


@pytest.mark.parametrize("shape", [(7, 5, 6), (2**15, 2, 2)])
def test_nibabel_finds_our_grid_in_both_forms(tmp_path, oblique, shape):
    half_turns = [
        np.diag([*signs, 1.0]) for signs in [(-1, -1, 1), (1, -1, -1), (-1, 1, 1)]
    ]
    grids = [oblique(seed=seed).grid.affine for seed in range(9)]
    for affine in [*grids, *half_turns, np.eye(4)[[1, 0, 2, 3]]]:
        io.write(tmp_path / "a.nii", Image(np.ones(shape, "u1"), Grid(shape, affine)))
        theirs = nibabel.load(tmp_path / "a.nii")
        assert theirs.shape == shape and theirs.header.get_xyzt_units()[0] == "mm"
        assert_allclose(theirs.get_sform(), affine, atol=1e-5)
        assert_allclose(theirs.get_qform(), affine, atol=1e-5)
        assert not doubts_of(theirs.header)
