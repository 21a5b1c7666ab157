import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

import morphoflux
from morphoflux import io
from morphoflux.errors import InputError
from morphoflux.geometry import Frame

CUBE = np.zeros((3, 3, 3), "i2")


@pytest.mark.parametrize(
    ("load", "name"),
    [(nibabel.load, "a.nii"), (nibabel.load, "a.mgz"), (sitk.ReadImage, "a.mha")],
)
def test_loaded_image_equals_the_one_written(tmp_path, oblique, load, name):
    image = oblique()
    io.write(tmp_path / name, image)
    back = morphoflux.load(load(tmp_path / name))

    assert back.data.dtype == np.int16
    assert back.data.flags.writeable
    assert_array_equal(back.data, image.data)
    assert_allclose(back.grid.affine, image.grid.affine, atol=1e-4)


def test_nibabel_unit_and_spare_axis(oblique):
    image = oblique()
    theirs = nibabel.Nifti1Image(image.data[..., None], image.grid.affine)
    theirs.header.set_xyzt_units("micron")
    ours = morphoflux.load(theirs)
    assert_array_equal(ours.data, image.data)
    assert_allclose(ours.grid.affine[:3], image.grid.affine[:3] / 1000, rtol=1e-12)


def test_nibabel_scaling_gives_float32(tmp_path, oblique):
    image = oblique("f8")
    scaled = nibabel.Nifti1Image(image.data, image.grid.affine, dtype="i2")
    scaled.to_filename(tmp_path / "a.nii")
    values = morphoflux.load(nibabel.load(tmp_path / "a.nii")).data
    assert values.dtype == np.float32
    assert_allclose(values, image.data, atol=2e-3)


def test_options_apply_to_objects():
    image = nibabel.Nifti1Image(CUBE, None)
    grid = morphoflux.load(image, spacing=(1, 2, 3), orientation="LPS").grid
    assert_array_equal(grid.affine, np.diag([-1, -2, 3, 1]))


def test_trimesh_is_untagged_and_scaled():
    box = trimesh.creation.box((1, 2, 3))
    box.visual.vertex_colors = [10, 20, 30, 255]
    box.vertex_attributes["depth"] = np.arange(8.0)
    surface = morphoflux.load(box, scale=2)

    assert_array_equal(surface.vertices[surface.faces], 2 * box.triangles)
    assert_array_equal(surface.colours, [[10, 20, 30]] * 8)
    assert_array_equal(surface.values["depth"], np.arange(8))
    assert surface.frame == Frame(None, 2)
    assert morphoflux.load(box).frame == Frame(None, None)
    box.units = "meters"
    assert morphoflux.load(box).frame == Frame(None, 1000)


def test_our_own_values_pass_through(oblique):
    image = oblique()
    assert morphoflux.load(image).grid is image.grid


@pytest.mark.parametrize(
    ("obj", "cause"),
    [
        (CUBE, "type ndarray"),
        (nibabel.Nifti1Image(CUBE, None), "--orientation"),
        (nibabel.AnalyzeImage(CUBE, np.eye(4)), "--orientation"),
        (nibabel.Nifti1Image(np.stack([CUBE] * 2, -1), np.eye(4)), "4-D"),
        (sitk.Image([4, 4], sitk.sitkUInt8), "2-D"),
        (sitk.Image([4, 4, 4], sitk.sitkVectorUInt8), "several values a voxel"),
        (trimesh.Trimesh(), "no faces"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_objects_meet_the_checks_of_files(obj, cause):
    with pytest.raises(InputError, match=cause):
        morphoflux.load(obj)
