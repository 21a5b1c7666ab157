"""Prints how ``change`` does on real pairs, and on change planted in real rescans."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from brains import peer_python, timed
from planting import anatomical, scattered, with_balls, with_label_changes, with_noise

from morphoflux import Landmarks, load, measure_change, register
from morphoflux.geometry import moved
from morphoflux.phantoms import Ball

PEOPLE = "0101", "0379", "0395"
PLANTED = {
    "hippocampi": ([47, 48], -0.05),
    "ventricles": ([49, 50, 51, 52], 0.10),
    "cortex": (range(100, 208), -0.02),
    "thalami": ([59, 60], -0.02),
    "white matter": ([44, 45], -0.01),
}
FAINT = [
    (12, 0.1),
    (12, 0.05),
    (8, 0.2),
    (8, 0.1),
    (8, 0.05),
    (6, 0.2),
    (6, 0.1),
    (4, 0.4),
]


def show(name, result):
    summary = result.summary
    top = "".join(
        f", the largest {f['change_mm3']:+.0f} mm³" for f in summary["findings"][:1]
    )
    print(
        f"{name}: {result.verdict}, total {summary['total']['change_percent']:+.2f} %, "
        f"{len(summary['findings'])} findings{top}",
        flush=True,
    )


def lung(data):
    """The two scans' paths, and the landmarks of each."""
    stems = [data / f"lung-ct/3DCT_lung_{name}" for name in ("baseline", "followup")]
    before, after = (
        load(f"{stem}.mha").grid.to_world(np.loadtxt(f"{stem}.txt", skiprows=2))
        for stem in stems
    )
    return [f"{x}.mha" for x in stems], Landmarks(before, ("",) * len(before)), after


def landmark_errors(points, truth):
    errors = np.linalg.norm(points - truth, axis=1)
    return f"mean {errors.mean():.2f} mm, of {errors.round(1)}"


def real_pairs(data, _):
    paths, before, after = lung(data)
    result = measure_change(*paths, mask=paths[0].replace(".mha", "_mask.mha"))
    show("lung", result)
    print(
        "  landmarks:", landmark_errors(result.apply(before, "followup").points, after)
    )
    for folder, *names in [
        ("meningioma", "TG_scan1_SuperSampled.nhdr", "TG_scan2_norm.nhdr"),
        ("coil-bias", "uncorrected_t1.nii.gz", "normalised_t1.nii.gz"),
        ("head-rescan", "supine_t1.nii.gz", "prone_t1.nii.gz"),
    ]:
        show(folder, measure_change(*(data / folder / name for name in names)))
    for patient in ("001", "021", "041", "061"):
        ed, es, labels, later = (
            load(data / f"heart-acdc/patient{patient}_{name}.nii.gz")
            for name in ("ed", "es", "ed_labels", "es_labels")
        )
        found = measure_change(ed, es, labels=labels).regions.set_index("label")
        truth = 100 * (np.sum(later.data == 3) / np.sum(labels.data == 3) - 1)
        percent = found.change_percent[3]
        print(f"heart {patient}: {percent:+.0f} %, by labels {truth:+.0f} %")


def rescans(data):
    for person in PEOPLE:
        stem = data / f"oasis-rescan/OAS1_{person}"
        names = "scan1_t1", "scan2_t1", "scan1_labels", "scan2_labels"
        yield person, *(load(f"{stem}_{name}.nii.gz") for name in names)


def percents(result):
    regions = result.regions
    sums = [regions[regions.label.isin(values)].sum() for values, _ in PLANTED.values()]
    return np.array([100 * part.change_mm3 / part.volume_mm3 for part in sums])


def by_label(data, _):
    false, recovered = [], []
    for person, first, second, labels, later in rescans(data):
        plain = measure_change(first, second, labels=labels)
        show(f"rescan {person}", plain)
        totals = [
            measure_change(*pair).summary["total"]["change_percent"] / 100
            for pair in ((first, second), (second, first))
        ]
        print(f"  swapped, the log volume ratios add to {np.log1p(totals).sum():+.5f}")
        held = plain.regions.eval("low_mm3 < 0 < high_mm3").mean()
        print(f"  {held:.0%} of the labels' intervals hold zero")
        changed, ratios = with_label_changes(second, later, PLANTED.values())
        truth = [ratios[np.isin(later.data, v)].mean() - 1 for v, _ in PLANTED.values()]
        found = percents(measure_change(first, changed, labels=labels))
        false.append(np.abs(percents(plain)))
        recovered.append((found - percents(plain)) / truth)
    means = np.mean(false, axis=0), np.mean(recovered, axis=0)
    for name, error, share in zip(PLANTED, *means, strict=True):
        print(f"{name}: {share:.0f} % of the planted change; unplanted {error:.2f} %")


def matched(result, planted):
    """Each ball with its finding, if it has one; and the findings that are left."""
    rows, pairs = list(result.summary["findings"]), []
    for ball in planted:
        centre = moved(np.linalg.inv(result.mapping.linear), ball.centre)
        hits = [
            row
            for row in rows
            if np.linalg.norm(row["center_mm"] - centre) < ball.radius
            and row["change_mm3"] * ball.change > 0
        ]
        pairs.append((ball, hits[0] if hits else None))
        rows = [row for row in rows if row not in hits[:1]]
    return pairs, rows


def tally(name, pairs):
    found = [(ball.change_mm3, row) for ball, row in pairs if row]
    words = f"{name}: {len(found)} of {len(pairs)} found"
    if found:
        error = np.mean([abs(row["change_mm3"] / true - 1) for true, row in found])
        held = sum(row["low_mm3"] < true < row["high_mm3"] for true, row in found)
        words += f", mm³ off by {error:.0%}, {held} within their interval"
    print(words, flush=True)


def balls(data, _):
    pairs, others = [], []
    for _, first, second, _, later in rescans(data):
        planted = anatomical(later)
        ours, left = matched(
            measure_change(first, with_balls(second, planted)), planted
        )
        pairs, others = pairs + ours, others + left
    tally("anatomical balls", pairs)
    print(f"{len(others)} other findings")


def detection(data, rng):
    pairs, others, limits = [], [], []
    for _, first, second, _, later in rescans(data):
        for sign in (1, -1) * 3:
            kinds = [(r, sign * (-1) ** n * c) for n, (r, c) in enumerate(FAINT)]
            planted = scattered(later, kinds, rng)
            result = measure_change(first, with_balls(second, planted))
            ours, left = matched(result, planted)
            pairs, others = pairs + ours, others + left
            limits.append(
                [row.values() for row in result.summary["detection"]["limits"]]
            )
    for kind in FAINT:
        ours = [pair for pair in pairs if (pair[0].radius, abs(pair[0].change)) == kind]
        tally(f"radius {kind[0]} mm, {kind[1]:.0%}", ours)
    print(f"{len(others)} other findings in {len(limits)} pairs")
    stated = np.median([[list(row) for row in rows[:4]] for rows in limits], axis=0)
    print("stated limits:", *(f"{r:.1f} mm {percent:.0f} %" for r, percent in stated))


def nested(data, _):
    for person, first, second, _, later in rescans(data):
        centre = anatomical(later)[0].centre + np.array([-4, 0, 14])
        planted = [Ball(centre, 28, 0.06), Ball(centre + 5, 6, 0.6)]
        rows = measure_change(first, with_balls(second, planted)).summary["findings"]
        print(
            f"nested {person}, planted",
            *(f"{x.change_mm3:.0f} mm³" for x in planted),
            "-",
        )
        for row in rows:
            figures = f"radius {row['radius_mm']:.0f} mm, {row['change_mm3']:+.0f} mm³"
            print(f"  finding {row['id']}: {figures}, parent {row['parent']}")


def series(data, rng):
    """Five visits alternate between the two real scans, each with more noise."""
    for person, first, second, labels, _ in rescans(data):
        centre, scans = anatomical(labels)[0].centre, []
        linear = register(first, second, transform="rigid").mapping.linear
        for visit, change in enumerate([0, 0, 0.15, 0.3, 0.45]):
            scan, place = (
                (second, moved(linear, centre)) if visit % 2 else (first, centre)
            )
            scans.append(with_noise(with_balls(scan, [Ball(place, 8, change)]), rng))
        summary = measure_change(*scans, times="0y,1y,2y,3y,4y").summary
        rate, gap = Ball(centre, 8, 0.15).change_mm3, summary["gap_percent"]
        print(
            f"series {person}: planted {rate:.0f} mm³ a year from 1.0; gap {gap:+.2f} %"
        )
        for track in summary["tracks"]:
            print(f"  {track['mm3_per_year']:.0f} mm³ from {track['onset_years']:.1f}")


def transitive(data, rng):
    """A and B are the real pair; C is B with change planted, a turn and more noise."""
    for person, first, second, labels, later in rescans(data):
        third = with_noise(with_balls(second, anatomical(later), turn=4), rng)
        for name, mask in (("foreground", None), ("labels", labels)):
            ab, ac = (measure_change(first, x, mask=mask) for x in (second, third))
            bc = measure_change(second, third, mask=mask and ab.apply(mask, "followup"))
            logs = [
                np.log1p(x.summary["total"]["change_percent"] / 100)
                for x in (ab, bc, ac)
            ]
            gap = 100 * (logs[0] + logs[1] - logs[2])
            print(
                f"{person}, {name}: A to B to C less A to C is {gap:+.3f} %", flush=True
            )


def greedy(data, _):
    """The peer's false change and landmark error; and its fields under ``--field``."""
    python, false = peer_python(Path(__file__).parent / ".peers"), []
    script = Path(__file__).parent / "peers/run_greedy.py"
    with tempfile.TemporaryDirectory() as folder:

        def fit(*scans):
            command = [python, script, *scans, folder, str(os.cpu_count()), "rigid"]
            subprocess.run(command, check=True, capture_output=True)
            return Path(folder, "warp.nii.gz")

        for person, first, _, labels, _ in rescans(data):
            field = fit(
                *(data / f"oasis-rescan/OAS1_{person}_scan{n}_t1.nii.gz" for n in "12")
            )
            result = measure_change(first, field=field, labels=labels)
            show(f"greedy {person}", result)
            false.append(np.abs(percents(result)))
        for name, error in zip(PLANTED, np.mean(false, axis=0), strict=True):
            print(f"{name}: unplanted {error:.2f} % with greedy")
        paths, before, after = lung(data)
        carried = measure_change(paths[0], field=fit(*paths)).apply(before, "followup")
        ends = moved(np.loadtxt(Path(folder, "affine.txt")), carried.points)
        print("lung landmarks with greedy:", landmark_errors(ends, after))


def timing(data, _):
    with tempfile.TemporaryDirectory() as folder:
        for scans in (
            [data / f"oasis-rescan/OAS1_0395_scan{n}_t1.nii.gz" for n in "12"],
            [
                data / f"ms-sublime/{name}_t1.nii.gz"
                for name in ("baseline", "followup")
            ],
        ):
            rest = [*scans, "-o", folder, "--quiet", "--overwrite"]
            (plain, _), (ours, memory) = (
                min(
                    timed([sys.executable, "-m", "morphoflux", x, *rest]) for _ in "abc"
                )
                for x in ("register", "change")
            )
            figures = (
                f"{ours:.1f} s, {memory:.2f} GB, {ours / plain:.2f} times register"
            )
            print(f"{scans[0].parent.name}: {figures}")


if __name__ == "__main__":
    every = real_pairs, by_label, balls, detection, nested, series, transitive
    parts = {part.__name__: part for part in (*every, greedy, timing)}
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).resolve().parents[2] / "shared/data"
    parser.add_argument("--data", type=Path, default=default)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seed", type=int, default=100)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.data / "change", np.random.default_rng(arguments.seed))
