"""NRRD and MetaImage headers, as other programs and people write them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from morphoflux import io

VALUES = np.arange(24, dtype=">i2").reshape(2, 3, 4, order="F")
NRRD = {
    "type": "short",
    "dimension": 3,
    "space": "left-posterior-superior",
    "sizes": "2 3 4",
    "space directions": "(2,0,0) (0,3,0) (0,0,4)",
    "space origin": "(5,6,7)",
    "endian": "big",
    "encoding": "raw",
}
MHA = {
    "NDims": 3,
    "DimSize": "2 3 4",
    "ElementSpacing": "2 3 4",
    "Offset": "5 6 7",
    "TransformMatrix": "1 0 0 0 1 0 0 0 1",
    "ElementByteOrderMSB": True,
    "ElementType": "MET_SHORT",
}
AS_STORED = np.array([[2.0, 0, 0, 5], [0, 3, 0, 6], [0, 0, 4, 7]])
FROM_LPS = AS_STORED * [[-1], [-1], [1]]


def lines(fields, between):
    return "".join(f"{k}{between}{v}\n" for k, v in fields.items() if v is not None)


@pytest.fixture
def nrrd(saved):
    def save(**changes):
        fields = NRRD | {key.replace("_", " "): value for key, value in changes.items()}
        header = f"NRRD0004\n{lines(fields, ': ')}\n"
        return saved("a.nrrd", header.encode() + VALUES.tobytes("F"))

    return save


@pytest.fixture
def mha(saved):
    def save(source="LOCAL", **changes):
        header = lines(MHA | changes | {"ElementDataFile": source}, " = ")
        return saved("a.mha", header.encode() + VALUES.tobytes("F"))

    return save


@pytest.mark.parametrize(
    ("space", "signs"),
    [
        ("left-posterior-superior", (-1, -1, 1)),
        ("right-anterior-superior", (1, 1, 1)),
        ("left-anterior-superior", (-1, 1, 1)),
        ("RAS", (1, 1, 1)),
        ("LPS", (-1, -1, 1)),
    ],
)
def test_nrrd_spaces(nrrd, space, signs):
    image = io.read(nrrd(space=space))
    assert_array_equal(image.grid.affine[:3], np.diag(signs) @ AS_STORED)
    assert_array_equal(image.data, VALUES)
    assert image.data.dtype == np.int16


def test_microns_become_mm(nrrd, mha):
    for path in nrrd(space_units='"microns" ' * 3), mha(DistanceUnits="um"):
        assert_allclose(io.read(path).grid.affine[:3], FROM_LPS / 1000)


def test_unknown_unit_needs_a_spacing(nrrd, refusal):
    path = nrrd(space_units='"pixel" "pixel" "pixel"')
    assert "'pixel' is not one that anatomy is measured in" in refusal(path)
    assert_allclose(io.read(path, spacing=(1, 2, 3)).grid.spacing, [1, 2, 3])


def test_nrrd_drops_a_leading_list_axis_of_length_one(nrrd):
    steps = "none (2,0,0) (0,3,0) (0,0,4)"
    image = io.read(nrrd(dimension=4, sizes="1 2 3 4", space_directions=steps))
    assert_array_equal(image.data, VALUES)
    assert_array_equal(image.grid.affine[:3], FROM_LPS)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"space": "3D-right-handed"}, "--orientation"),
        ({"space_directions": None}, "--spacing"),
        ({"space_directions": None, "spacings": "2 3 4"}, "--orientation"),
        ({"space_directions": "none (0,3,0) (0,0,4)"}, "2-D"),
        ({"space_units": '"mm" "mm" "um"'}, "different units"),
        ({"sizes": "9000 9000 9000"}, "the limit"),
        ({"data_file": "gone.raw"}, "gone.raw"),
        (
            {
                "dimension": 4,
                "sizes": "2 2 3 2",
                "space_directions": "none (2,0,0) (0,3,0) (0,0,4)",
            },
            "4-D",
        ),
    ],
)
def test_nrrd_refusals(nrrd, refusal, changes, cause):
    assert cause in refusal(nrrd(**changes))


def test_bzip2_nrrd(data):
    values = io.read(data / "formats/nrrd/BallBinary30x30x30_bz2.nrrd").data
    assert values.shape == (30, 30, 30)
    assert (values == 257).sum() == np.count_nonzero(values) == 14_328


def test_metaimage_synonyms_and_byte_order(mha):
    identity = MHA["TransformMatrix"]
    path = mha(Offset=None, Position="5 6 7", TransformMatrix=None, Rotation=identity)
    assert_array_equal(io.read(path).grid.affine[:3], FROM_LPS)
    assert_array_equal(io.read(path).data, VALUES)


@pytest.mark.parametrize("size", [5, -1])
def test_metaimage_skips_the_header_of_a_raw_file(mha, saved, size):
    saved("a.raw", b"12345" + VALUES.tobytes("F"))
    assert_array_equal(io.read(mha("a.raw", HeaderSize=size)).data, VALUES)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"ElementSpacing": None}, "--spacing"),
        ({"TransformMatrix": None}, "--orientation"),
        ({"NDims": 2, "DimSize": "4 6"}, "2-D"),
        ({"ElementNumberOfChannels": 3}, "several values a voxel"),
        ({"BinaryData": False}, "as text"),
        ({"source": "LIST"}, "a file a slice"),
        ({"source": "gone.raw"}, "gone.raw"),
        ({"DimSize": None}, "'DimSize' is missing"),
        ({"DimSize": "2 3 5"}, "cut short"),
        ({"DimSize": "2 2 4"}, "more than its header says"),
    ],
)
def test_metaimage_refusals(mha, refusal, changes, cause):
    assert cause in refusal(mha(**changes))


def test_minimal_mhd_reads_once_its_orientation_is_stated(data, refusal):
    path = data / "formats/mha/HeadMRVolume.mhd"
    assert "--orientation" in refusal(path)
    image = io.read(path, orientation="LPS")
    assert image.data.shape == (48, 62, 42)
    assert image.data.tobytes("F") == path.with_suffix(".raw").read_bytes()
    assert_array_equal(image.grid.affine, np.diag([-4, -4, 4, 1]))
