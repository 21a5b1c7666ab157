import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest
from studies import COMMAND, changed_since, command, times_of

from morphoflux import InputError
from morphoflux.options import StudyOptions
from morphoflux.study.state import locked
from morphoflux.study.workers import Failure, Workers, fitting

SBATCH = """#!/bin/sh
grep -q 'closed' "$1" && { echo 'invalid partition' >&2; exit 1; }
cp "$1" "$(dirname "$0")/job.sh"
bash "$(dirname "$0")/job.sh" > /dev/null 2>&1 &
echo "Submitted batch job $!"
"""


def until(condition, process):
    while not condition():
        assert process.poll() is None
        time.sleep(0.02)


def test_a_lost_worker_and_a_kill_leave_the_same_table(jaws, tmp_path):
    out = tmp_path / "out"
    words = (
        "study",
        "asymmetry",
        jaws / "table.csv",
        "-o",
        out,
        "--no-report",
        "--quiet",
    )
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import sys, morphoflux\n"
        "morphoflux.run_study('asymmetry', *sys.argv[1:], report=False, workers=2)"
    )
    process = psutil.Popen([sys.executable, script, jaws / "table.csv", out])
    until(lambda: len(list(out.glob("carried/*"))) >= 2, process)
    family = [process, *process.children(recursive=True)]
    sockets = [at for one in family for at in one.net_connections()]
    assert {at.laddr.ip for at in sockets} == {"127.0.0.1"}
    max(family[1:], key=lambda one: one.memory_info().rss).kill()
    until(lambda: any(out.glob("carried/*/seed.json")), process)
    for one in process, *process.children(recursive=True):
        one.kill()
    process.wait()
    then = times_of(out)
    assert len(then) == 3 and not (out / "result.json").exists()

    assert subprocess.run([*COMMAND, *words, "--threads", "3"]).returncode == 3
    assert not changed_since(out, then)
    for name in "scores.csv", "template.ply", "distances_direction.csv":
        assert (out / name).read_bytes() == (jaws / "study" / name).read_bytes()


def test_a_scheduler_gives_the_same_table(jaws, tmp_path):
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        address = cluster.scheduler_address
        words = (
            jaws / "table.csv",
            "-o",
            tmp_path,
            "--scheduler",
            address,
            "--no-report",
        )
        assert command("study", "asymmetry", *words) == 3
    ours, theirs = (at / "scores.csv" for at in (tmp_path, jaws / "study"))
    assert ours.read_bytes() == theirs.read_bytes()


def test_a_case_that_kills_its_worker_fails_alone(tmp_path, run):
    def job(number, run):
        return os.kill(os.getpid(), signal.SIGKILL) if number == 1 else 6 // number

    with Workers(StudyOptions(workers=1), 1e9, 4, tmp_path, run) as workers:
        found = list(workers.each([partial(job, number) for number in (3, 1, 2, 0)]))
    assert found[0] == 2 and found[2] == 3
    assert isinstance(found[1], Failure) and "memory" in found[1].reason
    assert "ZeroDivisionError" in found[3].reason


def test_slurm_runs_one_case_on_all_cores_of_a_job(tmp_path, monkeypatch, run):
    import dask
    import dask_jobqueue  # noqa: F401 (it loads its settings)

    for name, text in ("sbatch", SBATCH), ("scancel", "#!/bin/sh\nexit 0\n"):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    loopback = next(
        name
        for name, addresses in psutil.net_if_addrs().items()
        if "127.0.0.1" in [at.address for at in addresses]
    )
    config = {"jobqueue.slurm.interface": loopback}

    def threads_in(queue):
        options = StudyOptions(slurm=True, queue=queue, threads=3, walltime="02:00:00")
        with (
            dask.config.set(config),
            Workers(options, 2**31, 1, tmp_path, run) as workers,
        ):
            return list(workers.each([lambda run: run.threads]))

    assert threads_in("short") == [3]
    script = (tmp_path / "job.sh").read_text()
    for words in (
        "-p short",
        "--cpus-per-task=3",
        "--mem=2G",
        "-t 02:00:00",
        "--nthreads 1",
        "tls://127.0.0.1",
    ):
        assert words in script
    with pytest.raises(InputError, match="invalid partition"):
        threads_in("closed")


@pytest.mark.parametrize(
    ("cores", "free", "cases", "workers"),
    [(8, 64, 100, 8), (8, 7, 100, 3), (8, 1, 100, 1), (8, 64, 2, 2)],
)
def test_workers_fit_the_memory(cores, free, cases, workers):
    assert fitting(cores, free * 1e9, 2e9, cases) == workers


def test_one_run_at_a_time(tmp_path):
    (tmp_path / "cases" / ".morphoflux-unfinished-0").mkdir(parents=True)
    with locked(tmp_path), pytest.raises(InputError, match="already"), locked(tmp_path):
        pass
    assert not any((tmp_path / "cases").iterdir())
