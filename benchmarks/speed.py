"""Times each command as a process and as a call, and says where the time goes."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import morphoflux

COLUMNS = {
    "start": ["Starting"],
    "read": ["Reading"],
    "pose": ["Pose search"],
    "linear": ["Linear fit"],
    "deform": ["Deformable fit", "Refining"],
    "write": ["Writing"],
}


def staged(words, **variables):
    """The seconds of each stage of a command. What lies between stages is analysis."""
    command = [sys.executable, "-m", "morphoflux", *map(str, words)]
    variables = os.environ | {"MORPHOFLUX_PROGRESS": "json"} | variables
    seconds, stage, since = Counter(), "Starting", time.perf_counter()
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=variables, **pipes) as process:
        for line in process.stderr:
            if line.startswith(b"{"):
                now, event = time.perf_counter(), json.loads(line)
                seconds[stage] += now - since
                stage, since = event["stage"], now
                stage = "" if event["done"] == 1 and stage != "Writing" else stage
    seconds[stage] += time.perf_counter() - since
    assert process.returncode == 0, command
    return seconds


def best(words, repeats=2):
    return min((staged(words) for _ in range(repeats)), key=Counter.total)


def jobs(data):
    brains, change, bone = data / "brains", data / "change", data / "bone"
    atlas = bone / "mouse-heads/template/low_res_template_UCHAR"
    heart = [change / f"heart-acdc/patient041_{x}.nii.gz" for x in ("ed", "es")]
    rescans = [change / f"oasis-rescan/OAS1_0395_scan{n}_t1.nii.gz" for n in "12"]
    head = bone / "mouse-heads/scans/CAST_EIJ_.nii.gz"
    sides = {"left": 21, "right": 2}
    known = {"atlas": f"{atlas}.nii.gz", "atlas_labels": f"{atlas}-label.nii.gz"}
    return [
        ("register", "mouse head", [f"{atlas}.nii.gz", head], {}),
        ("register", "brain", [brains / f"{n}_t1.nii.gz" for n in (1001, 1119)], {}),
        ("change", "heart", heart, {}),
        ("change", "brain", rescans, {}),
        ("asymmetry", "two labels", [known["atlas_labels"]], sides),
        ("asymmetry", "mouse head", [head], known | sides),
    ]


def commands(data, work):
    print(f"{'':24}", *(f"{x:>7}" for x in [*COLUMNS, "rest", "command", "call"]))
    for name, what, inputs, options in jobs(data):
        flags = [
            x for key in options for x in (f"--{key.replace('_', '-')}", options[key])
        ]
        seconds = best([name, *inputs, *flags, "-o", work / name, "--overwrite"])
        parts = [sum(seconds[x] for x in stages) for stages in COLUMNS.values()]
        call = getattr(morphoflux, name if name == "register" else f"measure_{name}")
        for _ in range(2):  # the first loads the kernels
            start = time.perf_counter()
            call(*inputs, **options)
        parts += [
            seconds.total() - sum(parts),
            seconds.total(),
            time.perf_counter() - start,
        ]
        print(f"{name + ', ' + what:24}", *(f"{x:7.2f}" for x in parts), flush=True)
    labels = data / "brains/1119_labels.nii.gz"
    words = ["apply", work / "register", labels, "--to", "fixed", "--overwrite"]
    print(
        f"apply, brain labels: {best([*words, '-o', work / 'x.nii.gz']).total():.2f} s"
    )


def threads(data, work):
    for name, what, inputs, _ in jobs(data)[1:4:2]:
        words = [name, *inputs, "-o", work / name, "--overwrite", "--threads"]
        one, two = (best([*words, n]) for n in "12")
        whole, fit = one.total() / two.total(), "Deformable fit"
        gains = f"{whole:.2f} in all, {one[fit] / two[fit]:.2f} in the fit"
        print(f"{name}, {what}: two threads gain {gains}")


def first_run(data, work):
    words = ["register", *jobs(data)[1][2], "-o", work / "first", "--overwrite"]
    first, second = (
        staged(words, NUMBA_CACHE_DIR=work / "cache").total() for _ in "12"
    )
    print(f"first run {first:.1f} s: {first / second - 1:.1f} registrations longer")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (commands, threads, first_run)}
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).resolve().parents[2] / "shared/data"
    parser.add_argument("--data", type=Path, default=default)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        staged(["demo", "-o", Path(folder, "demo")])  # compiles the kernels
        for part in arguments.parts:
            parts[part](arguments.data, Path(folder))
