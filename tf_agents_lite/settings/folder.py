"""The layout of a run folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tf_agents_lite.errors import UserError
from tf_agents_lite.files import read_json

FORMAT_VERSION = 3


class RunFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.flags = root / "flags.cfg"
        self.manifest = root / "run.json"
        self.spaces = root / "spaces.json"
        self.metrics = root / "metrics.jsonl"
        self.summary = root / "summary.json"
        self.tensorboard = root / "tensorboard"
        self.checkpoints = root / "checkpoints"
        self.best = root / "best"
        self.saved_model = root / "saved_model"
        self.trajectories = root / "trajectories.sqlite"

    def contents(self) -> list[Path]:
        """Every path that a run writes."""
        return [path for path in vars(self).values() if path != self.root]

    def read_manifest(self) -> dict[str, Any]:
        """Reads run.json, and refuses a folder that is no run or has a newer format."""
        if not self.manifest.is_file():
            raise UserError(f"{self.root} is not a run folder: it has no {self.manifest.name}.")
        return check_format(read_json(self.manifest), self.manifest)


def check_format(content: Any, path: Path) -> dict[str, Any]:
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise UserError(f"{path} is damaged: it has no format_version.")
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format_version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade tf_agents_lite."
        )
    return content


def is_complete(summary: Mapping[str, Any], flags: Mapping[str, str]) -> bool:
    """Whether the summary is of a run that these flags would train no further."""
    stops = summary.get("stopped_by", {})
    stopped = any(flags.get(name) == text for name, text in stops.items())
    return stopped or summary["env_steps"] >= int(flags["num_env_steps"])
