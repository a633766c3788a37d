"""OMP for snapshots that share their support."""

import numpy as np

from basis_mismatch.solvers.joint_omp import joint_omp
from basis_mismatch.solvers.omp import omp


def test_one_snapshot_is_plain_omp():
    rng = np.random.default_rng(0)
    H, y = rng.standard_normal((20, 40, 2)) @ [1, 1j] * rng.random(40), rng.standard_normal(20)
    for stop in ({"sparsity": 6}, {"residual_norm": 2.0}):
        found = joint_omp(H, y[:, None], **stop).coefficients[:, 0]
        np.testing.assert_allclose(found, omp(H, y, **stop).coefficients, atol=1e-10)


def test_snapshots_find_a_support_that_one_cannot():
    rng = np.random.default_rng(0)
    H, x = rng.standard_normal((16, 40)), np.zeros((40, 200))
    x[::8] = rng.standard_normal((5, 200))
    np.testing.assert_allclose(joint_omp(H, H @ x, 5).coefficients, x, atol=1e-10)
    assert (abs(omp(H, H @ x, 5).coefficients - x).max(axis=0) > 0.01).mean() > 0.2
