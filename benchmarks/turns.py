"""Lets endless runs take short turns, so that a machine's changing speed meets them all alike."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
ENDLESS = "--num_env_steps=1e9 --checkpoint_period_steps=1e9 --eval_period_steps=0"
TURN_SECONDS = 0.7

Row = dict[str, float]


class Run:
    """A process that writes flags.cfg once it is built, and then rows into metrics.jsonl."""

    def __init__(self, command: Sequence[str], root: Path, cores: Sequence[int]) -> None:
        self._root, self._started = root, time.time()
        with (root / "output").open("w") as output:
            self._process = subprocess.Popen(
                [*command, f"--root_dir={root}"],
                stdout=output,
                stderr=output,
                preexec_fn=lambda: os.sched_setaffinity(0, cores),
            )

    def warm_up(self) -> None:
        """Times the start, from the command, and then suspends the run."""
        self._wait_for(lambda rows: any(row["train_steps"] for row in rows))
        self.first_update_seconds = time.time() - self._started
        self.built_seconds = (self._root / "flags.cfg").stat().st_mtime - self._started
        self._process.send_signal(signal.SIGSTOP)

    def turn(self) -> Row:
        """The growth of each number for one environment step, between rows of this turn."""
        start = len(self._rows()) + 1  # The next row may have been clocked before the suspension.
        self._process.send_signal(signal.SIGCONT)
        first = self._wait_for(lambda rows: len(rows) > start)[start]
        end = first["wall_seconds"] + TURN_SECONDS
        last = self._wait_for(lambda rows: rows[-1]["wall_seconds"] > end)[-1]
        self._process.send_signal(signal.SIGSTOP)
        steps = last["env_steps"] - first["env_steps"]
        return {name: (last[name] - first[name]) / steps for name in first.keys() & last.keys()}

    def end(self) -> None:
        self._process.kill()
        with contextlib.suppress(ChildProcessError):
            self.peak_mb = os.wait4(self._process.pid, 0)[2].ru_maxrss / 1024

    def _rows(self) -> list[Row]:
        path = self._root / "metrics.jsonl"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in lines]

    def _wait_for(self, condition: Callable[[list[Row]], bool]) -> list[Row]:
        while not condition(rows := self._rows()):
            if self._process.poll() is not None:
                sys.exit(f"{self._process.args!r} failed:\n{(self._root / 'output').read_text()}")
            time.sleep(0.1)
        return rows


def ours(flags: str, checkout: Path = CHECKOUT) -> list[str]:
    """The real binary, with its guards, logs and progress bar."""
    return [sys.executable, str(checkout / "train.py"), *flags.split(), *ENDLESS.split()]


def take_turns(
    commands: Sequence[Sequence[str]], rounds: int, cores: int | None = None
) -> list[tuple[Run, list[Row]]]:
    """Each command's run, with what each of its turns measured. By default on every core."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    with contextlib.ExitStack() as stack:
        runs = [stack.enter_context(_started(command, allowed)) for command in commands]
        turns = [[run.turn() for run in runs] for _ in range(rounds)]
    return [(run, [each[index] for each in turns]) for index, run in enumerate(runs)]


@contextlib.contextmanager
def _started(command: Sequence[str], cores: Sequence[int]) -> Iterator[Run]:
    with tempfile.TemporaryDirectory() as root:
        run = Run(command, Path(root), cores)
        try:
            run.warm_up()
            yield run
        finally:
            run.end()
