"""metrics.jsonl, and the same rows for TensorBoard."""

import contextlib
import json
import time
from collections.abc import Iterator, Mapping
from typing import Any

import tensorflow as tf

from tf_agents_lite import files
from tf_agents_lite.errors import UserError
from tf_agents_lite.settings.folder import RunFolder


class MetricsLog:
    def __init__(self, folder: RunFolder, env_steps: int) -> None:
        """Drops the rows beyond `env_steps`, which a resumed run will write again."""
        self._path = folder.metrics
        with files.committed(self._path) as scratch, scratch.open("w") as kept:
            kept.writelines(json.dumps(row) + "\n" for row in self._rows(env_steps))
        with self._writing():
            # Event files cannot be cut back, so they are made anew from the rows.
            for stale in folder.tensorboard.glob("events.out.tfevents.*.tfal"):
                stale.unlink()
            folder.tensorboard.mkdir(exist_ok=True)
            events = folder.tensorboard / f"events.out.tfevents.{int(time.time())}.tfal"
            self._events = tf.io.TFRecordWriter(str(events))
            self._write_event(file_version="brain.Event:2")
            for row in self._rows(env_steps):
                self._write_summary(row)

    def write(self, row: Mapping[str, Any]) -> None:
        with self._writing(), self._path.open("a") as file:
            file.write(json.dumps(row) + "\n")
            self._write_summary(row)
            self._events.flush()

    def close(self) -> None:
        with contextlib.suppress(tf.errors.OpError):
            self._events.close()

    def _rows(self, env_steps: int) -> Iterator[dict[str, Any]]:
        with contextlib.suppress(FileNotFoundError), self._path.open("rb") as file:
            for line in file:
                with contextlib.suppress(ValueError, KeyError, TypeError):  # Cut off by a kill.
                    if (row := json.loads(line))["env_steps"] <= env_steps:
                        yield row

    def _write_summary(self, row: Mapping[str, Any]) -> None:
        summary = tf.compat.v1.Summary()
        for name, value in row.items():
            if name != "env_steps":
                summary.value.add(tag=name, simple_value=value)
        self._write_event(step=row["env_steps"], summary=summary)

    def _write_event(self, **fields: Any) -> None:
        self._events.write(tf.compat.v1.Event(wall_time=time.time(), **fields).SerializeToString())

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, tf.errors.OpError) as error:
            cause = error.strerror if isinstance(error, OSError) else error.message
            raise UserError(f"Cannot write the logs in {self._path.parent}: {cause}.") from error


def flatten(prefix: str, values: Mapping[str, Any]) -> dict[str, float]:
    """The numbers in nested dicts, as `PREFIX/KEY/KEY`."""
    flat: dict[str, float] = {}
    for name, value in values.items():
        if isinstance(value, Mapping):
            flat |= flatten(f"{prefix}/{name}", value)
        elif isinstance(value, int | float):
            flat[f"{prefix}/{name}"] = value + 0  # A bool becomes a number.
    return flat
