"""Measure the accuracy of `measure_asymmetry`, with its defaults, on real bones.

    python benchmarks/jaws.py [--data FOLDER] [--seed N] [--threads N] [PART ...]

The seed picks the animals and the poses. Truth is planted with NumPy alone.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import islice
from pathlib import Path

import nibabel
import numpy as np
import trimesh
from scipy import ndimage
from scipy.spatial.transform import Rotation

import morphoflux
from morphoflux.geometry import Grid, Image, Landmarks, Surface, affine_from, moved
from morphoflux.phantoms.jaw import bump
from morphoflux.runtime import Run, usable_cores
from morphoflux.surfaces import occupancy, solid_moments

LIFE_SIZE = 0.5  # mm in a unit of the jaws' files
PEAK_MM, WIDTH_MM, FELT_MM = 0.5, 1.3, 0.1
PEER_VOXEL_MM = 0.054
SITES = {"condyle": 10, "coronoid": 9, "angular": 2}  # rows of the landmark files


def jaws(data, rng):
    """Yield each animal's name, surface and landmarks, in a random order."""
    folder = data / "mouse-hemimandibles"
    for path in rng.permutation(sorted(folder.glob("meshes/*.ply"))):
        name, mesh = path.stem.removesuffix("_Model"), trimesh.load(path, process=False)
        marks = folder / "landmarks" / f"{name}_Landmarks_GT.fcsv"
        points = np.loadtxt(marks, delimiter=",", usecols=(1, 2, 3))
        surface = Surface(np.array(mesh.vertices) * LIFE_SIZE, np.array(mesh.faces))
        yield name, surface, points * LIFE_SIZE


def mirror_and_turn(rng):
    turn = Rotation.random(rng=rng).as_matrix()
    return affine_from(turn * [-1, 1, 1], rng.uniform(-20, 20, 3))


def remeshed(surface, rng):
    """Split each edge at a random place; move each old vertex amid its new ring."""
    mesh = trimesh.Trimesh(surface.vertices, surface.faces, process=False)
    ends, shares = mesh.edges_unique, rng.uniform(0.3, 0.7, (len(mesh.edges_unique), 1))
    splits = (
        shares * mesh.vertices[ends[:, 0]] + (1 - shares) * mesh.vertices[ends[:, 1]]
    )
    rings = np.zeros_like(surface.vertices)
    np.add.at(rings, ends, splits[:, None])
    rings /= np.bincount(ends.ravel())[:, None]
    (a, b, c), (ab, bc, ca) = mesh.faces.T, mesh.faces_unique_edges.T + len(rings)
    faces = np.hstack([[a, ab, ca], [b, bc, ab], [c, ca, bc], [ab, bc, ca]]).T
    return Surface(np.vstack([rings, splits]), faces)


def landmark_cases(data, rng):
    """Yield a name, left, right, points on the right and their true partners."""
    animals = jaws(data, rng)
    for _ in range(10):
        (one, right, points), (other, left, truth) = next(animals), next(animals)
        pose = mirror_and_turn(rng)
        yield f"{one} and {other}", left.moved(pose), right, points, moved(pose, truth)


def bump_cases(data, rng):
    """Yield a name, left, right, the vertices that the bump moves, and where to."""
    animals = jaws(data, rng)
    for site, row in list(SITES.items()) * 3:
        name, right, points = next(animals)
        push = points[row], right.vertices.mean(axis=0), PEAK_MM, WIDTH_MM
        twin, pose = remeshed(right, rng), mirror_and_turn(rng)
        left = Surface(twin.vertices + bump(twin.vertices, *push), twin.faces)
        shifts = bump(right.vertices, *push)
        felt = np.linalg.norm(shifts, axis=1) > FELT_MM
        truth = moved(pose, (right.vertices + shifts)[felt])
        yield f"{name} {site}", left.moved(pose), right, felt, truth


def partners(result):
    """Where ``dx dy dz`` lead, on the left side as it was given."""
    surface = result.surface
    steps = np.column_stack([surface.values[name] for name in ("dx", "dy", "dz")])
    return moved(np.linalg.inv(result.summary["alignment"]), surface.vertices + steps)


def landmarks(data, rng, measure):
    errors = []
    for name, left, right, points, truth in landmark_cases(data, rng):
        result = measure(left=left, right=right)
        found = result.apply(Landmarks(points, ("",) * len(points)), to="left").points
        errors.append(np.linalg.norm(found - truth, axis=1).mean())
        print(f"  {name:20} {errors[-1]:.3f} mm  {result.verdict}")
    print(f"mean landmark error: {np.mean(errors):.3f} mm")


def bumps(data, rng, measure):
    errors, peaks = [], []
    for name, left, right, felt, truth in bump_cases(data, rng):
        result = measure(left=left, right=right)
        found = partners(result)[felt]
        errors.append(np.linalg.norm(found - truth, axis=1).mean())
        peaks.append(result.summary["max_mm"] / PEAK_MM)
        print(f"  {name:20} {errors[-1]:.3f} mm, {peaks[-1]:.2f} of the peak")
    print(
        f"bump error: mean {np.mean(errors):.3f} mm, worst {max(errors):.3f} mm; "
        f"max_mm is {min(peaks):.2f} to {max(peaks):.2f} of the peak"
    )


def mirror(data, rng, measure):
    name, right, _ = next(jaws(data, rng))
    result = measure(left=right.moved(mirror_and_turn(rng)), right=right)
    values = result.surface.values.values()
    print(
        f"{name} against its mirror image: mean_mm {result.summary['mean_mm']:.4f}, "
        f"{result.clusters.asymmetric.sum()} asymmetric clusters, "
        f"{sum(np.isnan(column).sum() for column in values)} NaN"
    )


def invariance(data, rng, measure):
    _, left, right, _, _ = next(landmark_cases(data, rng))
    larger = affine_from(40 * np.eye(3))
    finer = [
        Surface(*trimesh.remesh.subdivide(s.vertices, s.faces)) for s in (left, right)
    ]
    plain = measure(left=left, right=right)
    for name, (one, other), scale in [
        ("scaled 40-fold", (left.moved(larger), right.moved(larger)), 40),
        ("meshed 4 times as finely", finer, 1),
        ("sides swapped", (right, left), 1),
    ]:
        result = measure(left=one, right=other)
        changes = (
            f"{key} {result.summary[key] / plain.summary[key] / scale - 1:+.1%}"
            for key in ("mean_mm", "u_max_mm", "max_mm")
        )
        print(f"{name}: {', '.join(changes)}")


def labels(data, rng, measure):
    path = data / "mouse-heads" / "template" / "low_res_template_UCHAR-label.nii.gz"
    voxels = np.asarray(nibabel.load(path).dataobj)
    result = measure(path, left=21, right=2)
    print(
        f"template labels: volume_ratio {result.summary['volume_ratio']:.4f}, "
        f"of the voxels {np.sum(voxels == 21) / np.sum(voxels == 2):.4f}; "
        f"mean_mm {result.summary['mean_mm']:.3f}; {result.verdict}"
    )


def femurs(data, rng, measure):
    for left in sorted(data.glob("vsd-femur-hip/*_Femur_L.ply")):
        right = left.with_name(left.name.replace("_L.", "_R."))
        result, swapped = (
            measure(left=left, right=right),
            measure(left=right, right=left),
        )
        print(
            f"{left.stem[:-2]}: volume_ratio {result.summary['volume_ratio']:.4f}, "
            f"by trimesh {trimesh.load(left).volume / trimesh.load(right).volume:.4f}; "
            f"mean_mm {result.summary['mean_mm']:.2f}, "
            f"swapped {swapped.summary['mean_mm']:.2f}; {result.verdict}"
        )


def ready_made(result, folder):
    """Write both sides for greedy: aligned, as partial volumes, lightly smoothed."""
    right = result.surface
    both = np.vstack([right.vertices, result.mirrored_left.vertices])
    grid = Grid.around(both, solid_moments(right).axes, PEER_VOXEL_MM, 0.5)
    for name, mesh in (("fixed", right), ("moving", result.mirrored_left)):
        with Run() as run:
            shares = ndimage.gaussian_filter(occupancy(mesh, grid, run).data, 0.6)
        morphoflux.write(folder / f"{name}.nii", Image(shares, grid))
    return folder / "fixed.nii", folder / "moving.nii"


def speed(data, rng, measure):
    """Three pairs, beside greedy, which is installed apart on first use."""
    from brains import HERE, peer_python

    python, rows = peer_python(HERE / ".peers"), []
    threads = measure.keywords["threads"] or usable_cores()
    command = [sys.executable, "-m", "morphoflux", "asymmetry", "--quiet"]
    for _, left, right, _, _ in islice(landmark_cases(data, rng), 3):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            files = {"left": folder / "left.ply", "right": folder / "right.ply"}
            for path, mesh in zip(files.values(), (left, right), strict=True):
                morphoflux.write(path, mesh)
            volumes = ready_made(measure(**files), folder)
            given = [f"--{side}={path}" for side, path in files.items()]
            given.append(f"--threads={threads}")
            clock = [time.perf_counter()]
            measure(**files)
            clock.append(time.perf_counter())
            for more in (["-o", folder / "a", "--no-report"], ["-o", folder / "b"]):
                subprocess.check_output([*command, *given, *more])
                clock.append(time.perf_counter())
            peer = [python, HERE / "peers" / "run_greedy_bones.py", *volumes]
            said = subprocess.check_output([*peer, folder / "warp.nii", str(threads)])
            rows.append([*np.diff(clock), float(said.split()[-1])])
    *ours, greedy = np.median(rows, axis=0)
    print(f"greedy, deformable step alone: {greedy:.2f} s")
    ways = "call, files to result", "command, no report", "command, with its report"
    for way, seconds in zip(ways, ours, strict=True):
        print(f"{way}: {seconds:.2f} s, {seconds / greedy:.2f} of greedy's")


def main(description, *functions):
    parts = {part.__name__: part for part in functions}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    beside = Path(__file__).resolve().parents[2] / "shared" / "data"
    parser.add_argument("--data", type=Path, default=beside)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--preset", default="default")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")

    measure = partial(
        morphoflux.measure_asymmetry, threads=args.threads, preset=args.preset
    )
    for name in args.parts or parts:
        parts[name](args.data / "bone", np.random.default_rng(args.seed), measure)


if __name__ == "__main__":
    main(__doc__, landmarks, bumps, mirror, invariance, labels, femurs, speed)
