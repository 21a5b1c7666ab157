"""Measure whole studies against planted truth, and time them.

    python benchmarks/studies.py [--data FOLDER] [--work FOLDER] [--threads N] PART ...

Inputs and studies stay in the work folder, so a part that is run again resumes. The
parts `speed` and `scale` start afresh. Truth is planted with NumPy and SciPy alone.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from jaws import SITES, WIDTH_MM, mirror_and_turn, remeshed
from jaws import jaws as real_jaws
from planting import with_label_changes
from scipy import ndimage

import morphoflux
from morphoflux.cohort.design import design_of
from morphoflux.cohort.permutation import deviations, permutation_test
from morphoflux.cohort.places import Places
from morphoflux.geometry import Grid, Image, Landmarks, Surface
from morphoflux.phantoms.jaw import bump, jaw_pair
from morphoflux.runtime import Run

JAWS, NOISE_MM, NOISE_WAVE_MM = 23, 0.03, 4.0
HIPPOCAMPI, ATROPHY, BRAIN_NOISE = (47, 48), -0.08, 0.03
COMMAND = sys.executable, "-m", "morphoflux"


def smooth_noise(points, rng, waves=24):
    ways = rng.normal(size=(waves, 3)) * 2 * np.pi / NOISE_WAVE_MM / np.sqrt(3)
    phases = points @ ways.T + rng.uniform(0, 2 * np.pi, waves)
    noise = np.cos(phases) @ rng.normal(size=(waves, 3))
    return noise * NOISE_MM / np.sqrt((noise**2).sum(axis=1).mean())


def planted_jaws(args):
    """Write the pairs and their table, whose rating is the planted size."""
    folder, rows = args.work / f"jaws-{args.seed}", []
    if (folder / "table.csv").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(args.seed)
    animals = real_jaws(args.data / "bone", rng)
    for n, size in enumerate(np.linspace(0.05, 0.8, JAWS)):
        (name, right, points), site = next(animals), list(SITES)[n % len(SITES)]
        twin, sign = remeshed(right, rng), rng.choice([-1, 1])
        push = points[SITES[site]], right.vertices.mean(axis=0), sign * size, WIDTH_MM
        shifts = bump(twin.vertices, *push) + smooth_noise(twin.vertices, rng)
        left = Surface(twin.vertices + shifts, twin.faces).moved(mirror_and_turn(rng))
        for side, mesh in ("left", left), ("right", right):
            morphoflux.write(folder / f"{name}_{side}.ply", mesh)
        rows.append([name, f"{name}_left.ply", f"{name}_right.ply", size, site])
    marks = Landmarks(points[list(SITES.values())], tuple(SITES))
    morphoflux.write(folder / "sites.mrk.json", marks)
    table = pd.DataFrame(rows, columns=["id", "left", "right", "rating", "site"])
    table.to_csv(folder / "table.csv", index=False)
    return folder


def jaws(args):
    """The paper's table I, and whether the nearest case shares the site."""
    folder = planted_jaws(args)
    study = morphoflux.run_study(
        "asymmetry",
        folder / "table.csv",
        folder / "study",
        landmarks=folder / "sites.mrk.json",
        threads=args.threads,
        report=False,
    )
    print(study.headline(), study.scores.verdict.value_counts().to_dict())
    print(pd.DataFrame(study.summary["ratings"]["scores"]).T.round(3))
    scores = study.scores.set_index("id")
    large = scores[scores.rating > 0.3]
    for by in "magnitude", "direction":
        nearest = [study.similar(id, by=by).id[0] for id in large.index]
        shared = np.sum(scores.site[nearest].to_numpy() == large.site.to_numpy())
        print(f"by {by}, the nearest shares the site in {shared} of {len(large)}")
    gaps = study.similar(scores.index[0], features="magnitude").set_index("id").distance
    found = gaps.corr(scores.rating, method="spearman")
    print(f"distance from the most asymmetric, by magnitude alone: {found:.3f}")


def heads(args):
    """One command, on unsegmented scans."""
    source, folder = args.data / "bone" / "mouse-heads", args.work / "heads"
    scans = sorted(source.glob("scans/*.nii.gz"))
    folder.mkdir(parents=True, exist_ok=True)
    ids = [scan.name.removesuffix(".nii.gz") for scan in scans]
    pd.DataFrame({"id": ids, "scan": scans}).to_csv(folder / "table.csv", index=False)
    atlas = source / "template" / "low_res_template_UCHAR"
    words = ["study", "asymmetry", folder / "table.csv", "-o", folder / "study"]
    words += ["--atlas", f"{atlas}.nii.gz", "--atlas-labels", f"{atlas}-label.nii.gz"]
    subprocess.run([*COMMAND, *words, "--left", "21", "--right", "2", *threads(args)])
    study = morphoflux.load_result(folder / "study")
    print(study.scores.iloc[:, :8].to_string(), study.summary["group"], sep="\n")
    print(study.table("anova.csv").to_string(), study.summary["seconds"], sep="\n")


def planted_brains(args):
    """For each brain a follow-up with smaller hippocampi, and one with noise alone."""
    folder, rng = args.work / "brains", np.random.default_rng(args.seed)
    folder.mkdir(parents=True, exist_ok=True)
    scans = {at.name[:4]: at for at in sorted(args.data.glob("brains/*_t1.nii.gz"))}
    for id, path in scans.items():
        if (folder / f"{id}_affected.nii").exists():
            continue
        scan = morphoflux.load(path)
        labels = morphoflux.load(path.with_name(f"{id}_labels.nii.gz"))
        scan, labels = (image.cropped(scan.box(6)) for image in (scan, labels))
        near = Image(np.isin(labels.data, HIPPOCAMPI), labels.grid).box(28)
        changed = scan.data.astype(np.float32)
        changed[near] = shrunk(scan.cropped(near), labels.cropped(near))
        level = BRAIN_NOISE * np.median(scan.data[labels.data > 0])
        morphoflux.write(folder / f"{id}_labels.nii", labels)
        for name, data in (
            ("baseline", scan.data),
            ("control", scan.data),
            ("affected", changed),
        ):
            noisy = (data + rng.normal(0, level, data.shape)) * (scan.data > 0)
            image = Image(noisy.clip(min=0).astype(np.float32), scan.grid)
            morphoflux.write(folder / f"{id}_{name}.nii", image)
    return folder, list(scans)


def shrunk(scan, labels):
    """Plant the change in a box, and blend it into the scan at the box's faces."""
    inner = np.zeros(scan.grid.shape, np.float32)
    inner[6:-6, 6:-6, 6:-6] = 1
    rim = Image(np.where(inner, np.maximum(labels.data, 1), 0), labels.grid)
    changed = with_label_changes(scan, rim, [(HIPPOCAMPI, ATROPHY)])[0].data
    return scan.data + ndimage.gaussian_filter(inner, 2) * (changed - scan.data)


def brain_study(args, affected):
    folder, ids = planted_brains(args)
    rows = []
    for n, id in enumerate(ids):
        group = "affected" if affected(n) else "control"
        row = {"id": id, "group": group, "sham": "ab"[n // 2 % 2]}
        first = {"scan": f"{id}_baseline.nii", "labels": f"{id}_labels.nii"}
        rows += [row | first | {"time": "0y"}]
        rows += [row | {"scan": f"{id}_{group}.nii", "time": "1y"}]
    pd.DataFrame(rows).to_csv(folder / "table.csv", index=False)
    study = morphoflux.run_study(
        "change", folder / "table.csv", folder / "study", threads=args.threads
    )
    print(study.headline(), study.summary["seconds"], sep="\n")
    print(study.table("summary.csv").query("label in ['47', '48']").to_string())
    return study


def covered(study, marked):
    """The share of each hippocampus of the template that is marked."""
    labels = morphoflux.load(study.folder / "labels.nii.gz").data
    return ", ".join(f"{marked[labels == at].mean():.0%}" for at in HIPPOCAMPI)


def brains(args):
    """Half of them affected: the true grouping, and a sham one."""
    study = brain_study(args, lambda n: n % 2)
    for model in "group", "sham":
        found = morphoflux.run_stats(study, model=model, threads=args.threads)
        print(found.headline(), found.clusters.head(8).to_string(), sep="\n")
        marked = (found.maps["p_value"].data <= 0.05) & (found.maps["effect"].data < 0)
        print(f"significantly smaller, of each hippocampus: {covered(study, marked)}")


def atrophy(args):
    """All affected. It goes on from the study of `brains`, and keeps its template."""
    study = brain_study(args, lambda n: True)
    findings = study.table("findings.csv")
    print(findings.head(10).to_string())
    ids = morphoflux.load(study.folder / "findings.nii.gz").data
    marked = np.isin(ids, findings.id[findings.kind == "contraction"])
    print(f"in a contracting region, of each hippocampus: {covered(study, marked)}")


def nulls(args, studies=200, cases=20):
    """Smooth noise with an effect of age, and a grouping that means nothing."""
    rng, shape = np.random.default_rng(args.seed), (16, 16, 16)
    ball = np.linalg.norm(np.indices(shape) - 7.5, axis=0) < 8
    grid, jaw = Grid(shape, np.eye(4)), jaw_pair().right
    part = jaw.vertices[:, 1] < -2.5
    volume, surface = Places.in_volume(Image(ball, grid)), Places.on_surface(jaw, part)

    def in_volume():
        noise = ndimage.gaussian_filter(
            rng.normal(size=(cases, *shape)), (0, 1.5, 1.5, 1.5)
        )
        return noise[:, ball] / noise.std()

    def on_surface():
        maps = [smooth_noise(surface.points, rng)[:, 0] for _ in range(cases)]
        return np.array(maps) / np.std(maps)

    for name, places, noise, test, of in [
        ("volume, two groups", volume, in_volume, "group", "mean"),
        ("surface, two groups", surface, on_surface, "group", "mean"),
        ("surface, spread", surface, on_surface, "group", "spread"),
        ("surface, one sample", surface, on_surface, "1", "mean"),
    ]:
        positive = 0
        with Run(args.threads) as run:
            for seed in range(studies):
                group = np.arange(cases) < 8
                age = rng.normal(size=cases) + group
                columns = {"group": group.astype(int).tolist(), "age": age.tolist()}
                design = design_of(columns, cases, "group + age", test, None)
                values = np.float32(noise() + (age - age.mean())[:, None])
                values = deviations(design, values) if of == "spread" else values
                found = permutation_test(design, values, places, 199, seed, run)
                positive += bool(found.clusters)
        print(f"{name}: {positive} of {studies} have a significant cluster")


def threads(args):
    return ["--threads", str(args.threads)] if args.threads else []


def watched(*words):
    """The seconds of a command, and the peak MB of it and of its largest worker."""
    start, peaks = time.perf_counter(), {}
    process = psutil.Popen([*COMMAND, *map(str, words), "--quiet"])
    while process.poll() is None:
        try:
            for one in process, *process.children(recursive=True):
                peaks[one.pid] = max(peaks.get(one.pid, 0), one.memory_info().rss / 1e6)
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.1)
    assert process.returncode == 0
    own = peaks.pop(process.pid)
    return time.perf_counter() - start, own, max(peaks.values(), default=0)


def timed_study(args, table, *more):
    with tempfile.TemporaryDirectory(dir=args.work) as out:
        figures = watched("study", "asymmetry", table, "-o", out, *threads(args), *more)
        stages = json.loads(Path(out, "result.json").read_text())["seconds"]
    print({stage: round(seconds, 1) for stage, seconds in stages.items()})
    print("in all {:.1f} s; peak {:.0f} MB, and {:.0f} MB a worker".format(*figures))
    return stages


def speed(args):
    """The study of the 23 jaws; then some of them as separate commands."""
    folder = planted_jaws(args)
    cases = timed_study(args, folder / "table.csv")["Cases"]
    some, seconds = pd.read_csv(folder / "table.csv")[:: args.every], []
    for left, right in zip(some.left, some.right, strict=True):
        sides = "--left", folder / left, "--right", folder / right
        seconds += watched("asymmetry", *sides, "-o", folder / "one", *threads(args))[
            :1
        ]
        shutil.rmtree(folder / "one")
    separate = np.mean(seconds) * JAWS
    print(
        f"cases {cases:.1f} s, {JAWS} commands {separate:.1f} s: {cases / separate:.2f}"
    )


def scale(args):
    """The same pairs under more and more ids."""
    folder = planted_jaws(args)
    pairs = pd.read_csv(folder / "table.csv")[:20]
    for count in args.cases:
        table = pairs.iloc[np.arange(count) % len(pairs)].assign(id=range(count))
        table.to_csv(folder / "many.csv", index=False)
        stages = timed_study(args, folder / "many.csv", "--no-report")
        each = (sum(stages.values()) - stages["Template"]) / count
        print(f"{count} cases: {each:.2f} s a case, without the template")


if __name__ == "__main__":
    parts = {f.__name__: f for f in (jaws, heads, brains, atrophy, nulls, speed, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    beside = Path(__file__).resolve().parents[2] / "shared" / "data"
    parser.add_argument("--data", type=Path, default=beside)
    scratch = Path(tempfile.gettempdir(), "morphoflux-studies")
    parser.add_argument("--work", type=Path, default=scratch)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--every", type=int, default=3, help="speed: time each nth jaw")
    parser.add_argument("--cases", type=int, nargs="+", default=[20, 200])
    args = parser.parse_args()
    args.work, args.data = args.work.resolve(), args.data.resolve()
    for name in args.parts:
        parts[name](args)
