"""Files of other programs give the values that their sources record."""

import nibabel
import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import morphoflux
from morphoflux import io

LPS = np.array([-1, -1, 1])
KNEE = "nrrd/SAG_3D_DESS_RIGHT_bones_cart_men_fib-label.nrrd"
GRID = "imagej/DeconvolutionSampleVerticalGrid1AU-crop.tif"
BALL = (30, 30, 30), (1, 1, 1), (0, 0, 0), np.sum, 14328 * 257
# Shape, spacing, origin in RAS, and a figure of the voxels.
SCANS = {
    "nrrd/BallBinary30x30x30.nhdr": BALL,
    "nrrd/BallBinary30x30x30_gz.nrrd": BALL,
    "nrrd/BallBinary30x30x30_bz2.nrrd": BALL,
    KNEE: (
        (384, 384, 160),
        (0.364583, 0.364583, 0.7),
        (6.65363, 77.41353, 70),
        np.count_nonzero,
        3105696,
    ),
    "mha/3DCT_lung_baseline_small.mha": (
        (57, 78, 64),
        (2.732, 2.732, 5),
        (152.461, 148.986, -1432),
        np.ptp,
        2509,
    ),
    "mha/3DCT_lung_followup_segmentation.mha": (
        (115, 166, 131),
        (1.366, 1.366, 2.5),
        (161.831, 162.449, -1399.5),
        np.count_nonzero,
        94640,
    ),
    "minc/tiny.mnc": ((20, 20, 10), (2, 2, 2), (-20, -20, -10), np.max, 0.74902),
    "minc/small.mnc": ((29, 28, 18), (7, 8, 9), (-98, -134, -72), np.max, 92.87691),
    GRID: ((150, 150, 21), (21.965e-6, 21.965e-6, 125e-6), (0, 0, 0), np.max, 8),
}
# Vertices, triangles, the first vertex and the extent.
E1 = 4707, 9000, (-0.67649, -0.58273, -0.06338), (1.4992, 1.2839, 0.6345)
FEMUR = 0.0724, 0.4526, 0.1003
MESHES = {
    "E1.ply": E1,
    "E1.obj": E1,
    "E2.stl": E1,
    "sphere_10cm_radius.stl": (4356, 8704, (0.1, 0, 0), (0.2, 0.2, 0.2)),
    "Calgary_Adult_Mandible_Atlas_DS_ascii.ply": (
        49998,
        99998,
        (8.43141, 11.56866, 17.95859),
        (10.573, 6.623, 13.340),
    ),
    "source_mesh.vtk": (
        5000,
        9996,
        (-62.25746, -29.86791, 12.07944),
        (85.601, 63.838, 65.530),
    ),
    "tibia_mesh.vtk": (
        10000,
        19991,
        (-40.44511, -4.24374, -10.39083),
        (70.239, 53.254, 66.570),
    ),
    "femur_l.vtp": (456, 908, (-0.00835, 0.01326, 0.01741), FEMUR),
    "femur_r.vtp": (456, 908, (-0.00249, 0.01626, -0.01579), FEMUR),
    "cow.vtp": (2903, 5804, (3.71636, 2.34339, 0), (10.444, 6.397, 3.403)),
}
POINTS = {
    "SCP1_Endo.fcsv": (5, (128.019, 125.141, 26.192)),
    "Skull_LMs.fcsv": (51, LPS * (-9.23677, -24.8342, 10.068)),
    "A_J_.mrk.json": (45, LPS * (18.4718, 11.5644, 17.3914)),
    "landmarks.pts": (624, (142.828718, 98.075743, 10.773857)),
    "Phacops_flat_20230619.tps#Pf-001": (21, (10.0, 10.228, 9.978)),
}


@pytest.mark.parametrize("name", SCANS)
def test_scans(data, name):
    shape, spacing, origin, figure, value = SCANS[name]
    image = io.read(data / "formats" / name)
    assert image.grid.shape == shape
    assert_allclose(image.grid.spacing, spacing, rtol=1e-4)
    assert_allclose(image.grid.affine[:3, 3], origin, atol=1e-3)
    assert figure(image.data) == pytest.approx(value, abs=1e-4)


@pytest.mark.parametrize("name", MESHES)
def test_meshes(data, name):
    vertices, faces, first, extent = MESHES[name]
    mesh = io.read(data / "formats/meshes" / name)
    assert (len(mesh.vertices), len(mesh.faces)) == (vertices, faces)
    assert_allclose(mesh.vertices[0], first, atol=1e-5)
    assert_allclose(np.ptp(mesh.vertices, axis=0), extent, rtol=1e-3)


@pytest.mark.parametrize("name", POINTS)
def test_points(data, name):
    marks = io.read(data / "formats/landmarks" / name)
    assert len(marks.points) == POINTS[name][0]
    assert_allclose(marks.points[0], POINTS[name][1], atol=1e-3)


def test_tag_file_and_segmentation(data):
    marks = io.read(next(data.glob("bone/**/*.tag")))
    assert_allclose(marks.points[0], (12.501528, 11.520594, 8.971907), atol=1e-6)
    found = morphoflux.info(next(data.glob("bone/**/*.seg.nrrd")))
    assert found.shape == (349, 640, 338) and "15 = 15" in found.facts["Notes"]


@pytest.mark.parametrize(
    ("name", "shape", "spacing", "needs"),
    [
        ("formats/slices", (200, 200, 60), None, ("spacing",)),
        ("formats/imagej/embryo.tif", (125, 80, 107), None, ("spacing",)),
        ("formats/imagej/bat-cochlea_sub25.tif", (30, 39, 29), None, ("spacing",)),
        ("formats/mha/HeadMRVolume.mhd", (48, 62, 42), (4, 4, 4), ("orientation",)),
        (
            "formats-mri/analyze/maskedb0.hdr.gz",
            (96, 96, 60),
            (2.5,) * 3,
            ("orientation",),
        ),
        (
            "formats-mri/analyze/maskedb0.img.gz",
            (96, 96, 60),
            (2.5,) * 3,
            ("orientation",),
        ),
    ],
)
def test_what_a_file_lacks_is_asked_for(data, refusal, name, shape, spacing, needs):
    found = morphoflux.info(data / name)
    assert (found.shape, found.voxel_mm, found.needs) == (shape, spacing, needs)
    assert f"--{needs[0]}" in refusal(data / name)
    assert (
        io.read(data / name, spacing=(1, 1, 1), orientation="RAS").data.shape == shape
    )


def test_slices_and_analyze_voxels(data):
    bone = io.read(data / "formats/slices", spacing=(0.0195,) * 3).data
    assert (bone.dtype, bone.max(), bone.sum()) == (np.uint8, 253, 93_225_944)
    pair = data / "formats-mri/analyze/maskedb0.hdr.gz"
    theirs = np.squeeze(nibabel.load(pair).dataobj)
    assert_array_equal(io.read(pair, orientation="LAS").data, theirs)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("dicom-classic/series", "head-rescan/supine_t1.nii.gz"),
        ("dicom-enhanced/t1.dcm", "coil-bias/normalised_t1.nii.gz"),
        ("dicom-enhanced", "coil-bias/normalised_t1.nii.gz"),
    ],
)
def test_dicom_reads_as_other_converters_have_it(data, name, expected):
    image = io.read(data / "formats-mri" / name)
    ours = nibabel.as_closest_canonical(
        nibabel.Nifti1Image(image.data, image.grid.affine)
    )
    theirs = nibabel.as_closest_canonical(nibabel.load(data / "change" / expected))
    assert_array_equal(ours.dataobj, theirs.dataobj)
    assert_allclose(ours.affine, theirs.affine, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "prefix", "size", "first", "digits", "microns"),
    [
        ("104016_rec", "104016_rec", (1488, 864), 301, 8, 13.00145),
        ("Tooth001_rec", "Tooth001_rec", (1632, 1632), 455, 8, 8.55949),
        ("Control01_rec", "Control01_rec", (2184, 2184), 122, 4, 1.65905),
        ("Control10_IR_rec", "Control10_IR_rec", (1896, 1456), 2, 4, 1.65905),
    ],
)
def test_skyscan_logs(data, tmp_path, name, prefix, size, first, digits, microns):
    for log in (name, "Tooth001~00"):
        text = (data / f"formats/skyscan/{log}.log").read_bytes()
        (tmp_path / f"{log}.log").write_bytes(text.replace(b"\n", b"\r\n"))
    for number in range(first, first + 3):
        PIL.Image.new("L", size).save(tmp_path / f"{prefix}{number:0{digits}}.png")
    for preview in ("_spr.bmp", "_pp1.png", "_pp2.png"):
        PIL.Image.new("RGB", (9, 9)).save(tmp_path / f"{prefix}{preview}")
    found = morphoflux.info(tmp_path)
    assert found.shape == (*size, 3)
    assert found.voxel_mm == pytest.approx([microns / 1000] * 3)
    assert any("and 3 are here" in doubt for doubt in found.doubts)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("formats/meshes/mni-surface-mesh.obj", "MNI object"),
        ("formats/landmarks/Phacops_flat_20230619.tps", "144 specimens of 21 points"),
        ("formats/landmarks/data_landmark_trilobite_cephala.tps", "has 2 coordinates"),
        ("formats/skyscan/Tooth001~00.log", "no slices"),
        ("formats/mha/HeadMRVolume.raw", "--raw"),
        ("formats/slices/3155_D_4_bc_0000.tif", "2-D"),
        ("formats-mri/nifti/example4d.nii.gz", "4-D"),
        ("formats-mri/nifti/example_nifti2.nii.gz", "4-D"),
        ("formats-mri/nifti/functional.nii", "4-D"),
        ("formats-mri/field-ants/Warp.nii.gz", "4-D"),
        ("formats-mri/field-fsl/coefficientfield.nii.gz", "4-D"),
        ("formats-mri/field-niftyreg/brainweb_2D.nii.gz", "2-D"),
        ("formats-mri/affines/from-scanner_to-bold_mode-image.lta", "a .lta file"),
    ],
)
def test_the_rest_is_refused_by_name(data, refusal, name, cause):
    assert cause in refusal(data / name)
