"""The memory and the cores that this process may use, which a container or a batch job limits."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from tf_agents_lite.errors import UserError

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def free_memory() -> int:
    """In bytes."""
    limits = [*_read("", "memory.max"), *_read("memory", "memory.limit_in_bytes")]
    used = psutil.Process().memory_info().rss
    return max(0, min([psutil.virtual_memory().available, *(x[0] - used for x in limits)]))


def require_memory(needed: int, flag: str) -> None:
    if needed > (free := free_memory()):
        raise UserError(
            f"{flag} needs {needed / 2**30:,.1f} GiB, and {free / 2**30:,.1f} GiB of memory is "
            "free. Lower it."
        )


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    older = zip(_read("cpu", "cpu.cfs_quota_us"), _read("cpu", "cpu.cfs_period_us"), strict=False)
    quotas = [*_read("", "cpu.max"), *(quota + period for quota, period in older)]
    return min([cores or 1, *(math.ceil(quota / period) for quota, period in quotas if quota > 0)])


def _read(controller: str, name: str) -> Iterator[list[int]]:
    """The numbers in that file of this process's control group, and of each group above it."""
    with contextlib.suppress(OSError):
        for line in OWN_CGROUPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controller in controllers.split(","):  # Version 2 names none.
                own = Path(group.lstrip("/"))
                for folder in (own, *own.parents):
                    with contextlib.suppress(OSError, ValueError):  # "max" is no limit.
                        text = (CGROUPS / controller / folder / name).read_text()
                        yield list(map(int, text.split()))
