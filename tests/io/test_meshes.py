import struct

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

from morphoflux import io
from morphoflux.geometry import Frame, Surface

SUFFIXES = [".ply", ".stl", ".obj"]
PYRAMID = [(0, 0, 0), (2, 0, 0), (2, 2, 0), (0, 2, 0), (1, 1, 3)]
SIDES = [(0, 1, 4), (3, 2, 1, 0), (1, 2, 4), (2, 3, 4), (3, 0, 4)]
TRIANGLES = [(0, 1, 4), (3, 2, 1), (3, 1, 0), *SIDES[2:]]


def lump(frame):
    sphere = trimesh.creation.icosphere(1)
    noise = np.random.default_rng(0).normal(0, 0.05, sphere.vertices.shape)
    return Surface((sphere.vertices + noise) * [3, 4, 5] + 9, sphere.faces, frame)


def pyramid_ply(encoding, polygons):
    header = (
        f"ply\nformat {encoding} 1.0\nelement vertex 5\n"
        "property float64 x\nproperty float64 y\nproperty float64 z\n"
        f"element face {len(polygons)}\nproperty list uchar int vertex_index\n"
        "property uchar flags\nend_header\n"
    )
    rows = [("3d", vertex) for vertex in PYRAMID]
    rows += [(f"B{len(p)}iB", (len(p), *p, 7)) for p in polygons]
    if encoding == "ascii":
        text = header + "".join(" ".join(map(str, row)) + "\n" for _, row in rows)
        return text.replace("\n", "\r\n").encode()
    order = ">" if "big" in encoding else "<"
    return header.encode() + b"".join(struct.pack(order + f, *row) for f, row in rows)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("frame", "to_file"),
    [
        (Frame("RAS", None), [1, 1, 1]),
        (Frame("LPS", 0.5), [-2, -2, 2]),
        (Frame(None, None), [1, 1, 1]),
        (Frame(None, 1000.0), [0.001] * 3),
    ],
)
def test_mesh_is_written_in_its_own_frame(tmp_path, suffix, frame, to_file):
    surface, path = lump(frame), tmp_path / f"a{suffix}"
    io.write(path, surface)
    theirs = trimesh.load_mesh(path, process=False)
    back = io.read(path, scale=frame.mm_per_unit)

    corners = surface.vertices[surface.faces]
    assert_allclose(theirs.triangles, corners * to_file, rtol=1e-6)
    assert_allclose(back.vertices[back.faces], corners, rtol=1e-6)
    assert len(back.vertices) == len(surface.vertices)
    assert back.frame == frame
    assert (b"SPACE" in path.read_bytes()) == (frame.space is not None)
    if suffix != ".stl":
        assert_array_equal(back.faces, surface.faces)


def test_stl_normals_point_outwards(tmp_path):
    io.write(tmp_path / "a.stl", lump(Frame("LPS")))
    with (tmp_path / "a.stl").open("rb") as stream:
        stored = trimesh.exchange.stl.load_stl(stream)["face_normals"]
    theirs = trimesh.load_mesh(tmp_path / "a.stl", process=False)
    assert_allclose(stored, trimesh.triangles.normals(theirs.triangles)[0], atol=1e-5)


def test_ply_carries_values_and_colours_as_they_are(tmp_path):
    plain, rng = lump(Frame("LPS", 0.5)), np.random.default_rng(1)
    values = {"dx": rng.normal(size=42), "cluster": np.arange(42)}
    values["dx"][3] = np.nan
    colours = rng.integers(0, 256, (42, 3), "u1")
    surface = Surface(plain.vertices, plain.faces, plain.frame, values, colours)
    io.write(tmp_path / "a.ply", surface)
    back, theirs = io.read(tmp_path / "a.ply"), trimesh.load_mesh(tmp_path / "a.ply")

    assert list(back.values) == ["dx", "cluster"]
    for name, expected in values.items():
        assert_array_equal(back.values[name], expected.astype("f4"))
    assert_array_equal(back.colours, colours)
    assert_array_equal(theirs.visual.vertex_colors[:, :3], colours)


@pytest.mark.parametrize(
    "encoding", ["ascii", "binary_little_endian", "binary_big_endian"]
)
@pytest.mark.parametrize(
    ("polygons", "expected"),
    [
        (SIDES, TRIANGLES),
        (SIDES[1:], TRIANGLES[1:]),
        (SIDES[1:2] * 2, TRIANGLES[1:3] * 2),
    ],
)
def test_ply_polygons_become_triangles(saved, encoding, polygons, expected):
    surface = io.read(saved("a.ply", pyramid_ply(encoding, polygons)))
    assert_array_equal(surface.vertices, PYRAMID)
    assert_array_equal(surface.faces, expected)
    assert surface.frame == Frame(None, None)


def test_obj_dialects_keep_the_vertex_order(saved):
    text = (
        "\ufeff# 3D Slicer output. SPACE=LPS\r\nmtllib gone.mtl\r\n"
        + "".join(f"v\t{x} {y}  {z} 0.5 0.5 0.5\r\n" for x, y, z in PYRAMID)
        + "vt 0 0\r\nvn 0 0 1\r\ng one\r\nf 1/1/1 2/1/1 5/1/1 # a side\r\n"
        + "usemtl other\r\nf 4//1 3//1 \\\r\n2//1 1//1\r\nf -4 -3 -1\r\n"
    )
    surface = io.read(saved("a.OBJ", text))
    assert_array_equal(surface.vertices, np.multiply(PYRAMID, [-1, -1, 1]))
    assert_array_equal(surface.faces, TRIANGLES[:4])


def test_binary_stl_may_begin_with_solid(tmp_path, saved):
    io.write(tmp_path / "a.stl", lump(Frame()))
    content = b"solid".ljust(80) + (tmp_path / "a.stl").read_bytes()[80:]
    assert io.read(saved("b.stl", content)).faces.shape == (80, 3)


def test_stl_welds_zeros_of_either_sign(saved):
    facet = "facet\nvertex {} 0 0\nvertex 1 0 0\nvertex 0 {} 0\nendfacet\n"
    text = f"solid\n{facet.format('0', 1)}{facet.format('-0', -1)}endsolid"
    assert_array_equal(io.read(saved("a.stl", text)).faces, [[0, 1, 2], [0, 1, 3]])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.ply", pyramid_ply("ascii", []), "no faces"),
        ("a.ply", pyramid_ply("ascii", [(0, 1, 5)]), "names a vertex"),
        ("a.ply", pyramid_ply("ascii", SIDES) + b"3 0 1 2 7", "more than its header"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 0 1 2", "names a vertex"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 nan 0\nf 1 2 3", "not a number"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2", "'f 1 2' is incomplete"),
        ("a.stl", "solid\nfacet\nvertex 0 0 0\nendfacet\n", "cut short"),
        ("a.stl", "solid\nfacet\nvertex 0 0 0\nendfacet\nendsolid", "three corners"),
    ],
)
def test_broken_meshes_are_refused(saved, refusal, name, content, cause):
    assert cause in refusal(saved(name, content))


@pytest.mark.parametrize(
    ("name", "vertices", "faces", "extent"),
    [
        ("E1.ply", 4707, 9000, [1.4992, 1.2839, 0.6345]),
        ("E1.obj", 4707, 9000, [1.4992, 1.2839, 0.6345]),
        ("E2.stl", 4707, 9000, [1.4992, 1.2839, 0.6345]),
        ("sphere_10cm_radius.stl", 4356, 8704, [0.2, 0.2, 0.2]),
        (
            "Calgary_Adult_Mandible_Atlas_DS_ascii.ply",
            49998,
            99998,
            [10.573, 6.623, 13.340],
        ),
    ],
)
def test_real_meshes(data, name, vertices, faces, extent):
    path = data / "formats/meshes" / name
    surface, theirs = io.read(path), trimesh.load_mesh(path, process=False)
    assert (len(surface.vertices), len(surface.faces)) == (vertices, faces)
    assert_allclose(np.ptp(surface.vertices, axis=0), extent, atol=1e-3)
    assert_allclose(surface.vertices[surface.faces], theirs.triangles, atol=1e-5)


def test_slicer_mesh_and_its_landmarks_meet(data):
    folder = data / "bone/mouse-hemimandibles"
    mesh = min((folder / "meshes").glob("*.ply"))
    marks = folder / "landmarks" / mesh.name.replace("Model.ply", "Landmarks_GT.fcsv")
    surface, points = io.read(mesh, scale=0.5), io.read(marks, scale=0.5).points

    assert surface.frame == Frame("LPS", 0.5)
    gaps = np.linalg.norm(surface.vertices - points[:, None], axis=2).min(axis=1)
    assert gaps.max() < 0.3
    assert 157 / 8 < trimesh.Trimesh(surface.vertices, surface.faces).volume < 207 / 8


def test_mni_object_is_not_taken_for_wavefront(data, refusal):
    assert "MNI object" in refusal(data / "formats/meshes/mni-surface-mesh.obj")
