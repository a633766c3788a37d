"""The claims of section IV of Bernhardt et al. (2016): BiCE under grid mismatch."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from basis_mismatch.bounds import grid
from basis_mismatch.bounds.moments import (
    generalized_gaussian_moment,
    generalized_gaussian_moment_as_printed,
)
from basis_mismatch.bounds.oracle import ecrb
from basis_mismatch.claims.claim import Claim, Estimate, decibels, mean, ratio
from basis_mismatch.kernels.sinc import Sinc
from basis_mismatch.simulation.mismatch import grid_errors
from basis_mismatch.simulation.sensing import sensing_matrix
from basis_mismatch.solvers.bice import bice
from basis_mismatch.solvers.least_squares import least_squares

# The setting of Fig. 6, on well-separated delays.
N, K, L, MISMATCH, NOISE = 50, 200, 10, 1e-3, 2e-8
DELAYS = np.arange(10.0, K, K // L)
SUPPORT = np.arange(L)
SETTING = f"N={N}, K={K}, L={L}, σe²={MISMATCH}"
# The formulas are the leading terms of a series in σe.
TAYLOR = 0.05
_TRIALS, _CHUNK = 5_000, 50


class _Experiment:
    """One sensing matrix, and BiCE's errors as the grid is drawn again and again."""

    def __init__(self, rng: Generator) -> None:
        self.rng, self.kernel = rng, Sinc(np.arange(K))
        self.sensing = sensing_matrix(rng, N, K)
        self.H, self.dH = self._dictionary(DELAYS)
        self.model = self.H, self.dH, self.sensing @ self.kernel.derivative(DELAYS, 2), SUPPORT

    def _dictionary(self, delays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        atoms, slopes = self.kernel.atoms(delays), self.kernel.derivative(delays, 1)
        return self.sensing @ atoms, self.sensing @ slopes

    def amplitudes(self) -> np.ndarray:
        return self.rng.normal(0, L**-0.5, (L, _TRIALS))

    def errors(
        self, theta: np.ndarray, noise: float, mismatch: float = MISMATCH, shape: float = 2.0
    ) -> np.ndarray:
        """θ̂ − θ, a row for each column of θ. A chunk's grids lie side by side in one matrix."""
        y = self.H @ theta + self.rng.normal(0, noise**0.5, (N, _TRIALS))
        supports = np.arange(L * _CHUNK).reshape(_CHUNK, L).T
        estimates = []
        for data in np.hsplit(y, _TRIALS // _CHUNK):
            delays = np.tile(DELAYS, _CHUNK) + grid_errors(self.rng, L * _CHUNK, mismatch, shape)
            estimates.append(bice(*self._dictionary(delays), data, supports).values)
        return (np.hstack(estimates) - theta).T


def _squares(errors: np.ndarray) -> np.ndarray:
    return np.vecdot(errors, errors)


def _bias(experiment: _Experiment) -> Iterator[Claim]:
    theta = np.resize([1.0, -1.0], L) / np.sqrt(L)
    errors = experiment.errors(np.tile(theta[:, None], _TRIALS), 0.0)
    printed = grid.bice_bias_as_printed(*experiment.model, theta, MISMATCH)
    direction = printed / np.linalg.norm(printed)
    yield Claim(
        "Result 4.1, eq. 30",
        "BiCE's bias, along the printed bias",
        SETTING,
        printed @ direction,
        grid.bice_bias(*experiment.model, theta, MISMATCH) @ direction,
        mean(errors @ direction),
        tolerance=TAYLOR,
    )


def _error(experiment: _Experiment) -> Iterator[Claim]:
    """Two draws of the grid and the noise for each θ separate the bias from the variance."""
    theta, model = experiment.amplitudes(), experiment.model
    noisy, (first, second) = (
        experiment.errors(theta, NOISE),
        (experiment.errors(theta, 0.0) for _ in range(2)),
    )
    at_60_db, noiseless = ((*model, noise, 1 / L, MISMATCH) for noise in (NOISE, 0.0))
    setting, error = f"{SETTING}, 60 dB", mean(_squares(noisy))
    for reference, printed in (
        ("Result 4.1, eq. 31", grid.bice_error_as_printed),
        ("Eq. 45", grid.bice_error_appendix_as_printed),
    ):
        values = printed(*at_60_db), grid.bice_error(*at_60_db)
        yield Claim(reference, "BiCE's error", setting, *values, error, tolerance=TAYLOR)

    floor = (_squares(first) + _squares(second)) / 2
    values = grid.bice_error_as_printed(*noiseless), grid.bice_error(*noiseless)
    yield Claim(
        "Result 4.2, eq. 34", "BiCE's floor", SETTING, *values, mean(floor), tolerance=TAYLOR
    )
    tenth = _squares(experiment.errors(theta, 0.0, MISMATCH / 10))
    yield Claim(
        "Result 4.2, eq. 34",
        "Fall of BiCE's floor, in dB, when σe² falls tenfold",
        SETTING,
        20,
        20,
        decibels(ratio(floor, tenth)),
        tolerance=0.01,
    )

    unbiased = _squares(experiment.errors(theta, NOISE, 0.0))
    values = grid.iecrb_as_printed(*at_60_db), grid.iecrb(*at_60_db)
    yield Claim(
        "Lemma 4.3, eq. 36",
        "I-ECRB, as the squared bias plus the variance from noise",
        setting,
        *values,
        mean(np.vecdot(first, second) + unbiased),
        tolerance=TAYLOR,
    )
    yield Claim(
        "Result 4.5", "BiCE's error, against the I-ECRB", setting, *values, error, "at least"
    )
    F, _ = grid.bice_gains(*model)
    yield Claim(
        "Section V-B, Fig. 6",
        "SNR in dB at which mismatch and noise add equal errors",
        SETTING,
        20,
        10 * np.log10(F / N / grid.bice_error(*noiseless)),
        decibels(ratio(unbiased / NOISE / N, floor)),
        tolerance=0.01,
    )


def _gap(experiment: _Experiment) -> Iterator[Claim]:
    theta = experiment.amplitudes()
    for shape, law in (1.0, "Laplace"), (2.0, "Gaussian"), (np.inf, "uniform"):
        first, second = (experiment.errors(theta, 0.0, shape=shape) for _ in range(2))
        arguments = (*experiment.model, 1 / L, MISMATCH, shape)
        yield Claim(
            "Result 4.5, eqs 38–39",
            "BiCE's error less the I-ECRB, as its variance from the grid",
            f"{SETTING}, {law} errors",
            grid.efficiency_gap_as_printed(*arguments),
            grid.efficiency_gap(*arguments),
            mean(_squares(first - second) / 2),
            tolerance=TAYLOR,
        )


def _without_mismatch(experiment: _Experiment) -> Iterator[Claim]:
    noise, setting = 0.02, f"N={N}, K={K}, L={L}, σe²=0, 0 dB"
    H, theta = experiment.H, experiment.amplitudes()
    y = H @ theta + experiment.rng.normal(0, noise**0.5, (N, _TRIALS))
    estimates = bice(H, experiment.dH, y, SUPPORT).values
    slope = ratio(np.vecdot(estimates.T, theta.T), _squares(theta.T))
    yield Claim("Remark 4.4", "Slope of BiCE's estimate against θ", setting, 1, 1, slope)
    arguments = (*experiment.model, noise, 1 / L, 0.0)
    values = grid.iecrb_as_printed(*arguments), grid.iecrb(*arguments)
    error = mean(_squares((estimates - theta).T))
    yield Claim("Remark 4.4", "BiCE's error, against the I-ECRB", setting, *values, error)
    bound = ecrb(H, SUPPORT, noise)
    plain = mean(_squares((least_squares(H, y, SUPPORT).values - theta).T))
    yield Claim("Eq. 37", "Error of least squares, against the ECRB", setting, bound, bound, plain)
    yield Claim(
        "Eq. 37", "BiCE's error, against the ECRB", setting, bound, bound, error, "at least"
    )


def _moments(rng: Generator) -> Iterator[Claim]:
    reference, setting = "Section IV-C", "Laplace errors, σe²=1"
    fourth = mean(rng.laplace(0, 0.5**0.5, 400_000) ** 4)
    corrected = generalized_gaussian_moment(4, 1.0, 1.0)
    printed = generalized_gaussian_moment_as_printed(4, 1.0, 1.0)
    yield Claim(reference, "m₄, by the formula for any order", setting, printed, corrected, fourth)
    yield Claim(reference, "m₄, as kₛσe⁴", setting, corrected, corrected, fourth)
    variance = mean(rng.uniform(-0.5, 0.5, 100_000) ** 2)
    deviation = Estimate(variance.value**0.5, variance.stderr / 2 / variance.value**0.5)
    quantity = "σe of uniform errors that fill a grid cell"
    yield Claim(reference, quantity, "d=1", 1 / 6, 12**-0.5, deviation)


def claims(rng: Generator) -> Iterator[Claim]:
    """Eqs 30 to 39."""
    experiment = _Experiment(rng)
    for part in _bias, _error, _without_mismatch, _gap:
        yield from part(experiment)
    yield from _moments(rng)
