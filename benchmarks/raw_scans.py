"""Measure `measure_asymmetry`, with its defaults, on scans that nobody has prepared.

    python benchmarks/raw_scans.py [--data FOLDER] [--seed N] [--threads N] [PART ...]

The seed picks the animals and the poses. Truth is planted with NumPy and SciPy alone.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np
import trimesh
from jaws import invariance, jaws, main, mirror_and_turn
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from skimage.measure import marching_cubes

import morphoflux
from morphoflux.geometry import Grid, Image, affine_from, moved
from morphoflux.phantoms.jaw import grey_scan

MIRROR = np.diag([-1.0, 1.0, 1.0, 1.0])
SHORTER_MM, PLANTED_MM, MASK_VOXEL_MM = 0.5, 3.0, 0.036
CONDYLES = {"left": (4.4, 10.7, 6.6), "right": (14.1, 10.6, 6.8)}  # on the template


def with_template(data, measure):
    stem = data / "mouse-heads" / "template" / "low_res_template_UCHAR"
    files = {"atlas": f"{stem}.nii.gz", "atlas_labels": f"{stem}-label.nii.gz"}
    return partial(measure, left=21, right=2, **files)


def head_scans(data):
    return sorted(data.glob("mouse-heads/scans/*.nii.gz"))


def brief(result):
    figures = ("volume_ratio", "mean_mm", "max_mm", "unpaired_share")
    listed = ", ".join(f"{key} {result.summary[key]:.3f}" for key in figures)
    return f"{listed}; {result.verdict}"


def heads(data, rng, measure):
    measure = with_template(data, measure)
    ratios, products, sound = [], [], 0
    for path in head_scans(data):
        result = measure(path)
        mirrored = measure(morphoflux.load(path).moved(MIRROR))
        ratios.append(result.summary["volume_ratio"])
        products.append(ratios[-1] * mirrored.summary["volume_ratio"])
        sound += result.verdict == "ok"
        print(f"  {path.name:22} {brief(result)}; product {products[-1]:.4f}")
    print(
        f"{sound} of {len(ratios)} heads ok; volume_ratio {min(ratios):.3f} to "
        f"{max(ratios):.3f}; times that of the mirrored scan {min(products):.4f} to "
        f"{max(products):.4f}"
    )


def pushed(image, centre, step, flat, width):
    """Move all within ``flat`` of a point by ``step``, fading out over ``width``."""
    points = image.grid.to_world(np.moveaxis(np.indices(image.grid.shape), 0, -1))
    sources = points
    for _ in range(6):
        beyond = (np.linalg.norm(sources - centre, axis=-1) - flat).clip(min=0)
        sources = points - np.exp(-0.5 * (beyond / width) ** 2)[..., None] * step
    at = np.moveaxis(image.grid.to_index(sources), -1, 0)
    grey = ndimage.map_coordinates(image.data.astype(np.float32), at, order=3)
    return Image(grey, image.grid)


def steps_of(result):
    return np.column_stack([result.surface.values[f"d{axis}"] for axis in "xyz"])


def ramus(data, rng, measure):
    template = with_template(data, measure).keywords["atlas"]
    measure, path = with_template(data, measure), rng.choice(head_scans(data))
    scan, plain = morphoflux.load(path), measure(path)
    to_scan = morphoflux.register(template, scan, transform="affine").mapping.linear
    places = {side: moved(to_scan, at) for side, at in CONDYLES.items()}
    down = to_scan[:3, :3] @ [0, 0.6, -0.8]
    down /= np.linalg.norm(down)
    for side, sign in (("left", 1), ("right", -1)):
        result = measure(pushed(scan, places[side], SHORTER_MM * down, 1.0, 1.0))
        along = []
        for each, place in ((plain, 0), (result, (sign < 0) * SHORTER_MM * down)):
            gaps = np.linalg.norm(
                each.surface.vertices - places["right"] - place, axis=1
            )
            along.append(sign * (steps_of(each)[gaps < 0.8] @ down).mean())
        worst = result.summary["clusters"][0]
        off = np.linalg.norm(worst["center_mm"] - places["right"])
        print(
            f"{path.name}, {side} ramus shortened: "
            f"{(along[1] - along[0]) / SHORTER_MM:.0%} found on that side; the worst "
            f"cluster is {worst['magnitude_mm']:.2f} mm, {off:.1f} mm from the "
            f"condyle; {result.verdict}"
        )


def loose(data, rng, measure):
    animals = jaws(data, rng)
    for _ in range(3):
        (one, right, _), (other, left, _) = next(animals), next(animals)
        left, right = (
            bone.moved(affine_from(pose, place - pose @ bone.vertices.mean(axis=0)))
            for bone, pose, place in (
                (left, mirror_and_turn(rng)[:3, :3], np.array([13.0, 0, 0])),
                (right, Rotation.random(rng=rng).as_matrix(), np.zeros(3)),
            )
        )
        truth = measure(left=left, right=right).summary["mean_mm"]
        result = measure(grey_scan([left, right], 0.07, noise=0.1))
        print(
            f"{one} and {other} loose: {brief(result)}; mean_mm is "
            f"{result.summary['mean_mm'] / truth - 1:+.1%} from the meshes'"
        )


def masks(data, rng, measure):
    for raw in sorted(data.glob("mouse-hemimandibles/masks/*label*.nii.gz")):
        mask, filled = (
            morphoflux.load(path, spacing=MASK_VOXEL_MM)
            for path in (raw, raw.with_name(f"{raw.name[:5]}_smooth.nii.gz"))
        )
        ours = measure(left=mask.moved(MIRROR), right=mask).surface
        solid = ndimage.binary_fill_holes(np.pad(filled.data > 0, 1))
        vertices, faces, _, _ = marching_cubes(solid, 0.5)
        meshes = (
            trimesh.Trimesh(filled.grid.to_index(ours.vertices), ours.faces),
            trimesh.Trimesh(vertices - 1, faces),
        )
        gaps = [gaps_between(*pair).mean() for pair in (meshes, meshes[::-1])]
        print(
            f"{raw.name[:5]}: our surface lies {gaps[0]:.2f} voxels from the filled "
            f"mask's, and that {gaps[1]:.2f} from ours"
        )


def gaps_between(mesh, onto):
    """Distances from some vertices of a mesh to the nearest triangles of another."""
    points = mesh.vertices[::10]
    near = KDTree(onto.triangles_center).query(points, 8)[1]
    each = np.repeat(points, 8, axis=0)
    found = trimesh.triangles.closest_point(onto.triangles[near.ravel()], each)
    return np.linalg.norm(found - each, axis=1).reshape(-1, 8).min(axis=1)


def limbs(data, rng, measure):
    for left in sorted(data.glob("vsd-femur-hip/*_L.ply")):
        right = left.with_name(left.name.replace("_L.", "_R."))
        result, swapped = (
            measure(left=left, right=right),
            measure(left=right, right=left),
        )
        change = swapped.summary["mean_mm"] / result.summary["mean_mm"] - 1
        print(f"{left.stem[:-2]}: {brief(result)}; swapped {change:+.1%}")


def mismatches(data, rng, measure):
    people = sorted({path.name[:4] for path in data.glob("vsd-femur-hip/*.ply")})
    for one, other in rng.permutation(people).reshape(-1, 2):
        for left, right in (
            (f"{one}_Femur_L", f"{one}_Hip_R"),
            (f"{one}_Femur_R", f"{other}_Femur_R"),
            (f"{one}_Hip_R", f"{other}_Hip_R"),
        ):
            paths = [data / "vsd-femur-hip" / f"{name}.ply" for name in (left, right)]
            result = measure(left=paths[0], right=paths[1])
            print(f"{left} against {right}: {result.verdict}")


def midlines(data, rng, measure):
    for path in (
        *sorted(data.glob("openkbp-head/*_mandible.nii.gz")),
        *data.glob("musmorph-mandible/*.ply"),
        rng.choice(sorted(data.parent.glob("brains/*_t1.nii.gz"))),
    ):
        result = measure(path)
        normal, sides = result.summary["plane"]["normal"], result.summary["sides"]
        print(
            f"{path.name}: {brief(result)}; normal {np.round(normal, 2)} to side "
            f"{sides['left']}"
        )


def symmetric_mandible(path):
    """One half of a mandible and its mirror image, as a smooth solid at 1 mm."""
    mask = morphoflux.load(path)
    points = mask.grid.to_world(np.argwhere(mask.data))
    grid = Grid.around(points, np.eye(3), 1.0, 12.0, multiple=2)
    at = mask.grid.to_index(grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1)))
    solid = ndimage.map_coordinates(
        mask.data.astype(float), np.moveaxis(at, -1, 0), order=1
    )
    half = ndimage.gaussian_filter(solid, 1.0)[: grid.shape[0] // 2]
    return Image(np.concatenate([half, half[::-1]]), grid)


def planted(data, rng, measure):
    for path in sorted(data.glob("openkbp-head/*_mandible.nii.gz")):
        solid = symmetric_mandible(path)
        points = solid.grid.to_world(np.argwhere(solid.data > 0.5))
        left = points[points[:, 0] < points[:, 0].mean()]
        condyle = left[(left[:, 2] - left[:, 1]).argmax()]
        lowered = pushed(solid, condyle, np.array([0, 0, -PLANTED_MM]), 0.0, 15.0)
        even, uneven = (measure(Image(s.data > 0.5, s.grid)) for s in (solid, lowered))
        print(
            f"{path.name} made symmetric: max_mm {even.summary['max_mm']:.3f}; with "
            f"{PLANTED_MM:g} mm planted, {uneven.summary['max_mm']:.2f}; "
            f"{uneven.verdict}"
        )


def cut_off(data, rng, measure):
    path = data / "totalseg-pelvis" / "example_seg_fast_force_split.nii.gz"
    result = measure(path, left=77, right=78)
    print(f"hips: {brief(result)}", *result.summary["quality"]["reasons"], sep="\n  ")


def speed(data, rng, measure):
    """Whole commands, reports included: three heads, against one pair of brains."""
    atlas, brains = with_template(data, measure).keywords, data.parent / "brains"
    guide = ["--atlas", atlas["atlas"], "--atlas-labels", atlas["atlas_labels"]]
    commands = [
        ["register", brains / "1000_t1.nii.gz", brains / "1001_t1.nii.gz"],
        *(
            ["asymmetry", path, *guide, "--left", "21", "--right", "2"]
            for path in rng.choice(head_scans(data), 3)
        ),
    ]
    seconds = []
    for command in commands:
        with tempfile.TemporaryDirectory() as folder:
            start, out = time.perf_counter(), ["--quiet", "-o", f"{folder}/out"]
            subprocess.check_output(
                [sys.executable, "-m", "morphoflux", *command, *out]
            )
            seconds.append(time.perf_counter() - start)
    head = np.median(seconds[1:])
    print(f"a head: {head:.1f} s, {head / seconds[0]:.2f} of a brain's register")


if __name__ == "__main__":
    parts = heads, ramus, loose, masks, limbs, mismatches, midlines, planted, cut_off
    main(__doc__, *parts, invariance, speed)
