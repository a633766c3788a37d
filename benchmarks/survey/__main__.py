"""Print the survey's tables: `python -m benchmarks.survey [PART…] [--only REGEX]`."""

import argparse
import importlib
import os

PARTS = "kernels", "estimators", "bounds", "readers"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.survey", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--only", default="", help="the rows whose name matches a regex")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part is named {unknown.pop()!r}; there are {', '.join(PARTS)}")
    # The libraries read these as they load.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    for name in arguments.parts or PARTS:
        part = importlib.import_module(f"benchmarks.survey.{name}")
        print(f"\n| {' | '.join(part.COLUMNS)} |\n{'|---' * len(part.COLUMNS)}|")
        for row in part.rows(arguments.only):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
