"""Which samples may stand for a regular clock."""

import numpy as np
import pytest
from kernels.cases import K

from basis_mismatch.kernels.clock import regular_clock


@pytest.mark.parametrize(("step", "start"), [(1, 0), (1 / 44100, 0), (0.1, 1.7e9), (-0.003, 5)])
@pytest.mark.parametrize("size", [100, 2_000_000])
def test_regular_samples_have_no_other_reading(size, step, start):
    assert regular_clock(K.Sinusoid(start + step * np.arange(size))) is None


@pytest.mark.parametrize(("rate", "decimals"), [(44100, 5), (300, 3), (100, 1)])
def test_a_rounded_clock_has_its_rate(rate, decimals):
    clock = regular_clock(K.Sinusoid(np.round(np.arange(5000) / rate, decimals)))
    assert clock.step == pytest.approx(1 / rate, rel=1e-5)
