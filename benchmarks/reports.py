"""Times each analysis with and without its report, and opens a report of 200 cases.

A command runs as a whole process, so imports count. The large study is the demo's jaws
with planted maps: only its page is timed, in Chromium with no GPU.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import morphoflux
from morphoflux.phantoms import jaw_pair
from morphoflux.phantoms.jaw import bump
from morphoflux.report.study import study_report
from morphoflux.runtime import Run

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from browsing import launch

CASES = 200


def seconds(words, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        command = [sys.executable, "-m", "morphoflux", *words, "--quiet", "--overwrite"]
        subprocess.run(list(map(str, command)), check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def cost(data, work, repeats):
    jaws, brains, rescans = jaw_pair(), data / "brains", data / "change/oasis-rescan"
    morphoflux.write(work / "left.ply", jaws.left)
    morphoflux.write(work / "right.ply", jaws.right)
    analyses = {
        "asymmetry": ["--left", work / "left.ply", "--right", work / "right.ply"],
        "register": [brains / f"{name}_t1.nii.gz" for name in (1000, 1001)],
        "change": [rescans / f"OAS1_0101_scan{n}_t1.nii.gz" for n in (1, 2)],
    }
    print(f"{'':12}{'without, s':>12}{'with, s':>10}{'added':>8}{'page, MB':>10}")
    for name, inputs in analyses.items():
        words = [name, *inputs, "-o", work / name]
        bare, whole = (seconds(words + more, repeats) for more in (["--no-report"], []))
        size = (work / name / "report.html").stat().st_size / 1e6
        print(f"{name:12}{bare:12.2f}{whole:10.2f}{whole / bare - 1:8.0%}{size:10.1f}")


def large_study(work):
    """The page of a real study of three, with its cases multiplied."""
    lines = ["id,left,right"]
    for n in range(3):
        pair = jaw_pair(0.2 + 0.1 * n, n)
        morphoflux.write(work / f"left{n}.ply", pair.left)
        morphoflux.write(work / f"right{n}.ply", pair.right)
        lines.append(f"{n},left{n}.ply,right{n}.ply")
    (work / "table.csv").write_text("\n".join(lines))
    study = morphoflux.run_study("asymmetry", work / "table.csv", work / "study")
    template, rng = study.template, np.random.default_rng(0)
    ids, points = [f"mouse {n}" for n in range(CASES)], template.vertices
    sites = points[rng.integers(len(points), size=CASES)]
    peaks = np.sort(rng.gamma(3, 0.08, CASES))[::-1]

    def carried(id):
        n = ids.index(id)
        steps = bump(points, sites[n], points.mean(axis=0), peaks[n], 1.3)
        size = np.linalg.norm(steps + rng.normal(0, 0.01, steps.shape), axis=1)
        maps = {"magnitude": size, "signed_distance": -size, "normal_cosine": -size}
        return replace(template, values=maps)

    rows = [
        study.summary["cases"][0]
        | {"id": id, "global": peak / peaks.mean(), "u_max_mm": peak}
        | {"covariates": {"group": "mutant" if peak > rng.gamma(3, 0.1) else "control"}}
        for id, peak in zip(ids, peaks.tolist(), strict=True)
    ]
    gaps = np.linalg.norm(sites - sites[:, None], axis=2)
    distances = {"id": ids} | dict(zip(ids, gaps, strict=True))
    parts = {f"distances_{by}.csv": distances for by in ("magnitude", "direction")}
    summary = study.summary | {"cases": rows, "covariates": ["group"]}
    with Run() as run:
        report = study_report(summary, parts | {"template.ply": template}, carried, run)
    (work / "large.html").write_text(report.page, encoding="utf-8")
    return work / "large.html"


def opening(page_file):
    with sync_playwright() as playwright:
        page = launch(playwright).new_page(viewport={"width": 1366, "height": 800})
        start = time.perf_counter()
        page.goto(page_file.as_uri())
        page.wait_for_selector("body[data-ready]")
        page.screenshot()
        took, size = time.perf_counter() - start, page_file.stat().st_size / 1e6
    print(f"A study of {CASES} cases: {size:.1f} MB, drawn in {took:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="cost, study; by default both")
    shared = Path(__file__).resolve().parents[2] / "shared/data"
    parser.add_argument("--data", type=Path, default=shared)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--work", type=Path, help="keep the results here")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = (given.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        if "cost" in (given.parts or ["cost"]):
            cost(given.data, work, given.repeats)
        if "study" in (given.parts or ["study"]):
            opening(large_study(work))


if __name__ == "__main__":
    main()
