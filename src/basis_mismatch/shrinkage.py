"""What a dictionary with unstructured errors says about the true one."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import polygamma

# Standard deviations by which a statistic must stand out before it is believed.
SIGNIFICANCE = 4.0


def shrinkage(H: NDArray, mismatch_variance: float) -> NDArray[np.float64]:
    """The factor ρ of each column: given H̃ = H + E, the true H has mean ρH̃ and variance ρσe².

    For true entries of variance h, ρ = h/(h + σe²), which is 1/(1 + Nσe²) when h = 1/N. Here
    h + σe² is read from H̃: from all of it when the column norms differ no more than chance
    allows, and otherwise column by column.
    """
    N, K = H.shape
    if mismatch_variance == 0:
        return np.ones(K)
    power = np.mean(np.abs(H / np.sqrt(mismatch_variance)) ** 2, axis=0)
    shape = N if np.iscomplexobj(H) else N / 2  # of the gamma law of a column's power
    resolution = 1 / np.sqrt(shape * K)
    if power.mean() < 1 - SIGNIFICANCE * resolution:
        raise ValueError(
            f"mismatch_variance ({mismatch_variance:g}) is the variance of each entry's error, "
            f"so it cannot exceed the mean square of H ({power.mean() * mismatch_variance:g})"
        )
    chance = polygamma(1, shape) * (1 + SIGNIFICANCE * np.sqrt(2 / K))
    if power.all() and np.var(np.log(power)) <= chance:
        power = np.full(K, power.mean())
    else:
        resolution = 1 / np.sqrt(shape)
    return 1 - 1 / np.maximum(power, 1 + resolution)
