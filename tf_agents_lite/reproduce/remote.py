"""Runs jobs on a Dask cluster, which places them and restarts those whose worker dies."""

import dataclasses
import io
import operator
import pickle
import pkgutil
import shutil
import tempfile
import time
import uuid
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tf_agents_lite import files
from tf_agents_lite.cluster import as_user_error, distributed, worker_threads
from tf_agents_lite.errors import UserError
from tf_agents_lite.reproduce.job import Job, Outcome, run_job
from tf_agents_lite.settings.folder import RunFolder

WORKER_WAIT_SECONDS = 120


def run_on_cluster(client: Any, job: Job, seconds_to_stop: Callable[[], float | None]) -> Outcome:
    """Takes the place of `run_job`, and brings the run's folder back through the cluster."""
    if job.folder.exists() and any(job.folder.iterdir()):
        raise UserError(
            f"{job.folder} holds a run, which a cluster cannot resume. Resume it "
            "without --scheduler, or remove it."
        )
    # Named by text, so that the scheduler needs no package.
    task = (operator.call, (pkgutil.resolve_name, f"{__name__}:run_on_worker"), pickle.dumps(job))
    key = f"run-{uuid.uuid4().hex}"
    future = client.get({key: task}, key, sync=False)
    staffed = time.monotonic()
    while not future.done():
        if seconds_to_stop() is not None:
            return Outcome("stopped")  # Dask cancels a task whose future is dropped.
        if worker_threads(client):
            staffed = time.monotonic()
        elif time.monotonic() - staffed > WORKER_WAIT_SECONDS:
            raise UserError(f"The cluster had no worker for {WORKER_WAIT_SECONDS} seconds.")
        time.sleep(1)
    try:
        outcome, log, packed = future.result()
    except distributed.KilledWorker:
        raise UserError("The run's Dask worker died at every attempt to start the run.") from None
    except Exception as error:
        known = as_user_error(error, "that took it")
        raise known or UserError(f"On the cluster: {error!r}") from None
    files.write_text(job.log, log.decode(errors="replace"))
    if outcome.status == "finished":
        with files.committed(job.folder) as scratch, zipfile.ZipFile(io.BytesIO(packed)) as archive:
            archive.extractall(scratch)  # It keeps every path within that folder.
            RunFolder(scratch).flags.chmod(
                0o600
            )  # Zip files keep no mode, and it may hold a secret.
    return outcome


def run_on_worker(pickled: bytes) -> tuple[Outcome, bytes, bytes]:
    """Trains in a temporary folder. Returns the outcome, the log, and the folder as a zip file."""
    asked, worker, packed = pickle.loads(pickled), distributed.get_worker(), b""
    task = worker.state.tasks[worker.get_current_task()]
    with tempfile.TemporaryDirectory(prefix="tfal-") as scratch:
        folder = Path(scratch, asked.folder.name)
        arguments = (*asked.arguments, f"--root_dir={folder}")
        job = dataclasses.replace(asked, folder=folder, arguments=arguments)
        outcome = run_job(job, lambda: 0 if task.state == "cancelled" else None)
        if outcome.status == "finished":
            packed = Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()
        return outcome, job.log.read_bytes() if job.log.exists() else b"", packed
