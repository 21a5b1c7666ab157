"""Registers brains with morphoflux and with its peers, and prints them side by side.

The peers are installed on first use into an environment of their own. Each tool runs
as a whole process, from files to files. SimpleITK, not morphoflux, judges the results.
Needs Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import numpy as np
import SimpleITK as sitk

import morphoflux

HERE = Path(__file__).resolve().parent
PAIRS = ["1000:1001", "1002:1003", "1006:1119"]
PEERS = {
    "greedy": ["run_greedy.py"],
    "ants": ["run_ants.py"],
    "elastix": ["run_elastix.py"],
    "greedy-tuned": ["run_greedy.py", "tuned"],
    "ants-cc": ["run_ants.py", "cc"],
}
OURS = {"morphoflux": [], "accurate": ["--preset", "accurate"]}
PEER_PACKAGES = ["picsl-greedy==1.4.0.3", "antspyx==0.6.3"]
LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
FEWEST_VOXELS = 100


def peer_python(folder):
    python = folder / "bin" / "python"
    if not (folder / "installed").exists():
        venv.create(folder, with_pip=True, clear=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-q", *PEER_PACKAGES], check=True
        )
        (folder / "installed").touch()
    return python


def timed(command):
    """The seconds and the peak GB of a process."""
    start = time.perf_counter()
    launch = [sys.executable, HERE / "peak_memory.py", *map(str, command)]
    report = subprocess.run(launch, check=True, stdout=subprocess.PIPE, text=True)
    return time.perf_counter() - start, float(report.stdout)


def linear_part(folder):
    if (folder / "linear.mat").exists():
        return sitk.ReadTransform(folder / "linear.mat")
    matrix = LPS @ np.loadtxt(folder / "affine.txt") @ LPS
    return sitk.AffineTransform(matrix[:3, :3].ravel(), matrix[:3, 3])


def judged(folder, fixed_labels, moving_labels):
    """Mean Dice, and the SD of ln J and the folded voxels inside the fixed labels."""
    fixed, moving = (
        sitk.ReadImage(path, sitk.sitkUInt16) for path in (fixed_labels, moving_labels)
    )
    field = sitk.ReadImage(folder / "warp.nii.gz", sitk.sitkVectorFloat64)
    target = sitk.GetArrayFromImage(fixed)
    ratios = jacobians(field, target > 0)
    warp = sitk.DisplacementFieldTransform(field)
    both = sitk.CompositeTransform([linear_part(folder), warp])
    carried = sitk.Resample(moving, fixed, both, sitk.sitkNearestNeighbor)
    carried, source = sitk.GetArrayFromImage(carried), sitk.GetArrayFromImage(moving)
    in_target, in_carried, in_source, in_both = (
        np.bincount(labels.ravel(), minlength=2**16)[1:]
        for labels in (target, carried, source, target[target == carried])
    )
    used = (in_target > FEWEST_VOXELS) & (in_source > FEWEST_VOXELS)
    dice = np.mean(2 * in_both[used] / (in_target + in_carried)[used])
    return dice, np.log(ratios[ratios > 0]).std(), np.count_nonzero(ratios <= 0)


def jacobians(field, inside):
    axes = np.reshape(field.GetDirection(), (3, 3)) * field.GetSpacing()
    shifts, places = sitk.GetArrayViewFromImage(field), np.argwhere(inside)
    last = np.array(inside.shape) - 1
    slopes = [
        shifts[tuple(np.minimum(places + step, last).T)]
        - shifts[tuple(np.maximum(places - step, 0).T)]
        for step in np.eye(3, dtype=int)[::-1]
    ]
    return np.linalg.det(np.eye(3) + np.stack(slopes, -1) / 2 @ np.linalg.inv(axes))


def round_trip(folder, labels):
    """How far points inside the brain end from their start, through ``apply``."""
    brain, result = morphoflux.load(labels), morphoflux.load_result(folder)
    points = brain.grid.to_world(np.argwhere(brain.data)[::50] + 0.3)
    start = morphoflux.Landmarks(points, ("",) * len(points))
    back = result.apply(result.apply(start, "moving"), "fixed")
    return np.linalg.norm(back.points - points, axis=1).max()


def cropped(scan, labels, folder):
    """Copies with a margin of 8 voxels around the brain."""
    box = morphoflux.load(scan).box(8)
    for path in (scan, labels):
        morphoflux.write(folder / path.name, morphoflux.load(path).cropped(box))
    return folder / scan.name, folder / labels.name


def line(pair, tool, seconds, memory, dice, roughness, folds):
    figures = f"{seconds:8.1f}{memory:6.2f}{dice:8.4f}{roughness:9.3f}{folds:7.0f}"
    print(f"{pair:11}{tool:13}{figures}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=HERE.parents[1] / "shared/data")
    parser.add_argument("--pairs", nargs="+", default=PAIRS, metavar="FIXED:MOVING")
    parser.add_argument("--peers", nargs="*", default=["greedy", "ants"], choices=PEERS)
    parser.add_argument("--cropped", action="store_true", help="crop the files first")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    python, threads = peer_python(HERE / ".peers"), arguments.threads
    ours = [sys.executable, "-m", "morphoflux"]
    rows = {tool: [] for tool in [*OURS, *arguments.peers]}
    with tempfile.TemporaryDirectory() as scratch:
        timed([*ours, "demo", "--quiet", "-o", scratch])  # compiles the kernels
        print(f"{'pair':11}{'tool':13}{'s':>8}{'GB':>6}{'Dice':>8} SD(ln J)  folds")
        for number, pair in enumerate(arguments.pairs):
            scans, labels = (
                [arguments.data / f"brains/{n}_{kind}.nii.gz" for n in pair.split(":")]
                for kind in ("t1", "labels")
            )
            if arguments.cropped:
                both = (
                    cropped(*x, Path(scratch)) for x in zip(scans, labels, strict=True)
                )
                scans, labels = zip(*both, strict=True)
            for tool, found in rows.items():
                folder = Path(scratch, f"{tool}-{number}")
                folder.mkdir()
                if tool in PEERS:
                    script, *mode = PEERS[tool]
                    command = [
                        python,
                        HERE / "peers" / script,
                        *scans,
                        folder,
                        threads,
                        *mode,
                    ]
                else:
                    command = [*ours, "register", *scans, "-o", folder, "--quiet"]
                    command += ["--threads", threads, *OURS[tool]]
                found.append((*timed(command), *judged(folder, *labels)))
                line(pair, tool, *found[-1])
            folder = Path(scratch, f"morphoflux-{number}")
            check = HERE / "peers" / "check_with_ants.py"
            subprocess.run([python, check, *scans, folder], check=True)
            worst = round_trip(folder, labels[0])
            print(f"Through apply they go there and back within {worst:.4f} mm at most")
    means = {tool: np.mean(found, axis=0) for tool, found in rows.items()}
    for tool, mean in means.items():
        line("mean", tool, *mean)
    for tool in arguments.peers:
        default, accurate = (means[tool][0] / means[ours][0] for ours in OURS)
        print(f"{default:.1f} times as fast as {tool}; {accurate:.1f} when accurate")


if __name__ == "__main__":
    main()
