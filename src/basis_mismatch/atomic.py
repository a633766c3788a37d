"""Writing files so that a reader sees the old ones or the new ones, never half of either."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic(*paths: Path) -> Iterator[list[Path]]:
    """Yield a temporary path beside each target; rename them all, in order, on success.

    A temporary keeps its target's suffix, for writers that choose a format by it.
    """
    temporaries = []
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporaries.append(path.with_name(f".partial-{os.getpid()}-{path.name}"))
    try:
        yield temporaries
        for temporary, path in zip(temporaries, paths, strict=True):
            temporary.replace(path)
    finally:
        for temporary in temporaries:
            temporary.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """Delete what killed writers left below `folder`. No writer may be at work there."""
    for path in folder.rglob(".partial-*"):
        path.unlink(missing_ok=True)
