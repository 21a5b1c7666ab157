"""Times the way in: start-up, a full-size microCT, and growth with the input's size.

python benchmarks/files.py start
python benchmarks/files.py stack FOLDER [SIDE]   FOLDER takes 2.5 GB for 2000 slices
python benchmarks/files.py growth FOLDER [heads|scan|meshes]
"""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile
import trimesh
from scipy import ndimage

import morphoflux
from morphoflux import Surface
from morphoflux.fields import compile_kernels
from morphoflux.geometry import Grid, affine_from
from morphoflux.phantoms import head_pair, jaw_pair
from morphoflux.phantoms.jaw import grey_scan
from morphoflux.runtime import Run

COMMAND = [sys.executable, "-m", "morphoflux"]
PEAK = [sys.executable, str(Path(__file__).with_name("peak_memory.py"))]
FIELD_MM, DISTINCT = 14.0, 290  # the stack's width; its slices that differ


def measured(*words):
    """Wall seconds, CPU seconds and peak GB."""

    def clocks():
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.perf_counter(), used.ru_utime + used.ru_stime])

    before = clocks()
    peak = float(subprocess.check_output([*PEAK, *COMMAND, *map(str, words)]))
    return *(clocks() - before), peak


def start():
    with TemporaryDirectory() as folder:
        scan = Path(folder, "a.nii.gz")
        morphoflux.write(scan, head_pair(spacing=3).baseline)
        commands = {
            "import numpy": [sys.executable, "-c", "import numpy"],
            "--help": [*COMMAND, "--help"],
            "info": [*COMMAND, "info", scan],
        }
        seconds = {name: [] for name in commands}
        for _ in range(9):
            for name, words in commands.items():
                began = time.perf_counter()
                subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
                seconds[name].append(time.perf_counter() - began)
    for name, times in seconds.items():
        ratio = min(times) / min(seconds["import numpy"])
        print(f"{name:<13} {min(times):.3f} s, {ratio:.1f} x")


def laid_side_by_side(pair):
    """Both jaws, each along the slices' normal and near the middle."""
    for mesh, shift in ((pair.left, -3.0), (pair.right, 3.0)):
        centred = mesh.vertices - mesh.vertices.mean(axis=0)
        axes = np.linalg.eigh(centred.T @ centred)[1]
        turned = centred @ (axes * np.linalg.det(axes))
        middle = (turned.min(axis=0) + turned.max(axis=0)) / 2
        yield Surface(turned - middle + [shift, 0, 0], mesh.faces)


def write_stack(folder, side):
    """Runs of slices link to one file, which spares the disk and not the reader."""
    pair, rng = jaw_pair(), np.random.default_rng(0)
    coarse = grey_scan(list(laid_side_by_side(pair)), 0.05, noise=0)
    size = FIELD_MM / side
    grid = Grid((side,) * 3, affine_from(np.eye(3) * size, [-FIELD_MM / 2] * 3))
    to_coarse, run = coarse.grid.inverse @ grid.affine, -(-side // DISTINCT)
    grey = (coarse.data - coarse.data.min()) / np.ptp(coarse.data)
    noise = rng.normal(8000, 1500, (side + 99, side + 99)).astype(np.float32)
    at = np.arange(side)[:, None] * to_coarse.diagonal()[:2] + to_coarse[:2, 3]
    x, y = (
        (1 - abs(at[:, [axis]] - np.arange(grey.shape[axis]))).clip(0)
        for axis in (0, 1)
    )
    folder.mkdir(parents=True)
    for first in range(0, side, run):
        z = to_coarse[2] @ [0, 0, first + (run - 1) / 2, 1]
        plane = ndimage.affine_transform(
            grey, np.ones(3), [0, 0, z], (*grey.shape[:2], 1), order=1
        )[..., 0]
        i, j = rng.integers(99, size=2)
        pixels = 20_000 * (y @ plane.T @ x.T) + noise[i : i + side, j : j + side]
        tifffile.imwrite(folder / f"s{first:04}.tif", pixels.clip(0).astype("u2"))
        for number in range(first + 1, min(first + run, side)):
            os.link(folder / f"s{first:04}.tif", folder / f"s{number:04}.tif")
    return pair


def stack(folder, side=2000):
    folder, side = Path(folder), int(side)
    if not (folder / "slices").exists():
        pair = write_stack(folder / "slices", side)
        meshes = morphoflux.measure_asymmetry(left=pair.left, right=pair.right)
        print(
            "from the meshes:", meshes.summary["max_mm"], meshes.summary["volume_ratio"]
        )
    slices, size = folder / "slices", ["--spacing", FIELD_MM / side]
    for words in (["asymmetry", slices], ["change", slices, slices]):
        out = folder / words[0]
        wall, cpu, peak = measured(*words, *size, "-o", out, "--overwrite", "--quiet")
        found = json.loads((out / "result.json").read_text())
        print(
            f"{words[0]}: {wall:.0f} s, {cpu:.0f} s of CPU, {peak:.2f} GB",
            next(iter(found["inputs"].values()))["scan"]["working"]["shape"],
            f"voxels of {found['settings']['voxel']} mm:",
            found["headline"],
            found["quality"],
            [found.get(key) for key in ("max_mm", "volume_ratio")],
        )


def growth(folder, only=""):
    """Each command on the usual input, and on one with ten times as much or more."""
    folder, jaws = Path(folder), jaw_pair()
    folder.mkdir(parents=True, exist_ok=True)

    def heads(finer):
        pair = head_pair(spacing=1.5 / finer)
        return [pair.baseline, pair.followup]

    def scan(finer):
        return [
            grey_scan(list(laid_side_by_side(jaws)), 0.07 / finer**1.13)
        ]  # for its margin

    def meshes(finer):
        for mesh in (jaws.left, jaws.right):
            parts = mesh.vertices, mesh.faces
            for _ in range(2 if finer > 1 else 0):
                parts = trimesh.remesh.subdivide(*parts)
            yield Surface(*parts)

    for words, make, suffix in (
        ("register {} {}", heads, ".nii"),
        ("change {} {}", heads, ".nii"),
        ("asymmetry {}", scan, ".nii"),
        ("asymmetry --left {} --right {}", meshes, ".ply"),
    ):
        if only not in make.__name__:
            continue
        rows = []
        for finer in (1, 10 ** (1 / 3)):
            paths = [folder / f"{make.__name__}{finer:.0f}{n}{suffix}" for n in "ab"]
            if not paths[0].exists():
                for path, item in zip(paths, make(finer), strict=False):
                    morphoflux.write(path, item)
            shape = morphoflux.info(paths[0]).shape
            given = words.format(*paths).split()
            cost = measured(*given, "-o", folder / "out", "--overwrite", "--quiet")
            rows.append([np.prod(shape) if suffix == ".nii" else shape[0], *cost])
        print(words.replace(" {}", ""))
        for name, *pair in zip(("size", "s", "CPU s", "GB"), *rows, strict=True):
            print(
                f"  {name:<6}{pair[0]:10.3g}{pair[1]:10.3g}{pair[1] / pair[0]:7.1f} x"
            )


if __name__ == "__main__":
    compile_kernels(Run())
    {"start": start, "stack": stack, "growth": growth}[sys.argv[1]](*sys.argv[2:])
