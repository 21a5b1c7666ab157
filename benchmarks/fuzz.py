"""Feeds damaged files to each parser that is our own, and reports any other outcome
than a value or an InputError: a traceback, a warning or a hang.

python benchmarks/fuzz.py FOLDER [--seconds 600] [--only ply,obj] [--pause-for FILE]

The seconds are CPU time, for each parser. Parsers take turns, so a run that is stopped
has still tried all. FOLDER keeps the counts, and each input that failed; a second run
goes on from there. Inputs that reach a new message are mutated further.
"""

import argparse
import gzip
import json
import random
import re
import resource
import signal
import struct
import sys
import time
import traceback
import warnings
from pathlib import Path

import numpy as np

import morphoflux
from morphoflux import Grid, Image, InputError, Landmarks, Surface, io
from morphoflux.geometry import Frame

HANG_SECONDS, TURN_SECONDS = 10, 5
NUMBERS = [0, 1, -1, 2, 3, 255, 256, 32767, 65535, 2**31 - 1, -(2**31), 2**32, 2**63]
WORDS = [
    *map(str, NUMBERS),
    "nan",
    "inf",
    "-inf",
    "1e999",
    "1e-320",
    "1,5",
    "",
    "9" * 99,
]
MARKS = [*'\n\r\t ,;"#=<>/()[]{}:\\\0', "\ufeff", "é", "²", "٣"]
NRRD = (
    "NRRD0004\ntype: uchar\ndimension: 4\nspace: RAS\nsizes: 2 2 2 2\nbyte skip: 0\n"
    "space directions: none (1,0,0) (0,1,0) (0,0,1)\nkinds: list domain domain domain\n"
    "encoding: raw\nSegment0_Name:=a\nSegment0_Layer:=1\nSegment1_Name:=b\n"
    "Segment1_Layer:=0\nSegment1_LabelValue:=2\n\n" + "\0\1" * 8
)
CORNERS = "0 0 0\n1 0 0\n0 1 0\n1 1 1\n"
TEXTS = {
    "nrrd": [NRRD],
    "mha": [
        "NDims = 3\nDimSize = 2 2 2\nElementSpacing = 1 1 1\nHeaderSize = -1\n"
        "ElementType = MET_UCHAR\nElementDataFile = LOCAL\n12345678"
    ],
    "ply": [
        "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\n"
        "property float z\nelement face 2\nproperty list uchar int vertex_indices\n"
        f"end_header\n{CORNERS}3 0 1 2\n4 0 1 3 2\n"
    ],
    "stl": [
        "solid a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\n"
        "vertex 0 1 0\nendloop\nendfacet\nendsolid a\n"
    ],
    "obj": ["v 0 0 0\nv 1 0 0\nv 0 1 0 1\nvt 0 0\nf 1/1 2//1 \\\n-1\n"],
    "vtk": [
        "# vtk DataFile Version 5.1\n\nASCII\nDATASET POLYDATA\nFIELD F 1\n"
        f"A 1 1 string\nb\nPOINTS 4 float\n{CORNERS}METADATA\nINFORMATION 0\n\n"
        "TRIANGLE_STRIPS 2 4\nOFFSETS vtktypeint64\n0 4\nCONNECTIVITY int\n0 1 2 3\n"
    ],
    "vtp": [
        '<VTKFile compressor="vtkZLibDataCompressor"><PolyData><Piece NumberOfPoints='
        '"4" NumberOfPolys="1"><Points><DataArray type="Float32" format="ascii">'
        f'{CORNERS}</DataArray></Points><Polys><DataArray type="UInt8" Name="offsets" '
        'format="ascii">3</DataArray><DataArray type="UInt8" Name="connectivity" '
        'format="appended" offset="0"/></Polys></Piece></PolyData><AppendedData '
        'encoding="raw">_\1\0\0\0\3\0\0\0\3\0\0\0\x0b\0\0\0x\1c`d\2\0\0\7\0\4'
        "</AppendedData></VTKFile>"
    ],
    "csv": ['Jaw\nName;X (um);Y (um);Z (um);defined\n"a;b";1,5;2;3;1\n# c\nd;;;;0\n'],
    "tag": ['MNI Tag Point File\nVolumes = 1;\n% a\nPoints =\n1 2 3 1 1 1 "a"\n4 5 6;'],
    "pts": ["Version 1.0\n2\nS0 1.5 2 3\nS1 9999 9999 9999\n"],
    "tps": ["LM3=2\n1 2 3\n-1 -1 -1\nCURVES=1\nPOINTS=1\n0 0 0\nID=a\nSCALE=0.5\n"],
    "log": [
        "[Acquisition]\nFilename Prefix=p\n[Reconstruction]\nPixel Size (um)=9.5\n"
        "Section to Section Step=1\nSections Count=2\nResult Image Width (pixels)=2\n"
        "Result Image Height (pixels)=2\n[File name convention]\nFilename Prefix=s\n"
    ],
    "table": [
        'id,scan,time,mass\n007,C:\\a\\b.nii,31/03/2024,"1,019.5"\nNA,~/c,2-Apr-24,3\n',
        "Mice\nID;Scan;Time (months);mass\na;a.nii;1,5;2,25\nb;b.nii;6mo;n/a\n",
    ],
}


def samples(folder):
    """Sound files for each parser, which is named by its suffix."""
    import PIL.Image

    image = Image(
        np.arange(24, dtype="i2").reshape(2, 3, 4), Grid((2, 3, 4), np.eye(4))
    )
    faces, values = np.array([[0, 1, 2], [1, 2, 3]]), {"a": np.ones(4, "f4")}
    items = {
        "nii nrrd mha mgh": image,
        "ply stl obj vtk vtp": Surface(np.eye(4, 3), faces, Frame("LPS"), values),
        "csv fcsv mrk.json": Landmarks(np.eye(2, 3), ("a", "b, c")),
    }
    found = {name: [text.encode() for text in texts] for name, texts in TEXTS.items()}
    for names, item in items.items():
        for name in names.split():
            io.write(folder / f"a.{name}", item)
            found.setdefault(name, []).append((folder / f"a.{name}").read_bytes())
    isq = struct.pack("<16si24x6i440xi", b"CTDATA-HEADER_V1", 3, 2, 2, 2, 9, 9, 9, 0)
    for number in (1, 2):
        PIL.Image.new("L", (2, 2)).save(folder / f"s{number}.png")
    return found | {"isq": [isq + bytes(16)]}


def parse(path):
    if path.suffix != ".table":
        morphoflux.info(path)
        io.read(path, orientation="RAS")
        return
    table = io.read_table(path, ("id", "scan", "time"))
    table.paths("scan"), table.years("time")
    for column in filter(table.holds_numbers, table.columns):
        table.numbers(column)


def mutated(content, others, rng):
    data = bytearray(content)
    for _ in range(rng.choice((1, 1, 1, 2, 3, 6))):
        at, span = rng.randrange(len(data) + 1), rng.choice((1, 2, 4, 16, 99))
        words = list(re.finditer(rb"[-\w.]+", data)) or [re.match(b"", b"")]
        word = slice(*rng.choice(words).span())
        match rng.randrange(9):
            case 0:
                data[at : at + 1] = rng.randbytes(1)
            case 1:
                del data[at : rng.choice((at + span, len(data)))]
            case 2:
                data[at:at] = data[at : at + span] * rng.choice((1, 2, 300))
            case 3:
                width, order = rng.choice((2, 4)), rng.choice(("little", "big"))
                number, at = rng.choice(NUMBERS) % 256**width, at - at % width
                data[at : at + width] = number.to_bytes(width, order)
            case 4:
                number = float(rng.choice(("nan", "inf", "-1", "0", "3e38", "1e-38")))
                data[at - at % 4 : at - at % 4 + 4] = struct.pack(
                    rng.choice("<>") + "f", number
                )
            case 5:
                data[word] = rng.choice(WORDS).encode()
            case 6:
                data[word] = data[slice(*rng.choice(words).span())]
            case 7:
                data[at:at] = rng.choice(MARKS).encode()
            case 8:
                lines = rng.choice(others).splitlines(keepends=True) or [b""]
                at = data.rfind(b"\n", 0, at) + 1
                data[at:at] = rng.choice(lines)
    return bytes(data[:100_000])


def take_turn(folder, name, pool, seen, count, pause):
    rng, began = random.Random(f"{name} {count['inputs']}"), time.process_time()
    while time.process_time() - began < TURN_SECONDS and not (pause and pause.exists()):
        # Half start from a sound file, which lets them past the first checks.
        content = mutated(rng.choice(rng.choice((pool[:2], pool))), pool[:2], rng)
        path = folder / f"a.{name}"
        if name == "nii" and rng.random() < 0.3:
            path = folder / "a.nii.gz"
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        try:
            parse(path)
            count["read"] += 1
        except InputError as error:
            if (
                message := re.sub(r"'.*'|\(.*\)|[\d.]+", "", str(error))[:200]
            ) not in seen:
                seen.add(message)
                pool.append(content)
        except (Exception, Hang) as error:
            count["faults"] += 1
            if (
                place := str(traceback.extract_tb(error.__traceback__)[-1])
            ) not in seen:
                seen.add(place)
                kept = folder / f"fault-{count['inputs']}{''.join(path.suffixes)}"
                path.replace(kept)
                print(kept, repr(error)[:200], place, flush=True)
        signal.setitimer(signal.ITIMER_PROF, 0)
        count["inputs"] += 1
    count["seconds"] += time.process_time() - began


class Hang(BaseException):
    pass


def hang(*_):
    raise Hang


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--only", default="")
    parser.add_argument("--pause-for", type=Path, help="wait while this file exists")
    given = parser.parse_args()
    folder, pause = given.folder, given.pause_for
    folder.mkdir(parents=True, exist_ok=True)
    pools, kept = samples(folder), folder / "counts.json"
    for name, pool in pools.items():
        for content in pool:
            (folder / f"a.{name}").write_bytes(content)
            parse(folder / f"a.{name}")
    warnings.simplefilter("error")
    signal.signal(signal.SIGPROF, hang)
    resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))
    names = given.only.split(",") if given.only else list(pools)
    counts = {
        name: {"seconds": 0, "inputs": 0, "read": 0, "faults": 0} for name in names
    }
    counts |= json.loads(kept.read_text()) if kept.exists() else {}
    seen = {name: set() for name in names}
    while (
        counts[name := min(names, key=lambda x: counts[x]["seconds"])]["seconds"]
        < given.seconds
    ):
        while pause and pause.exists():
            time.sleep(2)
        take_turn(folder, name, pools[name], seen[name], counts[name], pause)
        kept.write_text(json.dumps(counts))
    for name, count in counts.items():
        print(f"{name:<9}", *(f"{value:9.0f} {key}" for key, value in count.items()))
    sys.exit(any(count["faults"] for count in counts.values()))


if __name__ == "__main__":
    main()
