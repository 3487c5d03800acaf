"""The default store: a row for each round and rank, with each field as an array in .npy format."""

import contextlib
import io
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tf_agents_lite.buffers.stores.store import FIELDS, Columns, TrajectoryStore, checked
from tf_agents_lite.errors import UserError
from tf_agents_lite.settings.folder import FORMAT_VERSION, check_format

_PAGE_BYTES = 65536
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS rounds (
        training_round INTEGER NOT NULL,
        rank INTEGER NOT NULL,
        {", ".join(f"{name} BLOB NOT NULL" for name in FIELDS)},
        PRIMARY KEY (training_round, rank)
    )
"""
_WRITE = f"INSERT OR REPLACE INTO rounds VALUES (?, ?{', ?' * len(FIELDS)})"
_READ = f"SELECT {', '.join(FIELDS)} FROM rounds WHERE training_round = ? AND rank = ?"


class SQLiteStore(TrajectoryStore):
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._errors():
            self._database = sqlite3.connect(
                path, timeout=60, isolation_level=None, check_same_thread=False
            )
            version = self._database.execute("PRAGMA user_version").fetchone()[0]
            check_format({"format_version": version}, path)
            if not version:
                self._database.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
                self._database.execute("PRAGMA journal_mode = WAL")
                self._database.execute(_SCHEMA)
                self._database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            # A power cut may then lose the last rounds, which a resumed run plays again anyway.
            self._database.execute("PRAGMA synchronous = NORMAL")
            self._database.execute("PRAGMA secure_delete = OFF")

    def write(self, training_round: int, rank: int, decisions: Columns) -> None:
        blobs = [_to_npy(column) for column in checked(decisions).values()]
        with self._errors():
            self._database.execute(_WRITE, (training_round, rank, *blobs))

    def read_rank(self, training_round: int, rank: int) -> Columns | None:
        with self._errors():
            row = self._database.execute(_READ, (training_round, rank)).fetchone()
        return row and {name: np.load(io.BytesIO(x)) for name, x in zip(FIELDS, row, strict=True)}

    def keep(self, first: int, last: int | None = None) -> None:
        with self._errors():
            self._database.execute(
                "DELETE FROM rounds WHERE training_round < ? OR training_round > ?", (first, last)
            )

    def close(self) -> None:
        self._database.close()

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            damaged = type(error) is sqlite3.DatabaseError
            hint = " Move it aside; the run resumes without it." if damaged else ""
            with contextlib.suppress(OSError):  # SQLite may call a full disk an I/O error.
                if shutil.disk_usage(self._path.parent).free < _PAGE_BYTES:
                    hint = " The disk is full."
            raise UserError(
                f"Cannot use the trajectory store {self._path}: {error}.{hint}"
            ) from error


def _to_npy(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()
