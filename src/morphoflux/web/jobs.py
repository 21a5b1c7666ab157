"""Runs commands, one at a time, each as the process that a terminal would start."""

import json
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_GRACE = 10  # seconds that a cancelled command has to tidy up
_COMPUTED = 0, 3  # exit statuses; the second leaves a result whose fit failed
_LINES_KEPT = 30


def command_line(words: list[str]) -> str:
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["morphoflux", *words])


@dataclass
class Job:
    id: int
    title: str
    words: list[str]
    output: str
    state: str = "waiting"
    """Then running, and at last done, failed or cancelled."""
    stages: dict[str, float] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    started: float | None = None
    ended: float | None = None

    @property
    def is_open(self) -> bool:
        return self.state in ("waiting", "running")

    def described(self) -> dict[str, Any]:
        return {
            **{
                name: getattr(self, name) for name in ("id", "title", "output", "state")
            },
            "command": command_line(self.words),
            "stages": list(self.stages.copy().items()),
            "message": "".join(self.lines).strip().removeprefix("morphoflux: "),
            "seconds": self.started and (self.ended or time.monotonic()) - self.started,
        }


class Jobs:
    """They belong to the server, so they go on when a page is closed."""

    def __init__(self, root: Path) -> None:
        self.all: list[Job] = []
        self._root, self._lock = root, threading.Lock()
        self._queue = ThreadPoolExecutor(1)
        self._process: subprocess.Popen[str] | None = None

    def add(self, title: str, words: list[str], output: str) -> Job:
        with self._lock:
            job = Job(len(self.all) + 1, title, words, output)
            self.all.append(job)
        self._queue.submit(self._run, job)
        return job

    def find(self, id: int) -> Job:
        return {job.id: job for job in self.all}[id]

    def cancel(self, job: Job) -> None:
        with self._lock:
            was, process = job.state, self._process
            if job.is_open:
                job.state = "cancelled"
        if was == "running" and process:
            _stop(process)

    def close(self) -> None:
        for job in reversed(self.all):
            self.cancel(job)
        self._queue.shutdown()

    def _run(self, job: Job) -> None:
        try:
            with self._lock:
                if job.state != "waiting":
                    return
                job.state, job.started = "running", time.monotonic()
                self._process = process = self._start(job)
            with process:
                for line in process.stdout or ():
                    _note(job, line)
            is_done = process.returncode in _COMPUTED
            if process.returncode < 0 and job.state == "running":
                job.lines.append("The system stopped it, perhaps for lack of memory.")
        except OSError as error:
            is_done = False
            job.lines.append(str(error))
        with self._lock:
            job.ended = time.monotonic()
            if is_done or job.state == "running":
                job.state = "done" if is_done else "failed"

    def _start(self, job: Job) -> subprocess.Popen[str]:
        # A safe path keeps a script in the served folder from being imported.
        settings = {"MORPHOFLUX_PROGRESS": "json", "PYTHONSAFEPATH": "1"}
        return subprocess.Popen(
            [sys.executable, "-m", "morphoflux", *job.words],
            cwd=self._root,
            env=os.environ | settings | {"PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )


def _note(job: Job, line: str) -> None:
    try:
        report = json.loads(line)
        job.stages[report["stage"]] = report["done"]
    except (ValueError, TypeError, KeyError):
        job.lines = [*job.lines[-_LINES_KEPT:], line]


def _stop(process: subprocess.Popen[str]) -> None:
    """Let it tidy up; if it lingers, end it and its workers."""
    # Not by SIGINT, which the jobs of a server started in the background ignore.
    process.terminate()
    if sys.platform == "win32":
        return
    try:
        process.wait(_GRACE)
    except subprocess.TimeoutExpired:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
