"""The small forms of the simulations can fail, and the benchmark runs the full ones."""

import subprocess
import sys

import numpy as np
import pytest
from checkout import ROOT
from monte_carlo import Effort

SMALL, FULL = Effort(full=False), Effort(full=True)


def fails(check, *arguments):
    try:
        check(*arguments)
    except AssertionError:
        return True
    return False


@pytest.mark.parametrize(("excess", "least", "most"), [(1, 0, 0.01), (0.25, 0.99, 1), (3, 0.99, 1)])
def test_a_small_run_tells_an_efficient_estimator_from_another(excess, least, most):
    runs = excess * np.random.default_rng(0).chisquare(1, (500, 25, 3))
    assert least <= np.mean([fails(SMALL.assert_on_bound, run, 0.1) for run in runs]) <= most


def test_one_gross_error_buys_no_tolerance():
    assert fails(SMALL.assert_on_bound, [1] * 24 + [100], 1)


def test_only_a_small_run_may_pass_a_limit_by_chance():
    ratios, events = np.tile([0.2, 2.6], 10), np.arange(100) < 5
    assert fails(FULL.assert_on_bound, ratios, 1) and not fails(SMALL.assert_on_bound, ratios, 1)
    assert fails(FULL.assert_rare, events, 0.04, 0.01)
    assert not fails(FULL.assert_rare, events, 0.05, 0.01)
    assert not fails(SMALL.assert_rare, events, 0.04, 0.01)
    assert fails(SMALL.assert_rare, np.arange(100) < 6, 0.04, 0.01)


@pytest.mark.slow
def test_the_benchmark_prints_a_figure_at_full_size():
    test = "tests/pursuit/test_kernels.py::test_errors_meet_the_joint_bound[table]"
    command = [sys.executable, "-m", "benchmarks.accuracy", test, "--file-durations"]
    output = subprocess.check_output(command, cwd=ROOT, text=True)
    counts = output.partition(f"{test}: figure: ")[2].partition("array([")[2].partition("]")[0]
    assert sum(map(int, counts.split(","))) == 60
    assert " s  tests/pursuit/test_kernels.py\n" in output
