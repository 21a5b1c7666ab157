import tracemalloc

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal

from morphoflux import io
from morphoflux.geometry import Grid, VectorField, affine_from, moved

LPS = np.array([-1, -1, 1])


@pytest.fixture
def field(oblique):
    grid = oblique().grid
    planar = np.random.default_rng(1).normal(size=(3, *grid.shape[::-1])).astype("f4")
    planar[:, :2] = 0
    planar.flags.writeable = False
    return VectorField(planar.transpose(3, 2, 1, 0), grid)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_itk_moves_points_by_our_field(tmp_path, field, name):
    io.write_vector_field(tmp_path / name, field)
    image = sitk.ReadImage(tmp_path / name, sitk.sitkVectorFloat64)
    transform = sitk.DisplacementFieldTransform(image)

    point = field.grid.to_world([2, 3, 4])
    theirs = LPS * transform.TransformPoint(LPS * point)
    assert_allclose(theirs, point + field.vectors[2, 3, 4], atol=1e-3)
    assert_array_equal(io.read_vector_field(tmp_path / name).vectors, field.vectors)


def test_field_is_stored_as_ants_stores_it(tmp_path, field):
    doubles = VectorField(np.ascontiguousarray(field.vectors, float), field.grid)
    io.write_vector_field(tmp_path / "a.nii.gz", doubles)
    image = nibabel.load(tmp_path / "a.nii.gz")
    stored = np.asarray(image.dataobj)

    assert (image.header["intent_code"], stored.dtype) == (1007, np.float32)
    assert_array_equal(stored, (field.vectors * LPS)[:, :, :, None])
    assert not np.signbit(stored[stored == 0]).any()


def test_field_is_streamed(tmp_path):
    planar = np.ones((3, 200, 200, 200), "f4")
    field = VectorField(planar.T, Grid((200, 200, 200), np.eye(4)))
    tracemalloc.start()
    try:
        io.write_vector_field(tmp_path / "a.nii.gz", field)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < planar[0].nbytes / 4


def test_field_written_by_ants_has_its_known_values(data):
    field = io.read_vector_field(data / "formats-mri/field-ants/Warp.nii.gz")
    voxels = np.moveaxis(np.indices(field.grid.shape), 0, -1)
    r = LPS * field.grid.to_world(voxels) - [8, -53, 33]
    bump = np.exp(-(r**2).sum(-1, keepdims=True) / (2 * 14**2))
    assert_allclose(field.vectors, LPS * (0.2 * r + [2, -1, 0.5]) * bump, atol=1e-4)


def test_intent_decides_the_components(tmp_path, field, refusal):
    image = nibabel.Nifti1Image(field.vectors[:, :, :, None], field.grid.affine)
    image.header.set_intent(1006)
    image.to_filename(tmp_path / "a.nii")
    assert_array_equal(io.read_vector_field(tmp_path / "a.nii").vectors, field.vectors)

    image.header.set_intent(1007, name="NREG_TRANS")
    image.to_filename(tmp_path / "a.nii")
    assert "not a vector field" in refusal(tmp_path / "a.nii", io.read_vector_field)


@pytest.mark.parametrize(
    "name",
    [
        "field-fsl/displacementfield.nii.gz",
        "field-niftyreg/test_CPP_BW_3D.nii.gz",
        "field-ants/image.nii.gz",
        "mgz/brain.mgz",
    ],
)
def test_other_conventions_are_refused(data, refusal, name):
    assert "vector field" in refusal(data / "formats-mri" / name, io.read_vector_field)


def test_itk_moves_points_by_our_affine(tmp_path):
    rng = np.random.default_rng(2)
    matrix = affine_from(np.eye(3) + rng.normal(0, 0.3, (3, 3)), [4, -9, 15])
    io.write_itk_affine(tmp_path / "linear.mat", matrix)
    transform = sitk.ReadTransform(str(tmp_path / "linear.mat"))

    for point in rng.normal(0, 50, (4, 3)):
        theirs = LPS * transform.TransformPoint(LPS * point)
        assert_allclose(theirs, moved(matrix, point))
