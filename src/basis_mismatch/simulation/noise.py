"""Noise that is not white and Gaussian."""

import numpy as np


def heavy_tailed(rng: np.random.Generator, noise: np.ndarray, degrees: float) -> np.ndarray:
    """Gaussian `noise` as Student's t of the same variance, for more than 2 degrees of freedom."""
    return noise * np.sqrt((degrees - 2) / rng.chisquare(degrees, noise.shape))


def coloured(noise: np.ndarray, correlation: float) -> np.ndarray:
    """White `noise` as a stationary first-order autoregression along its last axis."""
    from scipy.signal import lfilter

    steps = noise * np.sqrt(1 - correlation**2)
    steps[..., 0] = noise[..., 0]
    return lfilter([1.0], [1.0, -correlation], steps)


def quantised(y: np.ndarray, bits: int) -> np.ndarray:
    """Each real value at the nearest of 2^bits even levels, which span its record's largest."""
    values = np.ascontiguousarray(y).view(float)
    levels = 2 ** (bits - 1)
    step = np.abs(values).max() / levels
    return (step * (np.floor(values / step).clip(-levels, levels - 1) + 0.5)).view(y.dtype)
