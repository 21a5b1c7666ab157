import csv
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from morphoflux import io
from morphoflux.geometry import Frame, Landmarks

SUFFIXES = [".csv", ".fcsv", ".mrk.json"]
NAMES = ("=1+1", "'=quoted", '# a, "b"; é', "-", "007", "NA")
POINTS = np.random.default_rng(0).normal(0, 40, (6, 3))
POINTS[2] = np.nan
TWO = [[1.5, -2, 30], [4, 5.25, -6]]
FCSV = "# CoordinateSystem = {}\n1,1.5,-2,30,0,0,0,1,1,1,0,{},,{}\n"


def markups(point=(), **fields):
    points = [{"label": "a", "position": TWO[0]} | dict(point)]
    return json.dumps({"markups": [{"controlPoints": points} | fields]})


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("frame", [Frame(), Frame("LPS"), Frame(None, None)])
def test_round_trip_keeps_points_names_and_gaps(tmp_path, suffix, frame):
    io.write(tmp_path / f"a{suffix}", Landmarks(POINTS, NAMES, frame))
    back = io.read(tmp_path / f"a{suffix}")
    assert_array_equal(back.points, POINTS)
    assert back.names == NAMES


@pytest.mark.parametrize(
    ("suffix", "frame", "row"),
    [
        (".csv", Frame("LPS", 0.5), "'=1+1,1.0,2.0,3.0"),
        (".csv", Frame(None, 0.5), "'=1+1,1.0,2.0,3.0"),
        (".fcsv", Frame("LPS", 0.5), "1,-2.0,-4.0,6.0,0,0,0,1,1,1,0,'=1+1,,,2,0"),
    ],
)
def test_coordinates_as_written(tmp_path, suffix, frame, row):
    path = tmp_path / f"a{suffix}"
    io.write(path, Landmarks(np.array([[1.0, 2, 3]]), ("=1+1",), frame))
    assert path.read_text().splitlines()[-1] == row


def test_untagged_fcsv_stays_untagged(tmp_path):
    io.write(tmp_path / "a.fcsv", Landmarks(POINTS, NAMES, Frame(None)))
    assert io.read(tmp_path / "a.fcsv").frame.space is None


def test_markups_as_written(tmp_path):
    io.write(tmp_path / "a.mrk.json", Landmarks(POINTS, NAMES, Frame("LPS", 1e-3)))
    (markup,) = json.loads((tmp_path / "a.mrk.json").read_bytes())["markups"]
    first, _, gap, *_ = markup["controlPoints"]
    assert (markup["coordinateSystem"], markup["coordinateUnits"]) == ("LPS", "um")
    assert_allclose(first["position"], POINTS[0] * [-1000, -1000, 1000])
    assert (first["label"], gap["positionStatus"]) == ("=1+1", "undefined")


@pytest.mark.parametrize(
    "text",
    [
        "label,x,y,z\na,1.5,-2,30\nb c,4,5.25,-6",
        "\ufeffLabel;X;Y;Z\r\na;1,5;-2;30\r\n;;;\r\nb c;4;5,25;-6\r\n\r\n",
        'name,x,y,z\na,"1,5",-2,30\n"b c",4,"5,25",-6\n',
        "Jaw 7, left\n\nz\tnote\tNAME\ty\tx\n30\t\ta\t-2\t1.5\n-6\tok\tb c\t5.25\t4\n",
        "sep=;\nid; x ;y;z;\n a ; +1.5;−2;3E1;\n# moved\nb\xa0c;4.;5.25;-6;\n",
        "label,x (mm),y [mm],z_mm\ra,1.5,-2,30\rb c,4,5.25,-6\r",
        "label,x (µm),y (µm),z (µm)\na,1500,-2000,30000\nb c,4000,5250,-6000\n",
        "label,l,p,s,defined\na,-1.5,2,30,1\nb c,-4,-5.25,-6,1\n",
    ],
)
def test_csv_as_people_save_it(saved, text):
    landmarks = io.read(saved("a.csv", text))
    assert_allclose(landmarks.points, TWO)
    assert landmarks.names == ("a", "b c")


def test_nameless_points_are_numbered_and_scaled(saved):
    landmarks = io.read(saved("a.csv", "x,y,z\n1,2,3\nNA,NA,NA\n"), scale=2)
    assert_array_equal(landmarks.points, [[2, 4, 6], [np.nan] * 3])
    assert (landmarks.names, landmarks.frame) == (("1", "2"), Frame("RAS", 2))


@pytest.mark.parametrize(
    ("space", "sign"), [("0", 1), ("RAS", 1), ("1", -1), ("lps", -1)]
)
def test_fcsv_spaces(saved, space, sign):
    landmarks = io.read(saved("a.fcsv", FCSV.format(space, '"a, b"', "")))
    assert_array_equal(landmarks.points, [[1.5 * sign, -2 * sign, 30]])
    assert landmarks.names == ("a, b",)


def test_fcsv_follows_its_columns_line(saved):
    landmarks = io.read(saved("a.fcsv", "# columns = label,z,y,x\na,30,-2,1.5\n"))
    assert_array_equal(landmarks.points, TWO[:1])
    assert landmarks.names == ("a",)


@pytest.mark.parametrize("unit", ["um", ["um", "UCUM", "micrometer"]])
def test_markups_default_to_lps_and_honour_their_unit(saved, unit):
    landmarks = io.read(saved("a.mrk.json", markups(coordinateUnits=unit)))
    assert_allclose(landmarks.points, [[-0.0015, 0.002, 0.03]])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "label,r,a,s,defined\na,0,0,0,0\n"),
        ("a.fcsv", FCSV.format("LPS", "a", ",0,0")),
        ("a.fcsv", FCSV.format("LPS", "a", ",3,0")),
        ("a.mrk.json", markups({"positionStatus": "missing"})),
        ("a.mrk.json", markups({"positionStatus": "preview"})),
    ],
)
def test_position_of_an_unplaced_point_is_not_used(saved, name, text):
    landmarks = io.read(saved(name, text))
    assert_array_equal(landmarks.points, [[np.nan] * 3])
    assert landmarks.names == ("a",)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "1,2,3\n4,5,6\n", "no row names the columns"),
        ("a.csv", "x,y,z\n", "no points"),
        ("a.csv", "x,y,z\n1,2,3\n1,,3\n", "line 3 lacks"),
        ("a.csv", "x,y,z\n1,5,2,5,3,5\n", "line 2 has 6 cells"),
        ("a.csv", 'x,y,z\n"1,234",2,3\n', "decimals or thousands"),
        ("a.csv", "x;y;z\n1.234;2,5;3\n", "decimals or thousands"),
        ("a.csv", "x,y,z,x\n1,2,3,4\n", "two columns are named x"),
        ("a.csv", "x (px),y (px),z (px)\n1,2,3\n", "--scale"),
        ("a.csv", "x (um),y,z\n1,2,3\n", "different units"),
        ("a.csv", "id,x,y,z\na,1,2,3\nTotal,1,2,3\n", "line 3, 'Total'"),
        ("a.csv", "# CoordinateSystem = LPS\nx,y,z\n1,2,3\n", "speak of LPS"),
        ("a.csv", "id,x,y,z\né,1,2,3\n".encode("cp1252"), "not UTF-8"),
        ("a.fcsv", FCSV.format("2", "a", ""), "neither RAS nor LPS"),
        ("a.fcsv", FCSV.format("0", "a, b", "volume"), "quote labels"),
        ("a.fcsv", "1,1,5,2,5,3,5,0,0,0,1,1,1,0,2,,\n", "decimal points"),
        ("a.mrk.json", "[]", "no list of markups"),
        ("a.mrk.json", markups(type="ROI"), "type ROI"),
        ("a.mrk.json", markups({"position": [1, 2]}), "position [1, 2]"),
        ("a.mrk.json", markups({"position": [1, 2, np.nan]}), "point 'a' lies at"),
        ("a.mrk.json", markups({"positionStatus": "set"}), "status 'set'"),
    ],
)
def test_doubtful_points_are_refused(saved, refusal, name, content, cause):
    assert cause in refusal(saved(name, content))


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("SCP1_Endo.fcsv", 5, [128.019, 125.141, 26.192]),
        ("Skull_LMs.fcsv", 51, [9.23677, 24.8342, 10.068]),
        ("A_J_.mrk.json", 45, [-18.4718, -11.5644, 17.3914]),
    ],
)
def test_real_landmarks(data, name, count, first):
    points = io.read(data / "formats/landmarks" / name).points
    assert points.shape == (count, 3)
    assert_array_equal(points[0], first)


def test_landmarks_fit_a_mask_when_both_are_rescaled(data):
    folder = data / "bone/mouse-hemimandibles/masks"
    mask = io.read(folder / "152_1_smooth.nii.gz", spacing=(0.036,) * 3)
    # The file says LPS but holds RAS.
    points = io.read(folder / "152-1.fcsv", scale=0.018).points * [-1, -1, 1]
    bone = mask.grid.to_world(np.argwhere(mask.data))
    gaps = [np.linalg.norm(bone - point, axis=1).min() for point in points]
    assert np.median(gaps) < 0.036


def test_table_cells(tmp_path):
    columns = {
        "@id": ["=1+1", "-left", "a\r=b", 'c, "d"'],
        "mm": np.array([-0.1, np.nan, 2, 1e-7], "f4"),
        "parent": [None, np.int64(-3), float("nan"), True],
    }
    io.write_table(tmp_path / "a.csv", columns)
    with (tmp_path / "a.csv").open(newline="") as stream:
        assert list(csv.reader(stream)) == [
            ["'@id", "mm", "parent"],
            ["'=1+1", "-0.1", ""],
            ["'-left", "", "-3"],
            ["a\n=b", "2.0", ""],
            ['c, "d"', "1e-07", "True"],
        ]


def test_table_without_rows_keeps_its_header(tmp_path):
    io.write_table(tmp_path / "a.csv", {"id": [], "mm": []})
    assert (tmp_path / "a.csv").read_bytes() == b"id,mm\n"
