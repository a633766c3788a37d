"""A gain that all components share, along any axis: of sensors, of chirps, or across a band.

Each index has the gain (1 + γ)·exp(iψ), before any sensing matrix.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import frozen, no_values
from basis_mismatch.observation.observation import Observation
from basis_mismatch.observation.sensors import TOLERANCES
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.refine import refine
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.effects import Groups, RandomEffects, refitted
from basis_mismatch.pursuit.terms.residuals import Residuals, separate_gain
from basis_mismatch.pursuit.terms.term import Findings

# The most samples along an axis whose errors are fitted one by one, at a cost that grows with their
# cube, and the most values of the derivatives in them.
_MOST_SAMPLES, _MOST_SLOPES = 256, 2**24
# Those in one tuple have one variance, as the two parts of a complex gain do.
_GROUPINGS: list[Groups] = [((0, 1),), ((0,),), ((1,),), ((0,), (1,))]
# The most cosines in a smooth gain, and the fewest values of data for each.
_WAVES, _VALUES_A_WAVE = 64, 16
# A line is alone if all others have less than this share of its energy.
_ALONE = 0.005
# A weak component within so many cells of a line may be made by its gain.
_SIDEBAND = 8


def has_few_samples(setup: Setup) -> bool:
    """Whether the errors of each sample can be parameters."""
    return len(setup.model.kernel.samples) <= _MOST_SAMPLES


def worded(kind: int, size: float) -> str:
    """A clause on an error of each sample's gain, phase or place."""
    texts = f"' gains differ by {100 * size:.2g}%", f"' phases differ by {size:.2g} rad"
    return "the samples" + (texts[kind] if kind < 2 else f" are out of place by {size:.2g}")


def sample_gain(
    residuals: Residuals, slopes: NDArray, axis: int | None, stretches: int = 0
) -> NDArray:
    """What a random multiple of `slopes` (B, R, M) at each index, or in stretches, gains."""
    model, noise = residuals.whitening.model, residuals.whitening.noise
    kernel, back = model.kernel, residuals.at_samples(residuals.values)
    weights = 1 / noise.white[:: model.width]
    weights = weights if model.sensing is None else weights @ np.abs(model.sensing) ** 2
    slopes = slopes if model.is_complex else slopes.real
    products, norms = (slopes.conj() * back).real.sum(1), (np.abs(slopes) ** 2).sum(1) * weights
    if (
        noise.is_coloured
    ):  # Whitening scales a smooth change as it does the signal, and a rough one as the noise.
        own, usual = (
            (residuals.whitened(slopes), norms)
            if stretches
            else (back, weights * back[0].size / len(weights))
        )
        norms *= (
            np.vdot(own, own).real
            / usual.sum()
            / (1 if stretches else residuals.level * model.width)
        )
    products, norms = kernel.sums(np.array([products, norms]), axis)
    if stretches:
        order = np.argsort(kernel.along(axis).samples)
        starts = np.arange(stretches) * len(order) // stretches
        products, norms = np.add.reduceat(np.array([products, norms])[..., order], starts, 2)
    return separate_gain(products, norms, residuals.level) - PARAMETER


@frozen
class Gains(RandomEffects):
    """`values` are γ and ψ at each index."""

    @classmethod
    def blanks(cls, setup: Setup) -> Iterator[Self]:
        """In one snapshot each sample's own error occurs once, and is noise."""
        model, known, free = setup.model, setup.known_errors[:2], setup.unknown_errors[:2]
        once = setup.snapshots == 1 and (model.sensing is None or not known.any())
        axes = [None] if setup.known_errors.any() else setup.axes
        for axis in axes if free.any() or known.any() else ():
            count = len(model.kernel.along(axis).samples)
            small = count <= _MOST_SAMPLES and count * model.length <= _MOST_SLOPES / 2
            if small and not (axis is None and once):
                profile = np.outer(free | (known > 0), np.ones(count))
                yield cls(axis=axis, profile=profile, known=known)

    @property
    def _free(self) -> NDArray:
        return np.flatnonzero(self.profile.any(1) & (self.known == 0))

    def priors(self) -> Iterable[Self]:
        return [replace(self, groups=g) for g in _GROUPINGS if set().union(*g) <= set(self._free)]

    @property
    def _units(self) -> NDArray:
        """What a unit of each value adds at each index."""
        return np.eye(self.values.shape[1])

    def apply(self, model: Observation) -> None:
        gain, phase = self.values @ self._units
        gains = (1 + gain) * np.exp(1j * phase) if phase.any() else 1 + gain
        model.gains = {**model.gains, self.axis: model.gains.get(self.axis, 1) * gains}

    def gain_slopes(self) -> NDArray:
        units = self._units
        gains = units[self.used[0]] / (1 + self.values[0] @ units)
        return np.concatenate([gains, 1j * units[self.used[1]]])

    def slopes(self, model: Observation, parameters: NDArray, amplitudes: NDArray) -> NDArray:
        factors = self.gain_slopes() if model.parts == 2 else self.gain_slopes().real
        signal = model.received(model.emitted(parameters, amplitudes))
        return model.kernel.spread(factors, self.axis)[:, None] * signal

    def evidence(self, residuals: Residuals) -> NDArray:
        return self._evidence(residuals, 0)

    def _evidence(self, residuals: Residuals, stretches: int) -> NDArray:
        signal = residuals.signal()
        each = (1j * signal if kind else signal for kind in self._free)
        gains = [sample_gain(residuals, slopes, self.axis, stretches) for slopes in each]
        return np.sum(gains, 0) + PARAMETER * (len(gains) - 1) + 0 * residuals.level

    def describe(self, fit: Mixture, findings: Findings) -> None:
        where = "" if self.axis is None else f" along axis {self.axis}"
        for kind in np.flatnonzero(self.used.any(1)).tolist():
            name, size = TOLERANCES[kind], self.spread(fit, kind)
            findings.sizes[name] = float(np.hypot(findings.sizes.get(name, 0), size))
            findings.errors += [worded(kind, size) + where] * (kind in self._free)


@frozen
class SmoothGains(Gains):
    """`values` are the coefficients of γ and ψ on some `waves`, of so many `half_cycles`."""

    waves: NDArray = no_values()
    half_cycles: NDArray = no_values()

    @classmethod
    def blanks(cls, setup: Setup) -> Iterator[Self]:
        model = setup.model
        for axis in setup.axes if setup.learns_kernel else ():
            kernel = model.kernel.along(axis)
            count = min(_WAVES, len(kernel.samples) // 2, model.size // _VALUES_A_WAVE)
            count = min(count, _MOST_SLOPES // (16 * model.length))
            if kernel.is_wave and count > 1:
                waves, half_cycles = _slow_waves(kernel, count)
                profile = np.ones((2, len(waves)))
                yield cls(axis=axis, profile=profile, waves=waves, half_cycles=half_cycles)

    def priors(self) -> Iterator[Self]:
        """The spectrum falls as a power law, or is level over the first few cycles."""
        k = self.half_cycles
        for profile in 1 / k, 1 / k**2, 1 / np.hypot(k**2 / 400, 1 + (k / 5) ** 4) + 0.03 / k**2:
            for groups in _GROUPINGS[:3]:
                yield replace(self, profile=np.array([profile, profile]), groups=groups)

    def starts(self, fit: Mixture) -> Iterable[Self]:
        """One line alone is better served by an envelope, where it can have one."""
        setup = fit.problem.setup
        first, *others = fit.plain_energies[fit.dominant]
        alone = setup.can_be_coloured and setup.snapshots == 1 and sum(others) < _ALONE * first
        return [] if alone else super().starts(fit)

    def absorbing(self, fit: Mixture) -> Iterator[Mixture]:
        """The weak neighbours of all lines at once, which a shared gain makes alike."""
        energies = fit.plain_energies
        sidebands = ((fit.apart < _SIDEBAND) & (energies > 5 * energies[:, None])).any(1)
        if sidebands.sum() > 1 and not sidebands.all():
            rest = fit.minus(sidebands)
            rest = refine(rest.under(rest.noise.uncoloured), 1, 5)
            for _ in range(3):  # A large gain is found in steps.
                rest = next((refine(rest.under(n), 1, 5) for n in self.propose(rest, False)), rest)
            yield rest

    def imposed(self, fit: Mixture) -> Noise:
        """A drift of the phase moves every line, and cannot be seen. A random walk has the most."""
        terms = [term for term in fit.noise.like(self) if term.used[1].any()]
        if not terms:
            return super().imposed(fit)
        profile = np.array([terms[0].profile[0], 1 / self.half_cycles])
        groups = _GROUPINGS[3 if terms[0].used[0].any() else 2]
        return refitted(fit, terms[0], [replace(terms[0], profile=profile, groups=groups)])[1]

    @property
    def _units(self) -> NDArray:
        return self.waves

    def evidence(self, residuals: Residuals) -> NDArray:
        return self._evidence(residuals, min(16, self.waves.shape[1] // 2))

    def describe(self, fit: Mixture, findings: Findings) -> None:
        size, where = self.change(fit), "" if self.axis is None else f" along axis {self.axis}"
        findings.sizes["envelope"] = float(np.hypot(findings.sizes.get("envelope", 0), size))
        findings.errors.append(
            f"all components share a gain that varies by {100 * size:.2g}%{where}"
        )


def _slow_waves(kernel: Kernel, count: int) -> tuple[NDArray, NDArray]:
    """Waves without a mean, so that an amplitude is a line's mean, and their half cycles.

    Damped lines get sines, which start at zero, so that an amplitude stays a line's area. They also
    get quick drops, as broad wings give, which count as the slowest sine does.
    """
    x, start = kernel.samples, kernel.origin if kernel.is_damped else kernel.samples.min()
    angles, numbers = np.pi * (x - start).clip(0) / (x.max() - start), np.arange(count) + 1.0
    if not kernel.is_damped:
        waves = np.cos(np.outer(numbers, angles))
        return waves - waves.mean(1, keepdims=True), numbers
    rates = 2.0 ** np.arange(1, np.log2(count - 0.5))
    waves = np.r_[np.sin(np.outer(numbers - 0.5, angles)), np.expm1(-np.outer(rates, angles))]
    return waves, np.r_[numbers - 0.5, np.ones(len(rates))]
