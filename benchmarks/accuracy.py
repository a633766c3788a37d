"""Measure the accuracy figures of the docs, by running the tests' simulations at full size.

Usage: python -m benchmarks.accuracy [PYTEST ARGUMENTS], such as `-n 2`, `-k crowd` or a file.
"""

import sys
from typing import Any

import pytest


class Figures:
    """Prints what each test recorded."""

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("figures")
        reports = terminalreporter.getreports("passed") + terminalreporter.getreports("failed")
        for report in sorted(reports, key=lambda report: report.nodeid):
            for name, value in report.user_properties:
                terminalreporter.line(f"{report.nodeid.partition('@')[0]}: {name}: {value}")


def main() -> int:
    options = ["-q", "--full", "-m", "accuracy", "--dist", "loadgroup"]
    return pytest.main([*options, *sys.argv[1:]], plugins=[Figures()])


if __name__ == "__main__":
    sys.exit(main())
