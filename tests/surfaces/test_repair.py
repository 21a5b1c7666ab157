import numpy as np
import pytest

from morphoflux.geometry import Surface, affine_from
from morphoflux.surfaces import repaired, solid_moments, vertex_normals


def joined(*pieces):
    starts = np.cumsum([0, *(len(piece.vertices) for piece in pieces)])
    faces = [piece.faces + start for piece, start in zip(pieces, starts, strict=False)]
    return Surface(np.vstack([piece.vertices for piece in pieces]), np.vstack(faces))


def copy_of(ball, radius, x):
    return ball.moved(affine_from(radius * np.eye(3), [x, 0, 0]))


def test_a_sound_mesh_keeps_its_numbering(ball):
    mended = repaired(ball)
    assert np.array_equal(mended.vertices, ball.vertices)
    assert np.array_equal(mended.faces, ball.faces)


@pytest.mark.parametrize("share", [0.01, 0.5, 1.0])
def test_flipped_faces_are_turned_outward(ball, share):
    flip = np.random.default_rng(0).random((len(ball.faces), 1)) < share
    faces = np.where(flip, ball.faces[:, ::-1], ball.faces)
    assert np.array_equal(repaired(Surface(ball.vertices, faces)).faces, ball.faces)


def test_loose_and_repeated_triangles_are_welded(ball):
    corners = ball.vertices[np.vstack([ball.faces, ball.faces[:9]])].reshape(-1, 3)
    mended = repaired(Surface(corners, np.arange(len(corners)).reshape(-1, 3)))
    assert (len(mended.vertices), len(mended.faces)) == (2562, len(ball.faces))
    assert vertex_normals(mended) == pytest.approx(mended.vertices, abs=0.01)


@pytest.mark.parametrize("inner_radius", [0.7, -0.7])
def test_inner_surfaces_and_specks_go_but_pieces_stay(ball, inner_radius):
    inner = Surface(ball.vertices * inner_radius, ball.faces)
    holed = Surface(ball.vertices, ball.faces[20:])
    mended = repaired(
        joined(inner, copy_of(ball, 0.03, 9), holed, copy_of(ball, 0.5, 2))
    )
    expected = solid_moments(ball).volume * (1 + 0.5**3)
    assert solid_moments(mended).volume == pytest.approx(expected, rel=1e-3)
    assert mended.vertices.max() == pytest.approx(2.5)
