"""metrics.jsonl, and the same rows for TensorBoard."""

import contextlib
import json
import os
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from tf_agents_lite import files
from tf_agents_lite.errors import UserError
from tf_agents_lite.settings.folder import RunFolder

Event, SessionLog = tf.compat.v1.Event, tf.compat.v1.SessionLog
_FRAME_BYTES = 16  # A record's length, and two checksums.


class MetricsLog:
    """A run has one event file, which only grows, so that an open TensorBoard follows it."""

    def __init__(self, folder: RunFolder, env_steps: int) -> None:
        """Drops the rows beyond `env_steps`, which a resumed run will write again."""
        self._path = folder.metrics
        logged_at = self._path.stat().st_mtime if self._path.exists() else time.time()
        with files.committed(self._path) as scratch, scratch.open("w") as kept:
            kept.writelines(json.dumps(row) + "\n" for row in self._rows(env_steps))
        with self._writing():
            folder.tensorboard.mkdir(exist_ok=True)
            new = folder.tensorboard / f"events.out.tfevents.{int(time.time())}.tfal"
            self._events = max(folder.tensorboard.glob("events.out.tfevents.*.tfal"), default=new)
            if (last_step := self._keep_whole_events()) is None:
                self._append(self._events_anew(env_steps, logged_at))
            elif last_step > env_steps:
                # TensorBoard forgets the steps from a restart on. It takes the first for the start.
                start = SessionLog(status=SessionLog.START)
                self._append(
                    [Event(wall_time=time.time(), step=env_steps + 1, session_log=start)] * 2
                )

    def write(self, row: Mapping[str, Any]) -> None:
        with self._writing(), self._path.open("a") as file:
            file.write(json.dumps(row) + "\n")
            self._append([_event(row, time.time())])

    def _rows(self, env_steps: int) -> Iterator[dict[str, Any]]:
        with contextlib.suppress(FileNotFoundError), self._path.open("rb") as file:
            for line in file:
                with contextlib.suppress(ValueError, KeyError, TypeError):  # Cut off by a kill.
                    if (row := json.loads(line))["env_steps"] <= env_steps:
                        yield row

    def _keep_whole_events(self) -> int | None:
        """Cuts off a record that a kill has torn. Gives the last one's step, if there is one."""
        size, last = 0, None
        with contextlib.suppress(tf.errors.DataLossError, tf.errors.NotFoundError):
            for last in tf.compat.v1.io.tf_record_iterator(str(self._events)):
                size += len(last) + _FRAME_BYTES
        if self._events.exists() and self._events.stat().st_size != size:
            os.truncate(self._events, size)
        return None if last is None else Event.FromString(last).step

    def _events_anew(self, env_steps: int, logged_at: float) -> Iterator[Any]:
        """The rows' times are counted back from when the last was written."""
        yield Event(wall_time=logged_at, file_version="brain.Event:2")
        end = max((row.get("wall_seconds", 0) for row in self._rows(env_steps)), default=0)
        for row in self._rows(env_steps):
            yield _event(row, logged_at - end + row.get("wall_seconds", 0))

    def _append(self, events: Iterable[Any]) -> None:
        """TensorFlow's writer can only begin a file."""
        with tempfile.TemporaryDirectory() as scratch:
            with tf.io.TFRecordWriter(records := str(Path(scratch, "records"))) as writer:
                for event in events:
                    writer.write(event.SerializeToString())
            with self._events.open("ab") as file:
                file.write(Path(records).read_bytes())

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, tf.errors.OpError) as error:
            cause = error.strerror if isinstance(error, OSError) else error.message
            raise UserError(f"Cannot write the logs in {self._path.parent}: {cause}.") from error


def _event(row: Mapping[str, Any], wall_time: float) -> Any:
    event = Event(wall_time=wall_time, step=row["env_steps"])
    for name, value in row.items():
        if name != "env_steps":
            event.summary.value.add(tag=name, simple_value=value)
    return event


def flatten(prefix: str, values: Mapping[str, Any]) -> dict[str, float]:
    """The numbers in nested dicts, as `PREFIX/KEY/KEY`."""
    flat: dict[str, float] = {}
    for name, value in values.items():
        if isinstance(value, Mapping):
            flat |= flatten(f"{prefix}/{name}", value)
        elif isinstance(value, int | float):
            flat[f"{prefix}/{name}"] = value + 0  # A bool becomes a number.
    return flat
