"""Trajectory stores: the decisions of self-play, keyed by round and rank."""

import hashlib
import socket
from pathlib import Path

from tf_agents_lite.buffers.stores.sqlite import SQLiteStore
from tf_agents_lite.buffers.stores.store import TrajectoryStore
from tf_agents_lite.errors import UserError
from tf_agents_lite.settings.folder import RunFolder
from tf_agents_lite.settings.secrets import HIDDEN, with_variables


def run_id(root: Path) -> str:
    """Tells a run from the others in a shared database."""
    place = f"{socket.gethostname()}:{root.resolve()}"
    return f"{root.resolve().name}-{hashlib.sha256(place.encode()).hexdigest()[:12]}"


def open_store(address: str, root: Path, run: str) -> TrajectoryStore:
    """The store that --trajectory_store names, for the run in this folder."""
    if address == "sqlite":
        return SQLiteStore(RunFolder(root).trajectories)
    from tf_agents_lite.buffers.stores.mongo import MongoStore

    if HIDDEN in address:
        raise UserError(
            "A run's flags.cfg keeps no password. Give --trajectory_store again, in full or with "
            "${env:NAME} for the password."
        )
    return MongoStore(with_variables(address, "trajectory_store"), run)
