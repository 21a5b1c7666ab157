"""Finds the two bones in a grey scan. The atlas only says which bone is which."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..fields import map_image, map_points, reduced, resample, single, smooth
from ..geometry import Image, Mapping, Quality
from ..registration import Recipe, fit, prepare
from ..runtime import Run
from ..surfaces import around, bone_depth, dilated, finite, two_largest, voxel_length
from .bones import Shape
from .verdict import graded

# Coarser levels would see the flesh, the neck and the limbs that an atlas lacks.
_RECIPE = Recipe(coarsest=30, iterations=(16, 36), velocity_smoothing=0.36)
_FIT_VOXELS_PER_BONE, _FIT_VOXELS = 50, (80, 300)  # along the bone; along the atlas
_VOXELS_PER_BONE = 160  # a finer scan is binned; the surface falls between voxels
_REACH = 1 / 12  # of a bone's length: how far it may lie outside its carried label
_DISPUTED = 1 / 50  # of it: where labels come this near, the grey values decide
_SEAM_DEPTH, _SEAM_SMOOTHING = 0.5, 1 / 20  # of the brightness; of the length
_DOUBTFUL_OVERLAP, _FAILED_OVERLAP = 0.65, 0.4


@dataclass(frozen=True, eq=False)
class Atlas:
    """A grey scan, and a mask of each bone in it."""

    grey: Image
    left: Shape
    right: Shape
    name: str


@dataclass(frozen=True, eq=False)
class Segmented:
    left: Shape
    right: Shape
    from_atlas: Mapping
    quality: Quality


def segment(
    scan: Image, name: str, atlas: Atlas, run: Run, threshold: float | None = None
) -> Segmented | None:
    """Give each side the bone of the scan that its label reaches; None if none."""
    scan, grey = finite(scan).row_major(), finite(atlas.grey)
    masks = [_cropped(side) for side in (atlas.left, atlas.right)]
    inner = [mask.grid.to_world(np.argwhere(mask.data)) for mask in masks]
    length = voxel_length(masks[1])
    others = _other_bones(grey, masks, length, run, atlas.name)

    fixed = prepare(grey, run, name=atlas.name)
    coarsest, finest = fixed.length / np.array(_FIT_VOXELS)
    wanted = np.clip(length / _FIT_VOXELS_PER_BONE, finest, coarsest)
    spacing = float(max(wanted, *(np.median(at.grid.spacing) for at in (grey, scan))))
    moving = prepare(reduced(scan, spacing / 2, run), run, name=name)
    fitted = fit(fixed, moving, replace(_RECIPE, spacing=spacing), run)

    with run.stage("Segmenting"):
        length *= np.cbrt(np.linalg.det(fitted.mapping.linear))
        probes = np.vstack([points[:: 1 + len(points) // 5000] for points in inner])
        probes = map_points(fitted.mapping, probes, run)
        steps = _REACH * length * np.vstack([np.eye(3), -np.eye(3)])
        reached = (probes + steps[:, None]).reshape(-1, 3)
        part = around(scan, reached, run, length / _VOXELS_PER_BONE)
        back = fitted.mapping.inverse()
        labels = [
            map_image(back, mask, part.grid, run).data > 0.5
            for mask in (*masks, others)
        ]
        depth = bone_depth(part, labels[0] | labels[1], run, threshold)
        if depth is None:
            return None
        found = _claimed(depth, smooth(part.data, 0.5, run), labels, length, run)
    if not all(mask.any() for mask in found):
        return None
    left, right = (
        Shape(Image(mask, part.grid), f"{name}, {side} bone", depth, scan.grid)
        for mask, side in zip(found, ("left", "right"), strict=True)
    )
    overlap = min(map(_dice, found, labels))
    return Segmented(left, right, fitted.mapping, fitted.quality + _judged(overlap))


def _cropped(side: Shape) -> Image:
    mask = side.mask.row_major()
    return mask.cropped(mask.box(1))


def _other_bones(
    grey: Image, masks: list[Image], length: float, run: Run, name: str
) -> Image:
    """What else is bone in the atlas, near the two; it needs no label."""
    corners = np.vstack([mask.grid.corners for mask in masks])
    reach = 2 * _REACH * length
    box = np.array([corners.min(axis=0) - reach, corners.max(axis=0) + reach])
    ends = np.stack(np.meshgrid(*box.T), axis=-1).reshape(-1, 3)
    part = around(grey.row_major(), ends, run, length / _VOXELS_PER_BONE)
    own = sum(resample(mask, part.grid, run, outside=0).data for mask in masks) > 0.5
    depth = bone_depth(part, np.asarray(own), run)
    if depth is None:
        raise InputError(
            f"{name} shows no bright bone under the two labels. Check that "
            "--atlas-labels belongs to it, and the values of --left and --right."
        )
    rim = smooth(single(np.asarray(own)), 1.0, run) > 0.1
    return Image((depth.data > 0) & ~rim, part.grid)


def _claimed(
    depth: Image, grey: np.ndarray, labels: list[np.ndarray], length: float, run: Run
) -> list[np.ndarray]:
    """Flood the bone from where each label is undisputed, to meet in the dark gaps."""
    from skimage.segmentation import watershed

    bone, spacing = depth.data > 0, depth.grid.spacing
    disputed = np.maximum(_DISPUTED * length / spacing, 1.5)
    grown = [dilated(label, disputed) for label in labels]
    undisputed = np.sum(grown, axis=0) == 1
    seeds = np.zeros(bone.shape, np.int32)
    seeds[~_roughly_near(labels[0] | labels[1], _REACH * length / spacing)] = len(
        labels
    )
    for number, label in enumerate(labels, start=1):
        seeds[label & undisputed] = number
    owners = watershed(-grey, seeds * bone, mask=bone)
    # Teeth that touch show no gap, and one side floods the other's tip: add one.
    between = np.all([_roughly_near(at, 2 * disputed) for at in labels[:2]], axis=0)
    seam = between * _seam(Image(owners, depth.grid), _SEAM_SMOOTHING * length, run)
    grey = (grey - grey[bone].min()) * (1 - _SEAM_DEPTH * seam)
    owners = watershed(-grey, seeds * bone, mask=bone)
    return [two_largest(owners == number)[0] for number in (1, 2)]


def _roughly_near(mask: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Dilate on every few voxels, since a long reach need not be exact."""
    steps = np.maximum(reach // 3, 1).astype(int)
    near = dilated(mask[:: steps[0], :: steps[1], :: steps[2]], reach / steps)
    for axis, (size, step) in enumerate(zip(mask.shape, steps, strict=True)):
        near = near.take((np.arange(size) + step // 2) // step, axis, mode="clip")
    return near


def _seam(owners: Image, width: float, run: Run) -> np.ndarray:
    """1 on the sheet that halves the two sides taken together, and 0 a voxel off it.

    It depends neither on the atlas nor on where the two were parted so far.
    """
    grid, sides = owners.grid, [owners.data == side for side in (1, 2)]
    if not all(side.any() for side in sides):
        return np.zeros(grid.shape)
    left, right = (grid.to_world(np.argwhere(side).mean(axis=0)) for side in sides)
    steps = (left - right) @ grid.affine[:3, :3]
    i, j, k = np.indices(grid.shape, np.float32, sparse=True)
    x, y, z = single(steps / np.linalg.norm(steps))
    across = x * i + y * j + z * k
    both, sigma = single(sides[0] | sides[1]), width / grid.spacing
    middle = smooth(across * both, sigma, run) / (smooth(both, sigma, run) + 1e-9)
    return np.exp(-((across - middle) ** 2).clip(max=20))


def _dice(one: np.ndarray, other: np.ndarray) -> float:
    return float(2 * np.count_nonzero(one & other) / (one.sum() + other.sum()))


def _judged(overlap: float) -> Quality:
    return graded(
        -overlap,
        (-_DOUBTFUL_OVERLAP, -_FAILED_OVERLAP),
        f"A bone that was found overlaps its atlas label by only {overlap:.0%}. Look "
        "at segmentation.nii.gz; the atlas may not suit this scan.",
    )
