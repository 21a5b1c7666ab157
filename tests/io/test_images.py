"""What holds for every image format."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal

from morphoflux import io
from morphoflux.errors import InputError
from morphoflux.geometry import Grid, Image

ITK_SUFFIXES = [".nii", ".nii.gz", ".nrrd", ".mha"]
SUFFIXES = [*ITK_SUFFIXES, ".mgz"]
TYPES = ["u1", "i1", "u2", ">i2", "i4", "u4", "i8", "u8", "f4", ">f4", "f8"]
LPS = np.array([-1, -1, 1])


def assert_itk_agrees(image, path):
    theirs = sitk.ReadImage(path)
    assert_array_equal(image.data, sitk.GetArrayFromImage(theirs).T)
    for index in [(0, 0, 0), (4, 0, 0), (0, 3, 0), (1, 2, 5)]:
        point = theirs.TransformIndexToPhysicalPoint(index)
        assert_allclose(image.grid.to_world(index), LPS * point, atol=2e-4)


@pytest.mark.parametrize("suffix", ITK_SUFFIXES)
@pytest.mark.parametrize("dtype", TYPES)
def test_round_trip_keeps_type_values_and_place(tmp_path, oblique, suffix, dtype):
    image, path = oblique(dtype, seed=len(suffix)), tmp_path / f"a{suffix}"
    io.write(path, image)
    back = io.read(path)

    assert back.data.dtype == np.dtype(dtype).newbyteorder("=")
    assert back.data.flags.writeable
    assert_array_equal(back.data, image.data)
    assert_allclose(back.grid.affine, image.grid.affine, atol=1e-5)
    assert_itk_agrees(image, path)


@pytest.mark.parametrize("suffix", [*ITK_SUFFIXES, ".nhdr", ".mhd"])
@pytest.mark.parametrize("compressed", [False, True])
def test_reads_what_itk_writes(tmp_path, oblique, suffix, compressed):
    image, path = oblique(seed=3), tmp_path / f"a{suffix}"
    io.write(tmp_path / "source.nrrd", image)
    sitk.WriteImage(sitk.ReadImage(tmp_path / "source.nrrd"), path, compressed)
    back = io.read(path)

    assert_array_equal(back.data, image.data)
    assert_allclose(back.grid.affine, image.grid.affine, atol=1e-4)


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i8", "f4"])
def test_nibabel_reads_our_mgz(tmp_path, oblique, dtype):
    image = oblique(dtype)
    io.write(tmp_path / "a.mgz", image)
    theirs, ours = nibabel.load(tmp_path / "a.mgz"), io.read(tmp_path / "a.mgz")

    for values, affine in [
        (theirs.dataobj, theirs.affine),
        (ours.data, ours.grid.affine),
    ]:
        assert_array_equal(values, image.data)
        assert_allclose(affine, image.grid.affine, atol=1e-4)


def test_mgz_refuses_integers_that_it_would_wrap(tmp_path, oblique):
    image = oblique("i8")
    image.data[0, 0, 0] = 2**31
    with pytest.raises(InputError, match="cannot hold"):
        io.write(tmp_path / "a.mgz", image)
    assert not list(tmp_path.iterdir())


def test_mgh_without_geometry_needs_both_options(tmp_path, oblique, saved, refusal):
    io.write(tmp_path / "a.mgh", oblique())
    content = bytearray((tmp_path / "a.mgh").read_bytes())
    content[28:30] = b"\0\0"
    path = saved("b.mgh", content)
    assert "--spacing" in refusal(path)
    assert "--orientation" in refusal(path, spacing=(1, 1, 1))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_mask_is_written_as_bytes(tmp_path, oblique, suffix):
    image = oblique()
    io.write(tmp_path / f"a{suffix}", Image(image.data > 60, image.grid))
    back = io.read(tmp_path / f"a{suffix}").data
    assert back.dtype == np.uint8
    assert_array_equal(back, image.data > 60)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_bytes_depend_on_neither_name_order_nor_thread(tmp_path, oblique, suffix):
    image = oblique("f4", shape=(130, 110, 90))  # several chunks
    image.data[3, 4, 5] = np.nan
    images = [image, Image(np.asfortranarray(image.data), image.grid)]
    paths = [tmp_path / f"a{suffix}", tmp_path / f"OTHER{suffix.upper()}"]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(io.write, paths, images))
        for back in pool.map(io.read, paths):
            assert_array_equal(back.data, image.data)
    assert paths[0].read_bytes() == paths[1].read_bytes()


def test_gzip_header_holds_no_time_or_name(tmp_path, oblique):
    io.write(tmp_path / "a.nii.gz", oblique())
    assert (tmp_path / "a.nii.gz").read_bytes()[3:8] == bytes(5)


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".mha", ".mgz"])
def test_no_second_copy_of_the_voxels_is_made(tmp_path, oblique, suffix):
    io.write(tmp_path / f"imports{suffix}", oblique())
    image = Image(np.ones((200, 200, 250), "f4"), Grid((200, 200, 250), np.eye(4)))
    tracemalloc.start()
    try:
        io.write(tmp_path / f"a{suffix}", image)
        writing = tracemalloc.get_traced_memory()[1]
        io.read(tmp_path / f"a{suffix}")
        reading = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert writing < 0.25 * image.data.nbytes
    assert reading < 1.25 * image.data.nbytes


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha", ".mgz"])
@pytest.mark.parametrize("place", [-2000, -2])
def test_checksum_catches_a_flipped_bit(
    tmp_path, oblique, saved, refusal, suffix, place
):
    io.write(tmp_path / f"a{suffix}", oblique("f4", shape=(20, 20, 20)))
    content = bytearray((tmp_path / f"a{suffix}").read_bytes())
    content[place] ^= 4
    assert "export it again" in refusal(saved(f"b{suffix}", content))


def test_stated_spacing_keeps_the_world_zero_on_its_voxel(tmp_path, oblique):
    image = oblique()
    io.write(tmp_path / "a.nrrd", image)
    grid = io.read(tmp_path / "a.nrrd", spacing=(0.1, 0.2, 0.7)).grid

    assert_allclose(grid.spacing, [0.1, 0.2, 0.7])
    directions = image.grid.affine[:3, :3] / image.grid.spacing
    assert_allclose(grid.affine[:3, :3] / grid.spacing, directions)
    assert_allclose(grid.to_index([0, 0, 0]), image.grid.to_index([0, 0, 0]))


@pytest.mark.parametrize("letters", ["RAS", "LPS", "PIR", "sla"])
def test_stated_orientation_overrides_the_header(tmp_path, oblique, letters):
    image = oblique(seed=5)
    io.write(tmp_path / "a.nrrd", image)
    grid = io.read(tmp_path / "a.nrrd", orientation=letters).grid
    assert "".join(nibabel.aff2axcodes(grid.affine)) == letters.upper()
    assert_allclose(grid.spacing, image.grid.spacing)


def test_orientation_that_agrees_with_the_header_changes_nothing(tmp_path, oblique):
    image = oblique(seed=5)
    io.write(tmp_path / "a.nrrd", image)
    letters = "".join(nibabel.aff2axcodes(image.grid.affine))
    grid = io.read(tmp_path / "a.nrrd", orientation=letters).grid
    assert_allclose(grid.affine, image.grid.affine)


@pytest.mark.parametrize(
    "name",
    [
        "formats/nrrd/BallBinary30x30x30.nhdr",
        "formats/nrrd/SAG_3D_DESS_RIGHT_bones_cart_men_fib-label.nrrd",
        "formats/mha/3DCT_lung_baseline_small.mha",
        "formats/mha/3DCT_lung_followup_segmentation.mha",
        "formats-mri/nifti/anatomical.nii",
        "change/meningioma/TG_scan1_Segment.nhdr",
        "change/head-rescan/supine_t1.nii.gz",
        "bone/mouse-heads/template/low_res_template_UCHAR-label.nii.gz",
    ],
)
def test_real_scans_read_as_in_itk(data, name):
    assert_itk_agrees(io.read(data / name), data / name)


def test_real_mgz_reads_as_in_nibabel(data):
    path = data / "formats-mri/mgz/aseg.mgz"
    ours, theirs = io.read(path), nibabel.load(path)
    assert ours.data.dtype == np.int32
    assert np.array_equal(ours.data, theirs.dataobj)
    assert_allclose(ours.grid.affine, theirs.affine)
