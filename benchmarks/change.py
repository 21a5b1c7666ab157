"""Prints how ``change`` does on real pairs, and on change planted in real rescans."""

import argparse
from pathlib import Path

import numpy as np
from planting import anatomical, scattered, with_balls, with_label_changes

from morphoflux import Landmarks, load, measure_change
from morphoflux.geometry import moved

PEOPLE = "0101", "0379", "0395"
PLANTED = {
    "hippocampi": ([47, 48], -0.05),
    "ventricles": ([49, 50, 51, 52], 0.10),
    "cortex": (range(100, 208), -0.02),
    "thalami": ([59, 60], -0.02),
    "white matter": ([44, 45], -0.01),
}
FAINT = [(8, 0.1), (6, 0.2), (8, -0.1), (6, -0.2)] * 2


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


def real_pairs(data, _):
    lung = [data / f"lung-ct/3DCT_lung_{name}" for name in ("baseline", "followup")]
    scans = [load(f"{stem}.mha") for stem in lung]
    result = measure_change(*scans, mask=f"{lung[0]}_mask.mha")
    show("lung", result)
    before, after = (
        scan.grid.to_world(np.loadtxt(f"{stem}.txt", skiprows=2))
        for scan, stem in zip(scans, lung, strict=True)
    )
    carried = result.apply(Landmarks(before, ("",) * len(before)), "followup").points
    print(f"  landmark error {np.linalg.norm(carried - after, axis=1).mean():.2f} mm")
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
        changed, ratios = with_label_changes(second, later, PLANTED.values())
        truth = [ratios[np.isin(later.data, v)].mean() - 1 for v, _ in PLANTED.values()]
        found = percents(measure_change(first, changed, labels=labels))
        false.append(np.abs(percents(plain)))
        recovered.append((found - percents(plain)) / truth)
    means = np.mean(false, axis=0), np.mean(recovered, axis=0)
    for name, error, share in zip(PLANTED, *means, strict=True):
        print(f"{name}: {share:.0f} % of the planted change; unplanted {error:.2f} %")


def balls(data, rng):
    outcomes, others = {}, 0
    for _, first, second, _, later in rescans(data):
        for planted in (
            anatomical(later),
            *(scattered(later, FAINT, rng) for _ in "ab"),
        ):
            result = measure_change(first, with_balls(second, planted))
            rows = list(result.summary["findings"])
            for ball in planted:
                centre = moved(np.linalg.inv(result.mapping.linear), ball.centre)
                hits = [
                    row
                    for row in rows
                    if np.linalg.norm(row["center_mm"] - centre) < ball.radius
                    and row["change_mm3"] * ball.change > 0
                ]
                share = hits[0]["change_mm3"] / ball.change_mm3 if hits else np.nan
                outcomes.setdefault((ball.radius, abs(ball.change)), []).append(share)
                rows = [row for row in rows if row not in hits[:1]]
            others += len(rows)
    for (radius, change), shares in outcomes.items():
        errors = np.abs(np.array(shares) - 1)
        print(
            f"radius {radius} mm, {change:.0%}: {np.isfinite(errors).sum()} of "
            f"{len(errors)} found, mm³ off by {np.nanmean(errors):.0%} on average"
        )
    print(f"{others} other findings")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real_pairs, by_label, balls)}
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).resolve().parents[2] / "shared/data"
    parser.add_argument("--data", type=Path, default=default)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seed", type=int, default=100)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.data / "change", np.random.default_rng(arguments.seed))
