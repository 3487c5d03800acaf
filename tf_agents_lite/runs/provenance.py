"""The code and the machine that produced a result."""

import contextlib
import functools
import importlib.metadata
import os
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import tf_agents_lite

# Module to distribution, for the packages whose version can change a result.
_PACKAGES = {
    name: name for name in ("tensorflow", "keras", "numpy", "gymnasium", "pettingzoo", "mujoco")
} | {
    "tensorflow_probability": "tensorflow-probability",
    "ale_py": "ale-py",
    "pyspiel": "open_spiel",
}


def provenance() -> dict[str, Any]:
    versions = {"tf_agents_lite": tf_agents_lite.__version__, "python": platform.python_version()}
    for module, distribution in _PACKAGES.items():
        if module in sys.modules:
            with contextlib.suppress(importlib.metadata.PackageNotFoundError):
                versions[distribution] = importlib.metadata.version(distribution)
    hardware = {"cpu": _processor(), "cores": os.cpu_count(), "system": platform.system()}
    return {"commit": commit(), "versions": versions, "hardware": hardware, "device": device()}


def device() -> str:
    """Where TensorFlow places the networks."""
    import tensorflow as tf

    gpus = tf.config.get_visible_devices("GPU")
    if not gpus:
        return "CPU"
    return f"GPU 0 ({tf.config.experimental.get_device_details(gpus[0]).get('device_name')})"


def commit() -> str | None:
    """The commit of the checkout that this package runs from, if it is one."""
    return _git("describe", "--always", "--dirty", "--exclude=*")


@functools.cache  # The code that runs is that of the start.
def uncommitted_changes() -> str | None:
    return _git("diff", "HEAD", "--", "tf_agents_lite/*.py")


def _git(*arguments: str) -> str | None:
    checkout = Path(tf_agents_lite.__file__).resolve().parent.parent
    if not (checkout / ".git").exists():
        return None
    try:
        done = subprocess.run(["git", "-C", checkout, *arguments], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout.decode(errors="replace").strip()


def _processor() -> str:
    with contextlib.suppress(OSError):
        if named := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return named[1]
    return platform.processor() or platform.machine()
