"""The noise's spectrum along an axis of regular samples, which may have gaps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import Filter, Role, Whitener, frozen, no_values
from basis_mismatch.observation.noise.samples import Samples
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.score import COEFFICIENT, PARAMETER
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.term import COLOURED, Findings, Term

# The order is at most this, and one for each so many samples. It stops rising when so many further
# coefficients have not paid.
_HIGHEST_ORDER, _SAMPLES_AN_ORDER, _PATIENCE = 64, 8, 8
# A resonance of the noise dies away at least this many times within the record. Its peak is then
# three bins wide, and cannot pass for a component.
_DECAYS = 10


@frozen
class Autoregression(Term, Filter):
    """Its `reflections` are complex if the data are, and are found by Burg's method (1967)."""

    reflections: NDArray = no_values()

    @classmethod
    def blanks(cls, setup: Setup) -> list[Self]:
        return [cls(axis=axis) for axis in setup.axes if suits_autoregression(setup, axis)]

    def price(self, earlier: Sequence[Role]) -> float:
        return PARAMETER + COEFFICIENT * self.reflections.view(float).size

    def operator(self, samples: Samples, outliers: NDArray) -> Whitener:
        """Each run of samples starts at order zero."""
        from basis_mismatch.observation.noise.filters import banded

        width, most = samples.width, len(self.reflections)
        shrinkage = np.r_[np.cumsum(np.log1p(-(np.abs(self.reflections[::-1]) ** 2)))[::-1], 0]
        polynomials = predictors(self.reflections) * np.exp(shrinkage / 2)[:, None]
        taps = np.zeros((most + 1, width, width * (most + 1)))
        taps[:, :, ::width] = polynomials.real[:, None]
        if width == 2:
            taps[:, 0, 1:-1:2], taps[:, 1, 1::2] = -polynomials.imag[:, 1:], polynomials.imag
        orders = np.minimum(_runs(samples, outliers), most)
        choices = (width * orders[:, None] + np.arange(width)).ravel()
        arguments = samples.order, taps.reshape(-1, taps.shape[-1]), choices

        def apply(rows: NDArray, transpose: bool) -> NDArray:
            return banded(np.ascontiguousarray(rows), *arguments, transpose)

        return Whitener(apply, -width * float(shrinkage[orders].sum()), 4 * width * most)

    def dense(self, samples: Samples, outliers: NDArray) -> NDArray:
        spectrum = np.abs(np.fft.fft(predictors(self.reflections)[-1], 2**14)) ** -2
        ranks, runs = np.argsort(samples.turns), np.cumsum(_runs(samples, outliers) == 0)
        joined = runs[ranks, None] == runs[ranks]
        return joined * np.fft.ifft(spectrum)[ranks[:, None] - ranks]

    def evidence(self, residuals: Residuals) -> NDArray:
        noise, rows = residuals.whitening.noise, residuals.values.shape[1]
        gains = burg(residuals.values, noise, self.axis)[1] * residuals.setup.snapshots / rows
        return (gains - noise.samples.width * COEFFICIENT).cumsum(1) - PARAMETER

    def propose(self, fit: Mixture, quick: bool) -> Iterator[Noise]:
        model, rest = fit.problem.model, fit.noise.replacing(self)
        values = (rest.whiten if rest.filters else fit.noise.innovations)(fit.misfit)
        found, gains = (each[0] for each in burg(model.from_rows(values)[None], rest, self.axis))
        order = int(np.r_[PARAMETER, (gains - model.width * COEFFICIENT).cumsum()].argmax())
        found = _blunted(
            found[:order] if model.is_complex else found[:order].real.copy(), model.size
        )
        yield rest.plus(replace(self, reflections=found)) if len(found) else rest

    def describe(self, fit: Mixture, findings: Findings) -> None:
        findings.notes.append(COLOURED)
        findings.estimated += self.reflections.view(float).size


def is_spectrum(model: Observation) -> bool:
    """Whether these are counts, which are independent, or peaks: any colour is then a baseline."""
    return model.tails is not None or model.kernel.positive


def suits_autoregression(setup: Setup, axis: int | None = None) -> bool:
    if not setup.shows_colour(axis) or is_spectrum(setup.model):
        return False
    return bool(setup.stated.noise.samples.along(axis).follows.mean() > 0.5)


def _runs(samples: Samples, outliers: NDArray) -> NDArray:
    """For each measurement in turn, how many before it an autoregression can use."""
    good = np.ones(len(samples.stated), bool)
    good[outliers] = False
    good, steps = good[samples.turns], np.arange(len(good))
    joined = samples.follows & good & np.roll(good, 1)
    return steps - np.maximum.accumulate(np.where(joined, 0, steps))


def burg(
    values: NDArray, noise: Noise, axis: int | None = None, order: int | None = None
) -> tuple[NDArray, NDArray]:
    """For records (B, T, N), the reflection coefficients and the log likelihood that each gains.

    Both are (B, order). Unless the order is given, they are zero once several have not paid.
    """
    from basis_mismatch.observation.noise.lattice import lattice

    samples = noise.samples.along(axis)
    most = min(_HIGHEST_ORDER, len(samples.stated) // _SAMPLES_AN_ORDER)
    limits = (most, _PATIENCE) if order is None else (order, order)
    values, runs = values[..., samples.turns], _runs(samples, noise.outliers)
    parts = np.ascontiguousarray(np.stack([values.real, values.imag], 1))
    found = lattice(parts, runs, *limits, COEFFICIENT, PARAMETER / samples.width)
    return found[0] + 1j * found[1], samples.width * found[2]


def predictors(reflections: NDArray) -> NDArray:
    """Row p holds the prediction error filter of order p, by Levinson's recursion."""
    rows = np.zeros((len(reflections) + 1,) * 2, reflections.dtype)
    rows[:, 0] = 1
    for p, reflection in enumerate(reflections, 1):
        rows[p, 1 : p + 1] = rows[p - 1, 1 : p + 1] + reflection * rows[p - 1, p - 1 :: -1].conj()
    return rows


def _blunted(reflections: NDArray, size: int) -> NDArray:
    """The autoregression with its sharpest resonances widened."""
    poles, radius = np.roots(predictors(reflections)[-1]), 1 - _DECAYS / size
    # In real data, zero frequency holds no component.
    sharp = (np.abs(poles) > radius) & (np.iscomplexobj(reflections) | (np.angle(poles) != 0))
    if not sharp.any():
        return reflections
    poles[sharp] *= radius / np.abs(poles[sharp])
    taps, found = np.poly(poles), []
    while len(taps) > 1 and abs(last := taps[-1]) < 1:  # Levinson's recursion, backwards.
        found.append(last if np.iscomplexobj(reflections) else last.real)
        taps = (taps[:-1] - last * taps[:0:-1].conj()) / (1 - abs(last) ** 2)
    return np.array(found[::-1] if len(taps) == 1 else [], reflections.dtype)
