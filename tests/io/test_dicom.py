"""DICOM series, as scanners and archives leave them."""

from functools import partial

import imagecodecs
import numpy as np
import pydicom
import pytest
from dicoms import save_series
from numpy.testing import assert_allclose, assert_array_equal

from morphoflux import io
from morphoflux.geometry import Grid, Image


def assert_same_in_space(found, image):
    at = np.indices(found.grid.shape).reshape(3, -1).T
    theirs = image.grid.to_index(found.grid.to_world(at))
    assert_allclose(theirs, np.rint(theirs), atol=1e-4)
    assert_array_equal(found.data.ravel(), image.data[*np.rint(theirs).astype(int).T])


@pytest.mark.parametrize("tilt", [0, 0.3])
def test_slices_are_placed_by_their_positions(tmp_path, oblique, tilt):
    image, shear = oblique(), np.eye(4)
    shear[1, 2] = tilt  # of the gantry
    image = Image(image.data, Grid(image.grid.shape, image.grid.affine @ shear))
    save_series(tmp_path, image)
    (tmp_path / "README.txt").write_text("from the archive")
    assert_same_in_space(io.read(tmp_path), image)


@pytest.mark.parametrize(("slope", "intercept"), [(1, -1024), (0.25, 3)])
def test_values_are_rescaled(tmp_path, oblique, slope, intercept):
    image = oblique("u2")
    save_series(tmp_path, image, RescaleSlope=slope, RescaleIntercept=intercept)
    expected = Image(image.data.astype(float) * slope + intercept, image.grid)
    assert_same_in_space(io.read(tmp_path), expected)


@pytest.mark.parametrize("dtype", ["u2", "i2"])
@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (
            pydicom.uid.JPEGLosslessSV1,
            partial(imagecodecs.jpeg8_encode, lossless=True, bitspersample=16),
        ),
        (pydicom.uid.JPEGLSLossless, imagecodecs.jpegls_encode),
    ],
)
def test_lossless_jpeg_keeps_every_value(tmp_path, dtype, syntax, encode):
    data = np.random.default_rng(0).integers(-1000, 3000, (20, 18, 3)).astype(dtype)
    image = Image(data, Grid(data.shape, np.eye(4)))
    for file in save_series(tmp_path, image):
        dataset = pydicom.dcmread(file)
        packed = bytes(encode(dataset.pixel_array.view("u2")))
        dataset.PixelData = pydicom.encaps.encapsulate([packed])
        dataset.file_meta.TransferSyntaxUID = syntax
        dataset.save_as(file)
    assert_same_in_space(io.read(tmp_path), image)


def test_one_file_chooses_among_several_series(tmp_path, oblique, refusal):
    save_series(tmp_path, oblique(seed=1), "A", SeriesDescription="soft")
    files = save_series(tmp_path, oblique(seed=2), "B", SeriesDescription="bone")
    assert "A0 (soft); B0 (bone)" in refusal(tmp_path)
    assert_same_in_space(io.read(files[2]), oblique(seed=2))
    assert sorted(io.files_of(files[2])) == sorted(files)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda at: at[2].unlink(), "slices are missing"),
        (lambda at: at[2].with_name("copy").write_bytes(at[2].read_bytes()), "4-D"),
        (lambda at: at[0].write_bytes(at[0].read_bytes()[:-9]), "damaged"),
        (lambda at: at[0].write_bytes(at[0].read_bytes()[:400]), "cut short"),
        (lambda at: [file.unlink() for file in at[1:]], "2-D"),
    ],
)
def test_a_faulty_series_is_refused(tmp_path, oblique, refusal, harm, cause):
    harm(save_series(tmp_path, oblique()))
    assert cause in refusal(tmp_path)


def test_no_pixel_size_is_invented(tmp_path, oblique, refusal):
    save_series(tmp_path, oblique(), PixelSpacing=None)
    assert "no PixelSpacing" in refusal(tmp_path)
