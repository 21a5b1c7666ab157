"""One object gives the same numbers in every format, axis order and unit."""

import h5py
import nibabel
import nrrd
import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk
import tifffile
from dicoms import save_series
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import netcdf_file

import morphoflux
from morphoflux import Grid, Image, Surface
from morphoflux.geometry import RAS_TO_LPS, Frame, affine_from
from morphoflux.phantoms import jaw_pair
from morphoflux.phantoms.jaw import enclosed

UNITS = {"mm": 1.0, "um": 1e3, "m": 1e-3}  # in one mm
MIRROR = np.diag([-1.0, 1, 1, 1])


def nifti(folder, image, unit, name="a.nii.gz", kind=nibabel.Nifti1Image):
    saved = kind(image.data, np.diag([UNITS[unit]] * 3 + [1]) @ image.grid.affine)
    saved.header.set_xyzt_units({"um": "micron", "m": "meter"}.get(unit, unit))
    saved.to_filename(folder / name)
    return folder / name, {}


def nifti_2_pair(folder, image, unit):
    return nifti(folder, image, unit, "a.img", nibabel.Nifti2Pair)


def nrrd_file(folder, image, unit):
    columns = (RAS_TO_LPS @ image.grid.affine)[:3].T * UNITS[unit]
    header = {"space": "LPS", "space units": [unit] * 3, "encoding": "bzip2"}
    header |= {"space directions": columns[:3], "space origin": columns[3]}
    nrrd.write(str(folder / "a.nhdr"), image.data, header)
    return folder / "a.nhdr", {}


def metaimage(folder, image, unit):
    sitk.WriteImage(sitk.ReadImage(nifti(folder, image, unit)[0]), folder / "a.mha")
    return folder / "a.mha", {}


def freesurfer(folder, image, unit):
    nibabel.MGHImage(image.data, image.grid.affine).to_filename(folder / "a.mgz")
    return folder / "a.mgz", {}


def minc_axes(image, unit):
    """From the slowest axis: its name, its size and its attributes."""
    for axis in (2, 1, 0):
        step = image.grid.affine[:3, axis] * UNITS[unit]
        along = np.abs(step).argmax()
        start = image.grid.affine[along, 3] * UNITS[unit]
        texts = {"spacing": np.bytes_(b"regular__"), "units": np.bytes_(unit.encode())}
        attributes = {"step": step[along], "start": start, **texts}
        yield f"{'xyz'[along]}space", image.grid.shape[axis], attributes


def minc_1(folder, image, unit):
    with netcdf_file(folder / "a.mnc", "w") as file:
        for name, size, attributes in minc_axes(image, unit):
            file.createDimension(name, size)
            variable = file.createVariable(name, "i", ())
            for key, value in attributes.items():
                setattr(variable, key, value.item())
        for name in ("image-min", "image-max"):
            file.createVariable(name, "d", ())
        file.createVariable("image", "f", tuple(file.dimensions))[:] = image.data.T
    return folder / "a.mnc", {}


def minc_2(folder, image, unit):
    with h5py.File(folder / "a.mnc", "w") as file:
        names, group = [], file.create_group("minc-2.0/image/0")
        for name, _, attributes in minc_axes(image, unit):
            file.create_dataset(f"minc-2.0/dimensions/{name}", data=0).attrs.update(
                attributes
            )
            names.append(name)
        group["image"], group["image-min"], group["image-max"] = (
            image.data.T.astype("f4"),
            0,
            1,
        )
        group["image"].attrs["dimorder"] = np.bytes_(",".join(names).encode())
    return folder / "a.mnc", {}


def dicom(folder, image, unit):
    save_series(folder, image)
    return folder, {}


def stated(image, *names):
    letters = "".join(nibabel.aff2axcodes(image.grid.affine))
    known = {"orientation": letters, "spacing": tuple(image.grid.spacing)}
    return {name: known[name] for name in names or known}


def analyze(folder, image, unit):
    nibabel.AnalyzeImage(image.data, image.grid.affine).to_filename(folder / "a.hdr")
    return folder / "a.hdr", stated(image, "orientation")


def imagej(folder, image, unit):
    x, y, z = image.grid.spacing * UNITS[unit]
    notes = {"spacing": z, "unit": unit, "axes": "ZYX"}
    tifffile.imwrite(
        folder / "a.tif",
        image.data.T,
        imagej=True,
        resolution=(1 / x, 1 / y),
        metadata=notes,
    )
    return folder / "a.tif", stated(image, "orientation")


def slices(folder, image, unit):
    for number, plane in enumerate(image.data.T):
        PIL.Image.fromarray(plane.astype("u2")).save(folder / f"s{number}.png")
    return folder, stated(image)


def reversed_slices(folder, image, unit):
    slices(folder, Image(image.data[:, :, ::-1], image.grid), unit)
    return folder, stated(image) | {"flip_slices": True}


def raw(folder, image, unit):
    (folder / "a.raw").write_bytes(image.data.tobytes("F"))
    sizes = "x".join(map(str, image.grid.shape))
    return folder / "a.raw", stated(image) | {"raw": f"{sizes}:int16"}


PLACED = [nifti, nifti_2_pair, nrrd_file, metaimage, freesurfer, minc_1, minc_2, dicom]
SAVERS = [*PLACED, analyze, imagej, slices, reversed_slices, raw]


def saved_anyhow(save, folder, image, seed):
    rng = np.random.default_rng([seed, SAVERS.index(save)])
    order = np.column_stack([rng.permutation(3), rng.choice([-1, 1], 3)])
    turned = nibabel.Nifti2Image(image.data, image.grid.affine).as_reoriented(order)
    image = Image(np.asarray(turned.dataobj), Grid(turned.shape, turned.affine))
    folder.mkdir()
    return save(folder, image, list(UNITS)[(seed + SAVERS.index(save)) % 3])


@pytest.mark.parametrize("save", SAVERS)
def test_every_voxel_comes_back_to_its_place(tmp_path, save):
    data = np.random.default_rng(0).integers(999, size=(5, 6, 7), dtype="i2")
    image = Image(
        data, Grid(data.shape, affine_from(np.diag([0.5, 0.7, 1.1]), [3, -9, 20]))
    )
    for seed in range(12):
        path, options = saved_anyhow(save, tmp_path / str(seed), image, seed)
        found = morphoflux.load(path, **options)
        found = nibabel.as_closest_canonical(
            nibabel.Nifti2Image(found.data, found.grid.affine)
        )
        assert_array_equal(found.dataobj, data)
        columns = 4 if save in PLACED else 3  # the others hold no origin
        assert_allclose(
            found.affine[:, :columns], image.grid.affine[:, :columns], atol=1e-4
        )


@pytest.fixture(scope="module")
def bones():
    """Two jaws of a patient's size, in their places. The left is 9 % larger."""
    jaw = jaw_pair().right
    right = jaw.moved(affine_from(np.eye(3) * 10, [25, 0, 0]))
    return right.moved(MIRROR @ affine_from(np.eye(3) * np.cbrt(1.09))), right


@pytest.fixture(scope="module")
def mask(bones):
    points = np.vstack([bone.vertices for bone in bones])
    grid = Grid.around(points, np.eye(3), 1.5, 6)
    return Image(enclosed(list(bones), grid).astype("i2"), grid)


def figures(*inputs, **options):
    found = morphoflux.measure_asymmetry(*inputs, **options)
    assert found.summary["sides"]["left"] == "left"
    signed = found.surface.values["signed_distance"].mean()
    return np.array(
        [found.summary["mean_mm"], signed, np.log(found.summary["volume_ratio"])]
    )


@pytest.fixture(scope="module")
def expected(mask):
    found = figures(mask)
    assert found[1] > 0 and found[2] == pytest.approx(np.log(1.09), abs=0.01)
    return found


@pytest.mark.parametrize("save", SAVERS)
def test_a_scan_gives_the_same_numbers(tmp_path, mask, expected, save):
    path, options = saved_anyhow(save, tmp_path / "a", mask, 0)
    assert_allclose(figures(path, **options), expected, rtol=0.005)


def test_the_steps_of_a_coarse_mask_add_little_asymmetry(bones, expected):
    smooth = morphoflux.measure_asymmetry(left=bones[0], right=bones[1])
    assert expected[0] == pytest.approx(smooth.summary["mean_mm"], abs=0.2)  # of 1.5 mm


def test_its_mirror_image_gives_the_opposite_sign(tmp_path, mask, expected):
    slices(tmp_path, mask.transposed(), "mm")  # they run from left to right
    flipped = figures(tmp_path, flip_slices=True, **stated(mask.transposed()))
    for found in (flipped, figures(mask.moved(MIRROR))):
        assert_allclose(found[::2], expected[::2] * [1, -1], rtol=0.02)
        assert found[1] == pytest.approx(-expected[1], rel=0.25)  # on the other bone


@pytest.mark.parametrize("flip", [False, True])
def test_a_bare_stack_names_no_side(tmp_path, mask, flip):
    (stack := tmp_path / "s").mkdir()
    slices(stack, mask, "mm")
    options = {"spacing": 1.5, "flip_slices": flip}
    grid, marks = (
        morphoflux.load(stack, **options).grid,
        np.zeros(mask.grid.shape, "u1"),
    )
    tip = np.argwhere(mask.data)[0]
    marks[tuple(tip)] = 1
    morphoflux.write(tmp_path / "marks.nii", Image(marks, grid))
    found = morphoflux.measure_asymmetry(
        stack, landmarks=tmp_path / "marks.nii", **options
    )
    morphoflux.write(saved := tmp_path / "saved.nii.gz", found.segmentation)
    again = morphoflux.measure_asymmetry(saved)
    for sides in (found.summary["sides"], again.summary["sides"]):
        assert (sides["left"], sides["right"]) == ("A", "B")
    assert morphoflux.load(saved).is_handed == flip
    direct = found.rescored(
        landmarks=morphoflux.Landmarks(grid.to_world([tip]), ("1",))
    )
    assert_allclose(
        *(at.summary["landmarks"][0]["position_mm"] for at in (found, direct)),
        atol=1e-3,
    )


def test_a_mesh_gives_the_same_numbers(tmp_path, bones):
    expected = figures(left=bones[0], right=bones[1])
    frames = [
        Frame(*at)
        for at in (("LPS", 1e3), ("RAS", 1e-3), (None, 10), ("LPS", 1), ("RAS", 1e3))
    ]
    for suffix, frame in zip(("ply", "stl", "obj", "vtk", "vtp"), frames, strict=True):
        paths = {side: tmp_path / f"{side}.{suffix}" for side in ("left", "right")}
        for path, bone in zip(paths.values(), bones, strict=True):
            morphoflux.write(path, Surface(bone.vertices, bone.faces, frame))
        assert_allclose(figures(**paths, scale=frame.mm_per_unit), expected, rtol=0.01)
