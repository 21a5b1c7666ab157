"""Folders of slices, TIFF stacks, and other formats that know no direction."""

from contextlib import suppress

import numpy as np
import PIL.Image
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import morphoflux
from morphoflux import io
from morphoflux.io import files
from morphoflux.runtime import Run

SIZE = {"spacing": (0.1, 0.2, 0.3)}
LOG = """[System]
Camera Pixel Size (um)=74.8
[Acquisition]
Filename Prefix=jaw
Image Pixel Size (um)=9.0
[Reconstruction]
Section to Section Step={step}
Sections Count=12
Result Image Width (pixels)={width}
Result Image Height (pixels)=5
Pixel Size (um)=  17,5
[File name convention]
Filename Prefix=jaw_rec
"""


@pytest.fixture
def volume():
    return np.random.default_rng(0).integers(0, 60_000, (7, 5, 12)).astype("u2")


def save_slices(folder, volume, name="s{}.png", numbers=None, mode=None, **options):
    for number, plane in zip(numbers or range(volume.shape[2]), volume.T, strict=True):
        picture = PIL.Image.fromarray(np.ascontiguousarray(plane))
        picture = picture.convert(mode) if mode else picture
        picture.save(folder / name.format(number), **options)


@pytest.mark.parametrize(
    ("name", "dtype", "options"),
    [
        ("s{}.png", "u2", {}),
        ("scan 3 ({}).PNG", "u1", {"mode": "RGB"}),
        ("m7_z{:03}_ch1.tif", "u2", {}),
        ("{}.tiff", "f4", {"compression": "tiff_lzw"}),
        ("s{}.tif", "u1", {"mode": "RGB"}),
        ("s{}.bmp", "u1", {}),
        ("s{}.png", "u1", {"mode": "P"}),
    ],
)
def test_slices_are_sorted_by_number(tmp_path, volume, name, dtype, options):
    volume = volume.astype(dtype)
    save_slices(tmp_path, volume, name, **options)
    (tmp_path / f"._{name.format(3)}").write_text("left by a Mac")
    (tmp_path / "Thumbs.db").touch()
    PIL.Image.new("RGB", (3, 3)).save(tmp_path / "preview.jpg")
    image = io.read(tmp_path, **SIZE)
    assert image.data.dtype == dtype and not image.is_handed
    assert_array_equal(image.data, volume)
    assert_allclose(image.grid.affine, np.diag([-0.1, -0.2, 0.3, 1]))


def test_flipping_puts_the_last_slice_first(tmp_path, volume):
    save_slices(tmp_path, volume)
    plain, flipped = (io.read(tmp_path, flip_slices=x, **SIZE) for x in (False, True))
    assert_allclose(
        flipped.grid.to_world([2, 3, 11]), plain.grid.to_world([2, 3, 0]), atol=1e-12
    )
    assert_allclose(flipped.grid.to_world([2, 3, 0]), plain.grid.to_world([2, 3, 11]))


@pytest.mark.parametrize("step", [1, 2])
def test_a_skyscan_log_gives_the_size_and_tells_slices_from_the_rest(
    tmp_path, volume, step
):
    save_slices(tmp_path, volume, "jaw_rec{:04}.png", range(95, 95 + 12 * step, step))
    save_slices(tmp_path, np.zeros((3, 3, 20), "u1"), "jaw{:04}.png")
    (tmp_path / "jaw_rec.log").write_text(LOG.format(step=step, width=7))
    for path in (tmp_path, tmp_path / "jaw_rec.log"):
        image = io.read(path)
        assert_array_equal(image.data, volume)
        assert_allclose(image.grid.spacing, [0.0175, 0.0175, 0.0175 * step])
    before = io.digest(tmp_path)
    (tmp_path / "jaw_rec.log").write_text(LOG.format(step=step, width=7) + "\n")
    assert io.digest(tmp_path) != before


def test_a_log_of_other_pictures_gives_no_size(tmp_path, volume, refusal):
    save_slices(tmp_path, volume, "jaw_rec{:04}.png")
    (tmp_path / "a.log").write_text(LOG.format(step=1, width=14))
    assert "may not be theirs. State it in mm with --spacing" in refusal(tmp_path)
    for file in tmp_path.glob("*.png"):
        file.rename(file.with_name(file.name.replace("_rec", "")))
    assert "projections" in refusal(tmp_path, **SIZE)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda at: (at / "s5.png").unlink(), "missing between s4.png and s6.png"),
        (lambda at: (at / "s5.png").write_bytes(b""), "s5.png: the file is damaged"),
        (
            lambda at: PIL.Image.new("I;16", (7, 6)).save(at / "s5.png"),
            "s5.png: its size",
        ),
        (lambda at: PIL.Image.new("L", (7, 5)).save(at / "s5.png"), "bit depth"),
        (lambda at: PIL.Image.new("RGB", (7, 5), "red").save(at / "s5.png"), "colour"),
        (lambda at: save_slices(at, np.ones((7, 5, 9), "u1"), "t{}.png"), "not one"),
        (lambda at: save_slices(at, np.ones((7, 5, 9), "u1"), "s{:02}.png"), "not one"),
    ],
)
def test_a_faulty_folder_is_refused(tmp_path, volume, refusal, harm, cause):
    save_slices(tmp_path, volume)
    harm(tmp_path)
    assert cause in refusal(tmp_path, **SIZE)


def test_two_scans_under_one_pattern_are_refused(tmp_path, volume, refusal):
    save_slices(tmp_path, volume, "mouse1_{}.png")
    save_slices(tmp_path, volume, "mouse2_{}.png")
    assert "mouse1_11.png, mouse2_0.png" in refusal(tmp_path, **SIZE)


IMAGEJ = {"imagej": True, "resolution": (1 / 100, 1 / 200)}
MICRONS = {"spacing": 300, "unit": "micron", "axes": "ZYX"}
OME = {"axes": "ZYX", "PhysicalSizeX": 100, "PhysicalSizeY": 200, "PhysicalSizeZ": 300}


@pytest.mark.parametrize(
    "options",
    [
        {**IMAGEJ, "metadata": MICRONS, "byteorder": ">"},
        {**IMAGEJ, "metadata": MICRONS, "truncate": True},
        {**IMAGEJ, "metadata": MICRONS | {"axes": "TYX"}, "compression": "zlib"},
        {"ome": True, "metadata": OME, "compression": "lzw"},
    ],
)
def test_calibrated_tiff(tmp_path, volume, saved, options):
    tifffile.imwrite(tmp_path / "a.tif", volume.T, **options)
    image = io.read(tmp_path / "a.tif")
    assert_array_equal(image.data, volume)
    assert_allclose(image.grid.spacing, SIZE["spacing"])
    content = (tmp_path / "a.tif").read_bytes()
    for length in range(0, len(content) - 250, 37):
        with suppress(morphoflux.InputError):  # unless only the page list is lost
            assert_array_equal(io.read(saved("b.tif", content[:length])).data, volume)


@pytest.mark.parametrize(
    "options",
    [
        {"resolution": (300, 300), "resolutionunit": "inch"},
        {"imagej": True},
        {**IMAGEJ, "metadata": {"unit": "micron"}},
        {**IMAGEJ, "metadata": MICRONS | {"unit": "pixel"}},
        {**IMAGEJ, "metadata": MICRONS | {"zunit": "mm"}},
    ],
)
def test_no_size_is_taken_from_a_placeholder(tmp_path, volume, refusal, options):
    tifffile.imwrite(tmp_path / "a.tif", volume.T, **options)
    assert "--spacing" in refusal(tmp_path / "a.tif")
    assert_array_equal(io.read(tmp_path / "a.tif", **SIZE).data, volume)


def test_tiff_written_a_page_at_a_time_and_hyperstack(tmp_path, volume, refusal):
    for plane in volume.T:
        tifffile.imwrite(tmp_path / "a.tif", plane, append=True)
    assert_array_equal(io.read(tmp_path / "a.tif", **SIZE).data, volume)
    tifffile.imwrite(tmp_path / "b.tif", volume.T.reshape(6, 2, 5, 7), imagej=True)
    assert "4-D" in refusal(tmp_path / "b.tif", **SIZE)


def test_a_missing_library_is_named(tmp_path, volume, refusal, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", volume.T, compression="lzw")
    monkeypatch.setattr(files, "find_spec", lambda name: None)
    assert "morphoflux[tiff]" in refusal(tmp_path / "a.tif", **SIZE)


def test_raw_voxels_must_fill_their_stated_shape(volume, saved, refusal):
    path = saved("a.raw", volume.astype(">u2").tobytes("F"))
    assert_array_equal(io.read(path, raw="7x5x12:uint16be", **SIZE).data, volume)
    assert "840 bytes" in refusal(path, raw="7x5x12:uint8", **SIZE)
    assert "--spacing" in refusal(path, raw="7x5x12:uint16")


def test_scanco(volume, saved):
    header = np.zeros(128, "<i4")
    header[:4] = np.frombuffer(b"CTDATA-HEADER_V1", "<i4")
    header[[4, 127]], header[11:17] = (3, 2), (7, 5, 12, 126, 90, 216)
    voxels = volume.astype("<i2")
    path = saved("C01.ISQ;1", header.tobytes() + bytes(1024) + voxels.tobytes("F"))
    assert_array_equal(io.read(path).data, voxels)
    assert morphoflux.info(path).voxel_mm == pytest.approx([0.018] * 3)


@pytest.mark.parametrize("name", ["", "a.nii", "a.nii.gz", "a.nrrd", "a.mha"])
def test_a_box_read_in_blocks_equals_the_blocks_of_the_whole(tmp_path, oblique, name):
    image = oblique("u2", shape=(23, 17, 31))
    io.write(tmp_path / name, image) if name else save_slices(tmp_path, image.data)
    scan = io.open_file(tmp_path / name, io.Stated())
    box, steps = np.s_[2:21, 1:9, 5:26], (3, 2, 4)
    with Run(2) as run:
        means = scan.read(image.grid, run, box, steps)
        picks = scan.read(image.grid, run, box, steps, average=False)
    blocks = image.data[2:20, 1:9, 5:25].reshape(6, 3, 4, 2, 5, 4)
    assert_allclose(means.data, blocks.mean(axis=(1, 3, 5)), rtol=1e-6)
    assert_allclose(means.grid.to_world([1, 1, 1]), image.grid.to_world([6, 3.5, 10.5]))
    assert_array_equal(picks.data, image.data[3:20:3, 2:9:2, 7:25:4])
    assert_allclose(picks.grid.to_world([1, 1, 1]), image.grid.to_world([6, 4, 11]))
