"""A MongoDB store, with a document for each decision, as in the source.

A lone server has no transactions. So a write tags its documents with a fresh `attempt`, and they
count only once the round's one document in `rounds` names that attempt.
"""

import contextlib
import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np

from tf_agents_lite.buffers.stores.store import FIELDS, Columns, TrajectoryStore, checked
from tf_agents_lite.errors import UserError, import_extra
from tf_agents_lite.settings.secrets import scrubbed, without_secrets

pymongo = import_extra("pymongo", "mongo")
bson = import_extra("bson", "mongo")  # A document that is too large raises one of its errors.

_DEFAULT_TIMEOUTS = {"serverSelectionTimeoutMS": 3_000, "socketTimeoutMS": 30_000}
_KEY = [("run", 1), ("training_round", 1), ("rank", 1)]


class MongoStore(TrajectoryStore):
    """Runs can share a database, since each document carries its `run`."""

    def __init__(self, url: str, run_id: str) -> None:
        self._url, self._run = url, {"run": run_id}
        timeouts = {k: v for k, v in _DEFAULT_TIMEOUTS.items() if k.lower() not in url.lower()}
        with self._errors(ValueError):
            self._client = pymongo.MongoClient(url, **timeouts)
            database = self._client.get_default_database("tf_agents_lite")
            self._decisions, self._rounds = database.decisions, database.rounds
            self._decisions.create_index(_KEY)
            self._rounds.create_index(_KEY, unique=True)

    def write(self, training_round: int, rank: int, decisions: Columns) -> None:
        columns, key = checked(decisions), self._key(training_round, rank)
        attempt = uuid.uuid4().hex
        rows = enumerate(zip(*(column.tolist() for column in columns.values()), strict=True))
        tag = key | {"attempt": attempt}
        documents = [tag | {"index": i} | dict(zip(FIELDS, row, strict=True)) for i, row in rows]
        shapes = {name: column.shape for name, column in columns.items()}
        with self._errors():
            if documents:
                self._decisions.insert_many(documents)
            self._rounds.replace_one(key, tag | {"shapes": shapes}, upsert=True)
            self._decisions.delete_many(key | {"attempt": {"$ne": attempt}})

    def read_rank(self, training_round: int, rank: int) -> Columns | None:
        key = self._key(training_round, rank)
        with self._errors():
            if not (whole := self._rounds.find_one(key)):
                return None
            found = self._decisions.find(key | {"attempt": whole["attempt"]}, [*FIELDS, "index"])
            documents = sorted(found, key=lambda document: document["index"])
        if len(documents) != whole["shapes"]["action"][0]:
            raise UserError(
                f"Stored round {training_round} of actor {rank} changed while it was read."
            )
        return {
            name: np.array([x[name] for x in documents], dtype).reshape(whole["shapes"][name])
            for name, dtype in FIELDS.items()
        }

    def keep(self, first: int, last: int | None = None) -> None:
        for bound in [{"$lt": first}] + ([] if last is None else [{"$gt": last}]):
            with self._errors():
                for collection in (self._rounds, self._decisions):
                    collection.delete_many(self._run | {"training_round": bound})

    def close(self) -> None:
        self._client.close()

    def _key(self, training_round: int, rank: int) -> dict[str, Any]:
        return self._run | {"training_round": int(training_round), "rank": int(rank)}

    @contextlib.contextmanager
    def _errors(self, *also: type[Exception]) -> Iterator[None]:
        try:
            yield
        except (pymongo.errors.PyMongoError, bson.errors.BSONError, *also) as error:
            cause = str(error).partition(", Timeout:")[0].partition(", full error")[0]
            if isinstance(error, pymongo.errors.BulkWriteError):  # Its own text names no cause.
                cause = next((x["errmsg"] for x in error.details["writeErrors"]), cause)
            password = self._url.rpartition("@")[0].partition("://")[2].partition(":")[2]
            if password and isinstance(error, pymongo.errors.ConfigurationError | ValueError):
                cause = "The URL is malformed. Percent-encode any @ : / ? or % in its password"
            # No chained cause, since it may quote the URL.
            raise UserError(
                scrubbed(f"Cannot use --trajectory_store={without_secrets(self._url)}: {cause}")
            ) from None
