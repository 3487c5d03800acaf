"""Finds the weights that --init_from names."""

import json
from pathlib import Path
from typing import NamedTuple

from tf_agents_lite.errors import UserError
from tf_agents_lite.runs import identity
from tf_agents_lite.runs.checkpoints import AGENT, Checkpoints
from tf_agents_lite.runs.fingerprints import digest
from tf_agents_lite.settings.folder import RunFolder
from tf_agents_lite.settings.secrets import without_secrets


class StartingPoint(NamedTuple):
    folder: RunFolder
    checkpoint: Path
    method: str  # A digest that is the same for the seeds of one method.


def starting_point(named: str) -> StartingPoint:
    """`named` is a run's folder, its best/ or checkpoints/, or one numbered folder in those."""
    path = Path(named).absolute()
    root = next((x for x in (path, *path.parents[:2]) if RunFolder(x).manifest.is_file()), path)
    folder = RunFolder(root)
    folder.read_manifest()
    if path in (root, folder.best, folder.checkpoints):
        checkpoint = saved_agent(root, best=path == folder.best)
    elif path.parent in (folder.best, folder.checkpoints) and (path / AGENT).is_file():
        checkpoint = Checkpoints(path.parent, (AGENT,)).whole(path)
    else:
        raise UserError(
            f"--init_from={named} has no weights to train on. Name a run's folder, its best/, or "
            "a folder in its checkpoints/."
        )
    # Which checkpoint is best differs by seed.
    which = checkpoint.name if path.parent == folder.checkpoints else checkpoint.parent.name
    method = json.dumps(without_secrets(identity.method_of(identity.of_folder(folder))))
    return StartingPoint(folder, checkpoint, str(digest([method, which])))


def saved_agent(root: Path, best: bool = False) -> Path:
    """The folder that holds a run's latest weights, or its best."""
    folder = RunFolder(root)
    folder.read_manifest()
    checkpoint = Checkpoints(folder.best if best else folder.checkpoints, (AGENT,)).latest()
    if checkpoint is None:
        kind = "best policy, which --eval_period_steps picks" if best else "checkpoint yet"
        raise UserError(f"{root} has no {kind}.")
    return checkpoint
