"""How much memory this process may use."""

from collections.abc import Iterator
from pathlib import Path

import psutil


def usable_memory(root: Path = Path("/")) -> int:
    """The machine's memory in MB, or less where a container or a batch system sets a limit."""
    return min([psutil.virtual_memory().total, *_cgroup_limits(root)]) // 10**6


def _cgroup_limits(root: Path) -> Iterator[int]:
    """The limits, in bytes, of our control group and of those above it, in version 1 or 2."""
    groups = root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount, name = root / "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):
            mount, name = root / "sys/fs/cgroup/memory", "memory.limit_in_bytes"
        else:
            continue
        own = Path(group.lstrip("/"))
        for file in (mount / folder / name for folder in (own, *own.parents)):
            if file.exists() and (limit := file.read_text().strip()) != "max":
                yield int(limit)
