"""Move all components together to the nearest best fit."""

import numpy as np
from numpy.linalg import LinAlgError

from basis_mismatch.pursuit.mixture import STEP, Mixture


def refine(mixture: Mixture, tolerance: float, slack: float = 0.0, steps: int = 40) -> Mixture:
    """Take trust-region steps until the next would gain less than `tolerance` noise variances.

    With `slack`, stop as soon as the mixture's `outlook` can stand in for the converged fit.
    """
    trust, last = 1.0, np.inf
    for _ in range(steps if mixture.count else 0):
        step, fall, _ = mixture.next_step if trust == 1 else mixture.step(trust)
        level = mixture.cost / mixture.dof
        if fall < max(tolerance * level, mixture.record.floor * 1e-6):
            break
        if slack and mixture.is_linear(slack):
            break
        # Under a prior the last step is tiny, and not worth evaluating the kernel for.
        region = mixture.record.region
        tiny = region.grid_std and not region.period and np.abs(step).max() < 1e-3
        linear = bool(tiny and len(step) == mixture.count and mixture.is_linear(tolerance / 100))
        try:
            trial = mixture.moved(step, linear)
        except LinAlgError:
            trial = mixture
        # The last steps gain less than rounding hides, and are good for as long as they shrink.
        if trial.cost < mixture.cost or (fall < min(1e-8 * level, last) and trial is not mixture):
            poor = mixture.cost - trial.cost < 0.25 * fall and fall > 1e-8 * level
            mixture, last = trial, fall
            if not poor:
                trust = min(1.0, 2 * trust)
                continue
        elif fall < max(1e-8 * level, mixture.record.floor):
            break
        used = np.abs(step).reshape(-1, mixture.count) * np.sqrt(mixture.inflation) / STEP
        trust = 0.4 * min(trust, used.max())
    return mixture
