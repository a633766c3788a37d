"""Whether a plan's results have room."""

import shutil
from pathlib import Path


def check_space(needed: float, results: Path) -> None:
    """Refuse so many bytes if they would not fit. What `results` holds may be those very ones."""
    free = shutil.disk_usage(next(filter(Path.exists, (results, *results.parents)))).free
    if needed > free:
        free += sum(path.lstat().st_size for path in results.rglob("*"))
    if needed > free:
        raise ValueError(
            f"its estimates and tables would bring the results to about {_megabytes(needed)}, "
            f"and the disk has room for {_megabytes(free)}; lower `trials`, or run it elsewhere"
        )


def _megabytes(size: float) -> str:
    return f"{size / 1e6:,.{0 if size > 1e7 else 2}f} MB"
