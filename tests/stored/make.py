"""Stores a tiny result of every kind, and the values that it gives, in an archive.

Run it once when the format's number rises. An archive is never made again, since it
stands for the results that users hold.
"""

import json
import sys
import tarfile
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import morphoflux
from morphoflux import Grid, Image, Landmarks, Surface, io
from morphoflux.geometry import VectorField, affine_from
from morphoflux.phantoms import Ball, head_pair, jaw
from morphoflux.store.record import FORMAT

TABLES = "findings", "regions", "clusters", "tracks", "visits", "scores"
FIELDS = "velocity", "mean_velocity", "warp.", "inverse_warp"
IMAGES = "warped", "log_jacobian"


def readings(folder):
    """What the public interface gives of a stored result, as plain numbers."""
    result = morphoflux.load_result(folder)
    kind, found = result.summary["kind"], {}
    for name in (*TABLES, *IMAGES, "surface", "template"):
        if (part := getattr(result, name, None)) is None:
            continue
        if isinstance(part, Image):
            found[name] = [*part.grid.corners[-1], np.nansum(part.data, dtype=float)]
        elif isinstance(part, Surface):
            found[name] = part.vertices.mean(axis=0)
            found |= {f"{name}.{x}": [np.nansum(part.values[x])] for x in part.values}
        else:
            numbers = part.select_dtypes("number")
            found |= {f"{name}.{x}": numbers[x].fillna(-1) for x in numbers}
    if to := {"register": "moving", "asymmetry": "left", "change": "followup"}.get(
        kind
    ):
        places = np.array([[2.0, -1, 0.5], [12, 16, 10]])
        if kind == "asymmetry":
            places = result.surface.vertices[::200]
        found["carried"] = result.apply(
            Landmarks(places, ("",) * len(places)), to
        ).points.ravel()
    if kind == "study" and result.summary["analysis"] == "asymmetry":
        found["similar"] = result.similar("0")["distance"]
    if kind == "study":
        effect = morphoflux.run_stats(result, model="age", test="age").maps["effect"]
        found["effect"] = [
            np.nansum(effect.data if isinstance(effect, Image) else effect)
        ]
    if kind == "stats":
        for name, values in result.maps.items():
            values = values.data if isinstance(values, Image) else values
            found[f"maps.{name}"] = [np.nansum(values, dtype=float)]
    return {name: [float(x) for x in values] for name, values in found.items()}


def write_inputs():
    right = jaw._jaw(np.eye(3), 0.5)
    morphoflux.write("right.ply", right)
    for number, peak in enumerate((0.4, 0.5, 0.6, 0.8)):
        dent = jaw.bump(right.vertices, [0.3, -4.9, 2.9], np.zeros(3), peak, 1.3)
        left = Surface(right.vertices + dent, right.faces)
        morphoflux.write(f"left{number}.ply", left.moved(np.diag([-1.0, 1, 1, 1])))
        heads = head_pair([Ball((12, 16, 10), 30, peak)], spacing=11, seed=number)
        morphoflux.write(f"visit{number + 1}.nii", heads.followup)
    morphoflux.write("visit0.nii", heads.baseline)
    labels = (heads.baseline.data > 500).astype("u1")
    morphoflux.write("labels.nii", Image(labels, heads.baseline.grid))
    rows = (f"{n},left{n}.ply,right.ply,{n}\n" for n in range(4))
    Path("jaws.csv").write_text("id,left,right,age\n" + "".join(rows))
    rows = (f"{n},visit0.nii,0y,{n}\n{n},visit{n + 1}.nii,1y,{n}\n" for n in range(4))
    Path("heads.csv").write_text("id,scan,time,age\n" + "".join(rows))


def write_results(out):
    visits = [f"visit{number}.nii" for number in range(3)]
    results = {
        "register": morphoflux.register(*visits[:2]),
        "change": morphoflux.measure_change(*visits[::2], labels="labels.nii"),
        "series": morphoflux.measure_change(*visits, times="0y,1y,2y"),
    }
    for analysis, table in (("asymmetry", "jaws.csv"), ("change", "heads.csv")):
        study = morphoflux.run_study(
            analysis, table, out / f"{analysis} study", report=False, workers=1
        )
        results[f"{analysis} stats"] = morphoflux.run_stats(
            study, model="age", test="age"
        )
    for name, result in results.items():
        result.save(out / name, report=False)


def thin_out(out):
    """Fields are most of a result's size, and may lie on any grid."""
    for file in out.rglob("*.nii.gz"):
        if file.name.startswith(FIELDS) and "carried" not in file.parts:
            field = io.read_vector_field(file)
            vectors, grid = thinned(field.vectors, field.grid)
            rim = [(1, 1)] * 3 + [(0, 0)]  # a velocity is zero at its edge
            grid = grid.cropped(tuple(slice(-1, size + 1) for size in grid.shape))
            io.write_vector_field(file, VectorField(np.pad(vectors, rim), grid))
        elif file.name == "pressure.nii.gz":
            image = io.read(file)
            io.write(file, Image(*thinned(image.data, image.grid)))


def thinned(values, grid):
    x, y, z = steps = 1 + np.array(grid.shape) // 6
    values = values[x // 2 :: x, y // 2 :: y, z // 2 :: z]
    return values, Grid(
        values.shape[:3], grid.affine @ affine_from(np.diag(steps), steps // 2)
    )


def main(archive):
    if archive.exists():
        sys.exit(f"{archive} is there already.")
    with TemporaryDirectory() as home, chdir(home):
        write_inputs()
        write_results(out := Path("results"))
        thin_out(out)
        records = sorted(out.rglob("result.json"))
        for file in out.rglob("*.json"):  # no path of this machine is kept
            file.write_text(file.read_text().replace(f"{Path.cwd()}/", ""))
        values = {
            str(at.parent.relative_to(out)): readings(at.parent) for at in records
        }
        (out / "values.json").write_text(json.dumps(values))
        with tarfile.open(archive, "w:xz") as packed:
            packed.add(
                out,
                ".",
                filter=lambda at: at.replace(uname="", gname="", mtime=0, deep=False),
            )


if __name__ == "__main__":
    main(Path(__file__).absolute().with_name(f"format_{FORMAT}.tar.xz"))
