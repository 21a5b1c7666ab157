"""A fault leaves no folder that looks finished, and harms no earlier result."""

import errno
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier, Event, current_thread, main_thread

import numpy as np
import pytest

import morphoflux
from morphoflux import Grid, Image, InputError
from morphoflux.api.register import RegisterResult
from morphoflux.fields import jit
from morphoflux.geometry import Mapping
from morphoflux.runtime import Run
from morphoflux.store import Record, swap

NAMES = ["a.html", "b.html", "warped.nii.gz"]
# Saves the result in the first folder over the second, with a fault at one rename.
SAVE = """
import os, signal, sys, morphoflux
renames = iter(range(99))
def fault(event, details):
    if event == "os.rename" and "partial" not in str(details[0]):
        if next(renames) == int(sys.argv[3]):
            os.kill(os.getpid(), signal.SIGKILL)
result = morphoflux.load_result(sys.argv[1])
sys.addaudithook(fault)
result.save(sys.argv[2], overwrite=True)
"""
KERNEL = """
import numpy as np
from morphoflux.fields import binned
from morphoflux.geometry import Grid, Image
from morphoflux.runtime import Run
image = Image(np.arange(8.0).reshape(2, 2, 2), Grid((2, 2, 2), np.eye(4)))
print(binned(image, 2, Run(1)).data.item())
"""


def result(mark, **parts):
    """A result whose every file tells which it is."""
    grid = Grid((2, 2, 2), np.eye(4))
    summary = {
        "kind": "register",
        "headline": str(mark),
        "inputs": {},
        "settings": {"threads": 2, "scale": None},
    }
    record = Record(summary, Mapping(np.eye(4), np.eye(4), None), {"fixed": grid})
    files = [str(mark), str(mark), Image(np.full(grid.shape, mark, "u1"), grid)]
    return RegisterResult(record, dict(zip(NAMES, files, strict=True)) | parts)


def mark_in(folder):
    """Which result a folder holds; it must hold all of it, and nothing else."""
    found = morphoflux.load_result(folder)
    marks = {found.headline(), str(found.warped.data.max())}
    (mark,) = marks | {(folder / name).read_text() for name in NAMES[:2]}
    assert {file.name for file in folder.glob("[!.]*")} == {*NAMES, "result.json"}
    return int(mark)


@pytest.mark.parametrize("fault", [KeyboardInterrupt, OSError(errno.EIO, "fault")])
@pytest.mark.parametrize("step", range(8))
def test_a_fault_at_any_rename_keeps_the_earlier_result(
    tmp_path, monkeypatch, fault, step
):
    result(1).save(tmp_path)
    renames = iter(range(99))

    def move(source, target):
        if source.suffix != ".partial" and next(renames) == step:
            raise fault
        os.replace(source, target)  # noqa: PTH105

    monkeypatch.setattr(Path, "rename", move)
    monkeypatch.setattr(Path, "replace", move)
    with pytest.raises((KeyboardInterrupt, InputError)):
        result(2).save(tmp_path, overwrite=True)
    assert mark_in(tmp_path) == 1 and not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("step", [2, 6])
def test_a_kill_while_overwriting_keeps_the_earlier_result(tmp_path, monkeypatch, step):
    new, out = result(2).save(tmp_path / "new"), result(1).save(tmp_path / "out")
    ended = subprocess.run([sys.executable, "-c", SAVE, new, out, str(step)])
    assert ended.returncode == -signal.SIGKILL and not (out / "result.json").exists()
    monkeypatch.setattr(swap, "_STALE_SECONDS", 0)
    assert mark_in(out) == 1


def test_what_a_kill_left_is_not_in_the_way_and_is_cleared_in_time(tmp_path):
    for name in ("old", "recent"):
        (tmp_path / f".morphoflux-unfinished-{name}").mkdir()
    os.utime(tmp_path / ".morphoflux-unfinished-old", (0, 0))
    assert mark_in(result(1).save(tmp_path)) == 1
    assert [at.name for at in tmp_path.glob(".*")] == [".morphoflux-unfinished-recent"]


@pytest.mark.parametrize("name", ["c.html", "c.nii"])
def test_a_disk_that_fills_is_named(tmp_path, name):
    import resource

    out, limits = (
        result(1).save(tmp_path / "out"),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    grid = Grid((99, 99, 99), np.eye(4))
    large = "x" * 10**6 if name == "c.html" else Image(np.ones(grid.shape), grid)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        for folder in (out, tmp_path / "new"):
            with pytest.raises(InputError, match=f"^{folder}: could not be written"):
                result(2, **{name: large}).save(folder, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert mark_in(out) == 1
    assert not list(tmp_path.rglob(".*")) and not (tmp_path / "new").exists()


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("exists", [False, True])
def test_runs_into_one_folder_never_mix(tmp_path, overwrite, exists):
    ready = Barrier(4)

    def save(folder, mark):
        try:
            late = {"a.html": lambda run: (ready.wait(), str(mark))[1]}
            result(mark, **late).save(folder, overwrite=overwrite)
        except InputError as error:
            assert "already exists" in str(error)
            return None
        return mark

    for attempt in range(5):
        folder = tmp_path / str(attempt)
        if exists:
            folder.mkdir()
        with ThreadPoolExecutor(4) as pool:
            saved = list(filter(None, pool.map(save, [folder] * 4, [1, 2, 3, 4])))
        assert len(saved) == (4 if overwrite else 1) and mark_in(folder) in saved


def test_an_interrupt_stops_the_other_threads_too():
    begun, steps = Event(), []

    def job():
        if current_thread() is main_thread():
            begun.wait()
            raise KeyboardInterrupt
        begun.set()
        for step in range(10**4):
            Event().wait(0.001)
            steps.append(step)
            run.advance(0)

    with pytest.raises(KeyboardInterrupt), Run(2) as run:
        run.each(job, job)
    assert len(steps) < 10**4


def test_no_kernel_is_built_where_an_interrupt_arrives(monkeypatch):
    threads = []
    monkeypatch.setattr(jit, "_KERNELS", [])
    monkeypatch.setattr(
        jit.numba, "njit", lambda *_, **__: lambda _: threads.append(current_thread())
    )
    jit.Kernel(lambda: None).compile()
    assert len(threads) == 1 and threads[0] is not main_thread()


INTERRUPTED_FINALISER = """
import time
from morphoflux.cli import main
from morphoflux.cli.common import app

class Unlucky:
    def __del__(self):
        raise KeyboardInterrupt

@app.command
def work():
    Unlucky()
    for _ in range(500):
        time.sleep(0.01)

main(["work"])
"""


def test_an_interrupt_in_a_finaliser_still_stops_the_command():
    ended = subprocess.run([sys.executable, "-c", INTERRUPTED_FINALISER], check=False)
    assert ended.returncode == 130


def test_kernels_compile_side_by_side_and_without_a_usable_cache(tmp_path):
    def started(cache):
        places = {"HOME": str(cache), "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
        words = [sys.executable, "-c", KERNEL]
        return subprocess.Popen(words, env=os.environ | places, stdout=subprocess.PIPE)

    def answers(*caches):
        return {run.communicate()[0].strip() for run in list(map(started, caches))}

    (tmp_path / "no folder").touch()
    assert answers(tmp_path, tmp_path, tmp_path / "no folder") == {b"3.5"}
    (compiled,) = tmp_path.rglob("*.nbc")
    compiled.write_bytes(compiled.read_bytes()[:999])
    assert answers(tmp_path) == {b"3.5"}
