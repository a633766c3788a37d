import os
from collections import Counter

import pytest
from hypothesis import settings

# The tests run in parallel processes, so each keeps to one BLAS thread.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

pytest.register_assert_rewrite("monte_carlo")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run the simulations at their full size")
    parser.addoption("--file-durations", action="store_true", help="show the time of each file")


def pytest_configure(config):
    # By default each worker takes a long run of neighbouring tests. Otherwise both would compile
    # the same functions at the same time.
    asked = any("--dist" in str(word) for word in config.invocation_params.args)
    if config.getoption("dist", "no") == "load" and not asked:
        config.option.dist = "worksteal"
    config.addinivalue_line("markers", "accuracy: has two sizes, or records a figure of the docs")


@pytest.fixture
def effort(request):
    from monte_carlo import Effort  # NumPy must load after its threads are set.

    return Effort(request.config.getoption("full"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if {"effort", "record_property"} & set(item.fixturenames):
            item.add_marker("accuracy")
    if config.getoption("loadgroup", False):
        _share_out(items)


def _share_out(items):
    """Prepare for `--dist loadgroup`, which hands out each group, and each other test, in turn."""
    for item in items:
        # The users of a module's fixture stay together, so that only one worker builds it.
        fixtures = item._fixtureinfo.name2fixturedefs.values()
        if any(fixture[-1].scope == "module" for fixture in fixtures):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}-{item.path.stem}"))
    # The longest tests come first, so that short ones fill the end.
    items.sort(key=lambda item: item.path.parent.name not in ("workflow", "docs", "measurements"))


def pytest_terminal_summary(terminalreporter, config):
    if not config.getoption("file_durations"):
        return
    seconds = Counter()
    for reports in terminalreporter.stats.values():
        for report in reports:
            if isinstance(report, pytest.TestReport):
                seconds[report.nodeid.partition("::")[0]] += report.duration
    terminalreporter.section("durations by file")
    for name, duration in [*seconds.most_common(), ("in all", seconds.total())]:
        terminalreporter.line(f"{duration:7.1f} s  {name}")


@pytest.fixture(autouse=True)
def in_one_process(monkeypatch):
    """Helper processes would not see a test's patches, and the cores are busy already."""
    monkeypatch.setattr("basis_mismatch.processes._WORTHWHILE_SECONDS", float("inf"))
