"""Runs one job in a process of its own. It needs nothing but the job, so it can run anywhere."""

import contextlib
import dataclasses
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from tf_agents_lite.machine import MEMORY_SHARE
from tf_agents_lite.reproduce import child
from tf_agents_lite.settings.secrets import without_secrets

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_TAIL_BYTES = 1 << 16
_POLL_SECONDS = 0.1


@dataclasses.dataclass(frozen=True)
class Job:
    name: str
    seed: int
    folder: Path
    num_env_steps: int
    arguments: tuple[str, ...]  # Of `train`, with presets and flagfiles already read.
    finished: bool = False
    memory: int | None = None  # Its share of this machine's, in bytes.

    @property
    def log(self) -> Path:
        return self.folder.with_name(self.folder.name + ".log")

    def __str__(self) -> str:
        return f"{self.name} seed {self.seed}"


class Outcome(NamedTuple):
    status: Literal["finished", "failed", "stopped"]
    cause: str = ""


def run_job(job: Job, seconds_to_stop: Callable[[], float | None] = lambda: None) -> Outcome:
    """Trains until the run ends, or until `seconds_to_stop` gives it a time to save and leave."""
    job.log.parent.mkdir(parents=True, exist_ok=True)
    with job.log.open("ab") as log:
        start = log.tell()
        process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", child.__name__, str(job.folder)],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=child_environment() | ({MEMORY_SHARE: str(job.memory)} if job.memory else {}),
            start_new_session=True,  # Ctrl-C reaches the parent alone, which passes it on once.
        )
    status = _wait(process, json.dumps(job.arguments).encode(), seconds_to_stop)
    if status == 0:
        return Outcome("finished")
    if seconds_to_stop() is not None:
        return Outcome("stopped")
    return Outcome("failed", cause_of(status, read_tail(job.log, start)))


def read_tail(path: Path, start: int = 0) -> list[str]:
    """The last lines of a file that may be long or absent."""
    try:
        with path.open("rb") as file:
            file.seek(max(start, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            return file.read().decode(errors="replace").splitlines()
    except OSError:
        return []


def child_environment() -> dict[str, str]:
    # This very package comes first, even if the working directory holds another copy of it.
    # The working directory follows, for a user's `--env=module:factory`.
    paths = [str(Path(__file__).resolve().parents[2]), os.getcwd(), os.getenv("PYTHONPATH", "")]
    return {
        **os.environ,
        **dict.fromkeys(_THREAD_VARIABLES, "1"),
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
    }


def _wait(
    process: subprocess.Popen[bytes], flags: bytes, seconds_to_stop: Callable[[], float | None]
) -> int:
    assert process.stdin is not None
    with contextlib.suppress(BrokenPipeError), process.stdin:
        process.stdin.write(flags + b"\n")
        process.stdin.flush()
        while process.poll() is None and seconds_to_stop() is None:
            time.sleep(_POLL_SECONDS)
    asked = time.monotonic()
    while process.poll() is None:
        if time.monotonic() - asked >= (seconds_to_stop() or 0):
            process.kill()
        time.sleep(_POLL_SECONDS)
    return process.returncode


def cause_of(status: int, lines: list[str]) -> str:
    if status < 0:
        hint = ", perhaps for lack of memory" if -status == signal.SIGKILL else ""
        return f"Ended by signal {-status} ({signal.strsignal(-status)}){hint}."
    lines = [line for line in lines if line.strip()]
    start = len(lines) - 1
    for index, line in enumerate(lines):
        if line.startswith("error: "):
            start = index
        elif line.startswith("Traceback (most recent call last)"):
            # The exception follows the indented frames.
            rest = range(index + 1, len(lines))
            start = next((later for later in rest if not lines[later].startswith(" ")), index)
    cause = " ".join(line.strip() for line in lines[start:]).removeprefix("error: ")
    return without_secrets(cause)[:600] or f"Exit status {status}, with no message."
