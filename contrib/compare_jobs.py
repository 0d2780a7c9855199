"""Runs the jobs of compare.py, and reads their rows until they end or hang."""

from __future__ import annotations

import contextlib
import csv
import os
import queue
import shlex
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

Row = dict[str, str]

START_SECONDS = 60  # For a job to reach its first line of output.


class SetupError(Exception):
    """Something that stops the comparison before it starts."""


def output_of(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    if done.returncode != 0:
        raise SetupError(done.stderr.strip() or f"{command[0]} exited with {done.returncode}")
    return done.stdout


class Job:
    """One mpirun, whose output is read under a time limit."""

    def __init__(self, command: list[str], log: IO[str], time_limit: float) -> None:
        print("$", shlex.join(command), file=log, flush=True)
        self.log = log
        self.deadline = time.monotonic() + time_limit
        self.failure = "crashed"  # Why the rows stopped, if they stop early.
        self.started = False
        self.lines: queue.Queue[str] = queue.Queue()
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            errors="replace",
        )
        threading.Thread(target=self.collect_lines, daemon=True).start()

    def collect_lines(self) -> None:
        for line in self.process.stdout or ():
            self.lines.put(line)
        self.lines.put("")

    def rows(self, silence: float) -> Iterator[Row]:
        names: list[str] = []
        last_heard = time.monotonic()
        while True:
            limit = min(last_heard + (silence if names else START_SECONDS), self.deadline)
            try:
                line = self.lines.get(timeout=max(0.0, limit - time.monotonic()))
            except queue.Empty:
                self.failure = "timeout"
                return
            if not line:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self.process.wait(timeout=silence)
                return
            fields = next(csv.reader([line]), [])
            if fields[:1] == ["collective"]:
                names, self.started = fields, True
            elif names and len(fields) == len(names):
                yield dict(zip(names, fields))
            else:  # UCX writes its warnings to standard output. They are no sign of progress.
                print(line, end="", file=self.log, flush=True)
                continue
            last_heard = time.monotonic()

    def close(self) -> None:
        """Asks mpirun to end, so that it takes its ranks with it, before killing it."""
        for stop in (self.process.terminate, self.process.kill):
            stop()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(timeout=10)
                return


@contextlib.contextmanager
def private_mps(log: IO[str]) -> Iterator[None]:
    """Runs an MPS daemon that only this process's children can find. No GPU setting changes."""
    control = shutil.which("nvidia-cuda-mps-control")
    if control is None:
        raise SetupError("--mps needs nvidia-cuda-mps-control, which is not on PATH")
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(CUDA_MPS_PIPE_DIRECTORY=folder, CUDA_MPS_LOG_DIRECTORY=folder)
        subprocess.run([control, "-d"], stdout=log, stderr=log, check=True, timeout=30)
        try:
            yield
        finally:
            subprocess.run([control], input=b"quit\n", stdout=log, check=False, timeout=30)


def mps_is_running() -> bool:
    return Path(os.environ.get("CUDA_MPS_PIPE_DIRECTORY", "/tmp/nvidia-mps"), "control").exists()
