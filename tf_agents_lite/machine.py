"""The memory and the cores that this process may use, which a container or a batch job limits."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

import psutil

from tf_agents_lite.errors import UserError

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
MEMORY_SHARE = "TFAL_MEMORY_SHARE"  # The bytes that `reproduce` leaves each of its runs.
# By controller, for versions 2 and 1: the limit, the usage, and the lines of memory.stat on files.
_MEMORY_FILES = {
    "": ("memory.max", "memory.current", "(in)?active_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_(in)?active_file"),
}


def free_memory() -> int:
    """In bytes. What the other processes of a control group use is not free either."""
    own, left = psutil.Process().memory_info().rss, [psutil.virtual_memory().available]
    for controller, (limit, usage, cache) in _MEMORY_FILES.items():
        for folder in _groups(controller):
            with contextlib.suppress(OSError, ValueError):  # "max" is no limit.
                left.append(
                    int((folder / limit).read_text()) - max(own, _used(folder, usage, cache))
                )
    if MEMORY_SHARE in os.environ:
        left.append(int(os.environ[MEMORY_SHARE]) - own)
    return max(0, min(left))


def require_memory(needed: int, flag: str) -> None:
    if needed > (free := free_memory()):
        shared = MEMORY_SHARE in os.environ
        raise UserError(
            f"{flag} needs {needed / 2**30:,.1f} GiB, and {free / 2**30:,.1f} GiB of memory is "
            f"free{' for each run. Lower it, or --jobs.' if shared else '. Lower it.'}"
        )


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    older = zip(_read("cpu", "cpu.cfs_quota_us"), _read("cpu", "cpu.cfs_period_us"), strict=False)
    quotas = [*_read("", "cpu.max"), *(quota + period for quota, period in older)]
    return min([cores or 1, *(math.ceil(quota / period) for quota, period in quotas if quota > 0)])


def _used(group: Path, usage: str, cache: str) -> int:
    """Without the cache of files, which the kernel gives back."""
    with contextlib.suppress(OSError, ValueError):
        used = int((group / usage).read_text())
        with contextlib.suppress(OSError):
            counts = map(str.split, (group / "memory.stat").read_text().splitlines())
            used -= sum(int(count) for name, count in counts if re.fullmatch(cache, name))
        return used
    return 0


def _read(controller: str, name: str) -> Iterator[list[int]]:
    """The numbers in that file of each group."""
    for folder in _groups(controller):
        with contextlib.suppress(OSError, ValueError):  # "max" is no limit.
            yield list(map(int, (folder / name).read_text().split()))


def _groups(controller: str) -> Iterator[Path]:
    """This process's control group, and each group above it."""
    with contextlib.suppress(OSError):
        for line in OWN_CGROUPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controller in controllers.split(","):  # Version 2 names none.
                own = Path(group.lstrip("/"))
                yield from (CGROUPS / controller / folder for folder in (own, *own.parents))
