"""Time the solvers against their peers, and print the tables of docs/performance.md."""

import argparse
import importlib
import os
import platform
from importlib.metadata import version

PARTS = (
    "shared",
    "fresh",
    "fields",
    "refined",
    "subspace",
    "atomic_norm",
    "frames",
    "threaded",
    "matrix_free",
    "command",
)
PACKAGES = ("numpy", "scipy", "numba", "spams-bin", "scikit-learn", "spgl1", "skglm", "pylops")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--only", default="", help="races whose 'task (N, K, L)' matches a regex")
    parser.add_argument("--seconds", type=float, default=2.0, help="time to spend on each race")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part is named {unknown.pop()!r}; there are {', '.join(PARTS)}")

    # The libraries read these as they load.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    os.environ.pop("NUMBA_NUM_THREADS", None)
    from benchmarks.race import Referee

    print(
        f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, ",
        end="",
    )
    print(", ".join(f"{name} {version(name)}" for name in PACKAGES))
    for name in arguments.parts or PARTS:
        referee = Referee(arguments.seconds, arguments.only)
        part = importlib.import_module(f"benchmarks.{name}")
        part.run(referee)
        print(f"\n### {part.TITLE}\n\n{referee.table()}", flush=True)


if __name__ == "__main__":
    main()
