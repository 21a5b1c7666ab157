"""Worker processes on dask: this machine's, a running cluster's, or SLURM's."""

import asyncio
import importlib.machinery
import logging
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ..errors import InputError
from ..options import StudyOptions
from ..runtime import Run

_LOOPBACK = "127.0.0.1"
_SLURM_JOBS, _SLURM_CORES, _SLURM_TIME = 20, 4, "04:00:00"
_CONNECT_SECONDS = 15
_CONFIG = {
    "distributed.scheduler.allowed-failures": 1,
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.worker-ttl": None,
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.limit": "1h",
    # dask's own value hands every large array back to the system, which is slow.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}


@dataclass(frozen=True)
class Failure:
    reason: str


_KILLED = Failure(
    "Its worker was killed each time, most likely for want of memory. Give a larger "
    "--voxel, or more --memory on a cluster."
)


def fitting(cores: int, free_bytes: float, case_bytes: float, cases: int) -> int:
    """How many workers the cores and the memory allow; at least one."""
    return max(1, min(cores, cases, int(free_bytes // case_bytes)))


def _attempt(task: Callable[[Run], Any], threads: int) -> Any:
    try:
        with Run(threads) as run:
            return task(run)
    except InputError as error:
        return Failure(str(error))
    except MemoryError:
        return Failure(
            "It ran out of memory. Give fewer --workers, or a larger --voxel."
        )
    except Exception as error:  # one case must not end a study
        return Failure(f"It stopped at an unforeseen {type(error).__name__}: {error}")


def _outcome(future: Any) -> Any:
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker:
        return _KILLED
    except (Exception, asyncio.CancelledError) as error:  # a job itself raises nothing
        raise InputError(
            f"The workers were lost, or cannot run morphoflux ({error}). Check them, "
            "and run the same command again to resume."
        ) from error


class Workers:
    """They start when the first job comes, so a study with none to do is quick."""

    def __init__(
        self, options: StudyOptions, case_bytes: float, cases: int, home: Path, run: Run
    ) -> None:
        self._options, self._cases, self._home, self._run = options, cases, home, run
        self._bytes = options.memory * 1e9 if options.memory else case_bytes
        self._stack, self._threads = ExitStack(), 1
        self._client: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()
        self._client = None

    def each(self, jobs: Sequence[Callable[[Run], Any]]) -> Iterator[Any]:
        """Yield what each job gives, or a `Failure`, in order."""
        if not jobs:
            return

        def submit(index: int) -> Any:
            arguments = jobs[index], self._threads
            return self._client.submit(
                _attempt, *arguments, pure=False, priority=-index
            )

        self._client = self._client or self._started()
        futures = [submit(index) for index in range(len(jobs))]
        for done in range(len(jobs)):
            future = futures.pop(0)
            if (found := _outcome(future)) is _KILLED:
                for other in futures:  # alone, it has all the memory
                    other.exception()
                found = _outcome(future := submit(done))
            yield found
            future.release()
            self._run.advance((done + 1) / len(jobs))

    def _started(self) -> Any:
        import dask
        from distributed import Client

        options, enter = self._options, self._stack.enter_context
        if options.scheduler:
            self._threads = options.threads or 1
            try:
                address = options.scheduler
                return enter(
                    Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
                )
            except (OSError, ValueError) as error:
                raise InputError(
                    f"--scheduler {options.scheduler} does not answer. Start it with "
                    "`dask scheduler`, and give the address that it prints."
                ) from error
        enter(dask.config.set(_CONFIG))
        cluster = self._slurm() if options.slurm else self._local()
        return enter(Client(cluster, set_as_default=False))

    def _local(self) -> Any:
        import psutil
        from distributed import LocalCluster
        from distributed.system import MEMORY_LIMIT

        cores, free = (
            self._run.threads,
            min(psutil.virtual_memory().available, MEMORY_LIMIT),
        )
        count = self._options.workers or fitting(cores, free, self._bytes, self._cases)
        self._threads = max(1, cores // count)
        # A new process would run the user's script again, if that had no such name.
        main = sys.modules["__main__"]
        self._stack.callback(setattr, main, "__spec__", getattr(main, "__spec__", None))
        main.__spec__ = importlib.machinery.ModuleSpec("__main__", None)
        cluster = LocalCluster(
            n_workers=min(count, self._cases),
            threads_per_worker=1,
            memory_limit=0,
            host=_LOOPBACK,
            security=True,  # or anyone on this machine could run code as the user
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
            silence_logs=logging.CRITICAL,
        )
        return self._stack.enter_context(cluster)

    def _slurm(self) -> Any:
        import dask

        options = self._options
        if shutil.which("sbatch") is None:
            raise InputError(
                "--slurm needs sbatch. Run this on the cluster's login node."
            )
        from dask_jobqueue import SLURMCluster

        self._threads = options.threads or _SLURM_CORES
        own = dask.config.get(
            "jobqueue.slurm"
        )  # the site's account, interface and so on
        quiet = "--no-dashboard", "--dashboard-address", f"{_LOOPBACK}:0"
        cluster = SLURMCluster(
            job_name="morphoflux",
            queue=options.queue,
            walltime=options.walltime or _SLURM_TIME,
            cores=1,  # one case at a time, on all of the job's cores
            processes=1,
            job_cpu=self._threads,
            memory=int(self._bytes),
            worker_extra_args=[
                *quiet,
                "--memory-limit",
                "0",
                *own.get("worker-extra-args", []),
            ],
            security=True,
            shared_temp_directory=str(self._home),
            log_directory=str(self._home / "logs"),
            scheduler_options={
                "dashboard": False,
                "dashboard_address": f"{_LOOPBACK}:0",
            }
            | own.get("scheduler-options", {}),
            silence_logs=logging.CRITICAL,
        )
        self._stack.enter_context(cluster)
        count = min(options.workers or _SLURM_JOBS, self._cases)

        async def submitted() -> None:
            cluster.scale(count)
            await cluster

        try:
            cluster.sync(submitted)
        except RuntimeError as error:
            with suppress(AssertionError):  # dask objects to a job that never began
                self._stack.close()
            said = str(error).rpartition("stderr:")[2].strip()
            raise InputError(
                f"SLURM refused the job ({said}). Check --queue and --walltime."
            ) from error
        cluster.adapt(minimum=count, maximum=count)  # replaces a job whose time is up
        return cluster
