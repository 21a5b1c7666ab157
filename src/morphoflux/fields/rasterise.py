"""Kernels that relate meshes to space: what lies inside, and what lies nearest."""

import numpy as np

from .jit import Double2, Double3, Integer1, Integer2, Kernel, Single3, helper

RAYS = 5
"""Rays along each side of a column of voxels."""
RAY_UNITS = 1024
"""Whole steps between two rays. Exact arithmetic lets no ray slip between faces."""


@helper
def _side(ax: int, ay: int, bx: int, by: int, x: int, y: int) -> int:
    """Twice the area of a, b and a point."""
    return (bx - ax) * (y - ay) - (by - ay) * (x - ax)


@helper
def _owns(area: int, ax: int, ay: int, bx: int, by: int) -> bool:
    """Of two faces that share the edge from a to b, just one owns a ray through it."""
    return area > 0 or (area == 0 and (by > ay or (by == ay and bx > ax)))


@Kernel
def cover_voxels(
    first: int, end: int, corners: Integer2, faces: Integer2, out: Single3
) -> None:
    """Add the share of each voxel that lies inside a closed mesh to zeroed ``out``.

    ``corners`` count ``RAYS * RAY_UNITS`` steps a voxel, from the grid's outer corner.
    Rays run along the last axis; a face that one meets changes all that follows.
    """
    voxel, half = RAYS * RAY_UNITS, RAY_UNITS // 2
    rows, depth = out.shape[1], out.shape[2]
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, az = corners[a, 0], corners[a, 1], corners[a, 2]
        bx, by, bz = corners[b, 0], corners[b, 1], corners[b, 2]
        cx, cy, cz = corners[c, 0], corners[c, 1], corners[c, 2]
        area, sign = _side(ax, ay, bx, by, cx, cy), -1
        if area == 0:
            continue
        if area < 0:
            bx, by, bz, cx, cy, cz, area, sign = cx, cy, cz, bx, by, bz, -area, 1
        low_i = max((min(ax, bx, cx) + half - 1) // RAY_UNITS, first * RAYS)
        end_i = min((max(ax, bx, cx) + half) // RAY_UNITS, end * RAYS)
        low_j = max((min(ay, by, cy) + half - 1) // RAY_UNITS, 0)
        end_j = min((max(ay, by, cy) + half) // RAY_UNITS, rows * RAYS)
        for i in range(low_i, end_i):
            for j in range(low_j, end_j):
                x, y = i * RAY_UNITS + half, j * RAY_UNITS + half
                at_a = _side(bx, by, cx, cy, x, y)
                at_b = _side(cx, cy, ax, ay, x, y)
                at_c = area - at_a - at_b
                if not (
                    _owns(at_a, bx, by, cx, cy)
                    and _owns(at_b, cx, cy, ax, ay)
                    and _owns(at_c, ax, ay, bx, by)
                ):
                    continue
                along = (float(at_b) * (bz - az) + float(at_c) * (cz - az)) / area
                z = max(round(az + along), 0)
                k, before = z // voxel, z % voxel
                # Whole numbers of this size add exactly, so the outside stays zero.
                if k < depth:
                    out[i // RAYS, j // RAYS, k] += sign * (voxel - before)
                if k + 1 < depth:
                    out[i // RAYS, j // RAYS, k + 1] += sign * before
    for i in range(first, end):
        for j in range(rows):
            inside = 0.0
            for k in range(depth):
                inside += out[i, j, k]
                out[i, j, k] = min(abs(inside) / (voxel * RAYS * RAYS), 1.0)


Triple = tuple[float, float, float]


@helper
def _dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def _stepped(start: Triple, share: float, step: Triple) -> Triple:
    return (
        start[0] + share * step[0],
        start[1] + share * step[1],
        start[2] + share * step[2],
    )


@helper
def _offset(rows: Double3, row: int, corner: int, point: Triple) -> Triple:
    at = rows[row, corner, 0], rows[row, corner, 1], rows[row, corner, 2]
    return _stepped(at, -1.0, point)


@helper
def _way_to_edge(start: Triple, edge: Triple) -> Triple:
    share = -_dot(start, edge) / max(_dot(edge, edge), 1e-300)
    return _stepped(start, min(max(share, 0.0), 1.0), edge)


@helper
def _shorter(a: Triple, b: Triple) -> Triple:
    return a if _dot(a, a) <= _dot(b, b) else b


@helper
def _way_to_triangle(a: Triple, b: Triple, c: Triple) -> Triple:
    """The point of a triangle that is nearest to the origin."""
    ab, ac = _stepped(b, -1.0, a), _stepped(c, -1.0, a)
    bb, bc, cc = _dot(ab, ab), _dot(ab, ac), _dot(ac, ac)
    whole = bb * cc - bc * bc
    to_b = bc * _dot(a, ac) - cc * _dot(a, ab)
    to_c = bc * _dot(a, ab) - bb * _dot(a, ac)
    if whole > 1e-12 * bb * cc and to_b >= 0 and to_c >= 0 and to_b + to_c <= whole:
        return _stepped(_stepped(a, to_b / whole, ab), to_c / whole, ac)
    near_a = _shorter(_way_to_edge(a, ab), _way_to_edge(a, ac))
    return _shorter(near_a, _way_to_edge(b, _stepped(c, -1.0, b)))


@helper
def _box_gap(boxes: Double3, node: int, point: Triple) -> float:
    """The squared distance from a point to a box."""
    low, high = _offset(boxes, node, 0, point), _offset(boxes, node, 1, point)
    gap = (
        max(low[0], -high[0], 0.0),
        max(low[1], -high[1], 0.0),
        max(low[2], -high[2], 0.0),
    )
    return _dot(gap, gap)


@Kernel
def nearest_on_triangles(
    first: int,
    end: int,
    points: Double2,
    triangles: Double3,
    boxes: Double3,
    out: Double2,
) -> None:
    """Find the nearest place on any triangle, for each point.

    Box 1 bounds all triangles, and box n bounds boxes 2n and 2n + 1. The second half
    of ``boxes`` bounds one triangle each.
    """
    leaves = len(boxes) // 2
    waiting = np.empty(64, np.int64)
    for index in range(first, end):
        point = points[index, 0], points[index, 1], points[index, 2]
        best = _offset(triangles, 0, 0, point)
        waiting[0], count = 1, 1
        while count:
            count -= 1
            node = waiting[count]
            if _box_gap(boxes, node, point) >= _dot(best, best):
                continue
            if node >= leaves:
                a = _offset(triangles, node - leaves, 0, point)
                b = _offset(triangles, node - leaves, 1, point)
                c = _offset(triangles, node - leaves, 2, point)
                best = _shorter(best, _way_to_triangle(a, b, c))
                continue
            far, near = 2 * node, 2 * node + 1
            if _box_gap(boxes, far, point) < _box_gap(boxes, near, point):
                far, near = near, far
            waiting[count], waiting[count + 1] = far, near
            count += 2
        for axis in range(3):
            out[index, axis] = point[axis] + best[axis]


@Kernel
def nearest_centres(
    first: int, end: int, points: Double2, centres: Double2, out: Integer1
) -> None:
    """Number each point's nearest centre, the lowest of a tie; a centre is a column."""
    squares = np.empty(centres.shape[1])
    for index in range(first, end):
        squares[:] = 0.0
        for axis in range(len(centres)):
            value, row = points[index, axis], centres[axis]
            for centre in range(len(squares)):
                squares[centre] += (value - row[centre]) ** 2
        best, least = 0, squares[0]
        for centre in range(len(squares)):
            if squares[centre] < least:
                best, least = centre, squares[centre]
        out[index] = best
