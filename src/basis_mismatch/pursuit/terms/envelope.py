"""The envelope of a line that fades or wanders: random functions times the line itself."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Self

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import Role, frozen
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.fit.assessment import OVERLAPPING, OWNED_CELLS
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.projection import solve
from basis_mismatch.pursuit.fit.refine import refine
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.result import Note
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.smoothing import (
    SLOWEST,
    SUSPECT,
    Smooth,
    Smoother,
    likeness,
    stretch_gains,
)
from basis_mismatch.pursuit.terms.term import Findings
from basis_mismatch.pursuit.terms.wander import under_typical_envelopes, unseen_wander

# What varies faster than this, times the span, is a band of noise about a line.
QUICKEST = 30.0
# A weak component within this many cells of a line may be part of its envelope.
NEIGHBOUR_CELLS = 8
# A quick round gives so many lines an envelope, and a fit of one allows for so many others.
_QUICK_LINES, _NEIGHBOURS = 3, 3
# The degree of a polynomial that stands in for an envelope until that is fitted.
_DEGREE = 7
# An envelope is looked for in so many stretches of the record, and wander is measured in them.
_STRETCHES = 32


@frozen
class Envelope(Smooth):
    """Its carriers are its `owner`, of this `energy`, and the same a quarter turn on."""

    is_mismatch = True
    owner: int = 0
    energy: float = 0.0

    @classmethod
    def blanks(cls, setup: Setup) -> list[Self]:
        suits = setup.learns_kernel and setup.can_be_coloured and setup.model.kernel.can_fade
        return [cls(variances=np.ones(setup.model.parts))] if suits and setup.snapshots == 1 else []

    def price(self, earlier: Sequence[Role]) -> float:
        """Where one line has an envelope, others are likely to have one too, at a like rate."""
        return super().price(earlier) - PARAMETER * any(map(self.is_like, earlier))

    def rates(self, model: Observation) -> tuple[float, float]:
        """A smooth envelope that outlasted the record would leave the line's own slope open."""
        return max(SLOWEST, 2.0 * (self.order - 1)), QUICKEST * self.order

    def variants(self) -> list[Self]:
        """A line's amplitude and its phase may vary by different amounts."""
        shares = self.variances.mean() * np.array([[2, 0.01], [0.01, 2], [1, 1]])
        return [replace(self, variances=each) for each in shares if len(self.variances) == 2]

    def neighbours(self, noise: Noise) -> list[Smooth]:
        """The filter of an envelope has a long transient, which reaches other lines."""
        own = [p for p in noise.like(self) if p.owner == self.owner]
        others = (p for p in noise.like(self) if p.owner != self.owner)
        near = [p for p in others if likeness(noise, p.carriers, self.carriers, 256).max() > 0.1]
        return [
            *own,
            *sorted(near, key=lambda p: -(p.variances @ p.carriers**2).max())[:_NEIGHBOURS],
        ]

    def energies(self, span: float) -> NDArray:
        """What each function adds to the record about its own mean, in white noise variances."""
        u = self.rate * span * (np.arange(64) + 0.5) / 64
        correlation = np.exp(-u) * [1, 1 + u, 1 + u + u**2 / 3][self.order - 1]
        varying = max(1 - np.average(correlation, weights=np.arange(64, 0, -1)), 0)
        return varying * self.variances * np.vecdot(self.carriers, self.carriers)

    def on_its_line(self, fit: Mixture) -> Self:
        """This envelope with the carriers of its line as that now is, with its envelopes' mean."""
        model, line = fit.problem.model, self.owner
        a = fit.amplitudes.reshape(-1, model.parts, 1).copy()
        # The whole misfit would bring in the envelopes of other lines too.
        if line in fit.noise.owners and not model.kernel.is_damped:
            atoms = fit.atoms_of(line)
            weighted = atoms / fit.noise.white
            a[line, :, 0] += solve(weighted @ atoms.T, weighted @ self._expected(fit, line)[1])
        turned = np.dstack([a, a[:, ::-1] * [[-1], [1]]]) if model.parts == 2 else a
        rows = fit.signal([line], turned)
        energy = float(rows[0] @ rows[0])
        rows *= _ramp(model.kernel).repeat(model.width)
        rows[np.abs(rows) < 1e-20 * np.abs(rows).max()] = 0
        return replace(self, carriers=rows, energy=energy)

    def _expected(self, fit: Mixture, line: int) -> tuple[NDArray, NDArray]:
        """The sums of a line's functions (C, N), given the misfit, and what they add to it."""
        own = [p for p in fit.noise.like(self) if p.owner == line]
        functions = np.array([fit.noise.expected(p, fit.misfit[0]) for p in own])
        rows = functions.repeat(fit.noise.samples.width, 2) * [p.carriers for p in own]
        return functions.sum(0), rows.sum((0, 1))

    def evidence(self, residuals: Residuals) -> NDArray:
        """One line of many has as many chances."""
        samples, lines = residuals.whitening.noise.samples, residuals.lines()
        gains = stretch_gains(samples, lines, residuals.values, _STRETCHES)[0]
        chances = np.count_nonzero(residuals.loadings()[..., 0], 1) / (
            1 + residuals.setup.model.kernel.real_part
        )
        return gains - SUSPECT * self.price(()) - np.log(chances.clip(1))[:, None, None]

    def propose(self, fit: Mixture, quick: bool) -> Iterator[Noise]:
        """All fitted anew, and more for lone lines. If `quick`, only the strongest get one."""
        near = np.count_nonzero(fit.apart < OWNED_CELLS, axis=1)
        lines = [k for k in fit.dominant if near[k] == 1]
        noise = self._refitted(fit, fit.noise.like(self), quick)
        lines = [k for k in lines[:_QUICK_LINES] if k not in noise.owners] if quick else lines
        yield self._added(fit, noise, lines, 0.2)

    def _plus(self, fitter: Smoother, noise: Noise, quick: bool = False) -> Noise:
        """The noise with the best envelope like this one, if that pays."""
        term, gain, level = fitter.fitted(noise, self, quick)
        term = replace(
            term, share=float(level * term.energies(noise.samples.span).sum() / self.energy)
        )
        slow = term.rate * noise.samples.span < 0.99 * QUICKEST * term.order
        return (
            noise.plus(term)
            if slow and term.share < 1 and gain > term.price(noise.terms)
            else noise
        )

    def _refitted(self, fit: Mixture, terms: list[Self], quick: bool = False) -> Noise:
        noise, fitter = fit.noise, Smoother(fit)
        for term in terms[::-1]:
            noise = term.on_its_line(fit)._plus(
                fitter, noise.without(term), quick and term.order > 1
            )
        return noise

    def _added(self, fit: Mixture, noise: Noise, lines: list[int], largest: float) -> Noise:
        """The noise with one for each line for which it pays, up to a share of its energy."""
        fitter, lines = Smoother(fit), [line for line in lines if noise.owners.count(line) < 2]
        trend = cache(lambda line: replace(self, owner=line)._trend(fit))
        for turn, line in enumerate(lines):
            fitter.misfit, blank = fit.misfit, replace(self, owner=line).on_its_line(fit)
            if start := fitter.suspected(
                noise, blank, _STRETCHES, largest * fit.plain_energies[line]
            ):
                # A rough envelope would do as noise for the misfit of the next lines, so that goes.
                fitter.misfit = fit.misfit - sum(map(trend, lines[turn + 1 : _QUICK_LINES]))
                noise = start._plus(fitter, noise)
        return noise

    def _trend(self, fit: Mixture) -> NDArray | float:
        """The part of the misfit that a smooth first envelope of the line explains."""
        if self.owner in fit.noise.owners:
            return 0.0
        kernel, width = fit.problem.model.kernel, fit.problem.model.width
        powers = legvander(
            (kernel.samples - kernel.centre).repeat(width) * 2 / kernel.span, _DEGREE
        ).T
        rows = (self.on_its_line(fit).carriers[:, None] * powers).reshape(-1, powers.shape[1])
        weighted = rows / fit.noise.white
        return solve(weighted @ rows.T, weighted @ fit.misfit[0]) @ rows

    def absorbing(self, fit: Mixture) -> Iterator[Mixture]:
        """A line's weak neighbours: all of them, or the nearest."""
        energies, apart, dominant = fit.plain_energies, fit.apart, fit.dominant
        for line in dominant:
            tangled = (apart[line] < OWNED_CELLS) | fit.unresolved
            weaker = energies < energies[line] * np.where(tangled, 1, 0.1)
            groups = {
                tuple(np.flatnonzero(weaker & (apart[line] < n))) for n in (NEIGHBOUR_CELLS, 1.5)
            }
            for near in map(np.array, sorted(groups - {()}, key=len, reverse=True)):
                rest = refine(_centred(fit, line, near).minus(near), 1, 5)
                owner = int(line - np.less(near, line).sum())
                noise = self._refitted(rest, [p for p in rest.noise.like(self) if p.owner == owner])
                yield refine(rest.under(self._added(rest, noise, [owner], 1)), 1, 5)
        # A filter may hold one line's wander. So may a shared gain, which envelopes then undo.
        if fit.noise.effects if fit.noise.owners else fit.noise.filters:
            rest = fit.under(fit.noise.uncoloured)
            if (noise := self._added(rest, rest.noise, dominant[:1], 0.2)) is not rest.noise:
                rest = refine(rest.under(noise), 1, 5)
                yield refine(rest.under(self._refitted(rest, rest.noise.like(self))))
        # Where all lines are split alike, or a filter holds their envelopes, no one merge pays.
        minor = fit.inflation > OVERLAPPING
        minor[dominant] = False
        if minor.sum() > 1 or (minor.any() and fit.noise.filters):
            rest = fit.minus(minor)
            yield refine(rest.under(rest.noise.uncoloured), 1, 5)

    def finished(self, fit: Mixture) -> Mixture:
        return under_typical_envelopes(fit, fit.noise.like(self))

    def describe(self, fit: Mixture, findings: Findings) -> None:
        kernel, (fading, wander) = fit.problem.model.kernel, np.zeros((2, fit.count))
        order = fit.noise.samples.turns
        for line, term in {p.owner: p for p in fit.noise.like(self)[::-1]}.items():
            functions, findings.owned[line] = self._expected(fit, line)
            weights = (term.carriers**2).sum(0).reshape(len(order), -1).sum(1)
            change = np.array([1, 1j])[: len(functions)] @ functions
            factors = 1 + (change - np.average(change, weights=weights)) * _ramp(kernel)
            sizes = np.abs(factors) / np.average(np.abs(factors), weights=weights)
            fading[line] = np.sqrt(np.average((sizes - 1) ** 2, weights=weights))
            ends = np.linspace(kernel.samples.min(), kernel.samples.max(), _STRETCHES + 1)
            phases = np.interp(ends, kernel.samples[order], np.unwrap(np.angle(factors[order])))
            wander[line] = kernel.is_wave * np.std(np.diff(phases) / np.diff(ends)) / 2 / np.pi
        wander /= fit.families[1] if fit.families else 1
        findings.sizes |= {"fading": fading, "wander": wander}
        findings.position_variance = unseen_wander(fit, fit.noise.like(self))
        for index in np.flatnonzero(fading * fit.heads).tolist():
            text = f"is not steady: its amplitude varies by {100 * fading[index]:.2g}%"
            text += f", and it wanders by {wander[index]:.2g}" if wander[index] else ""
            findings.notes.append(
                Note("envelope", f"{text} (rms). Its error bars include that.", index)
            )


def _ramp(kernel: Kernel) -> NDArray:
    """An envelope's size at each sample. A damped line's amplitude is its value at the start."""
    if kernel.is_damped:
        return (kernel.samples - kernel.origin).clip(0) / kernel.span
    return np.ones(len(kernel.samples))


def _centred(fit: Mixture, line: int, near: NDArray) -> Mixture:
    """The fit with a line at the peak of its sum with others, which it may lie far from."""
    if fit.inflation[line] < OVERLAPPING:
        return fit
    scan, parameters = fit.problem.scan, fit.parameters.copy()
    total = fit.signal(np.r_[line, near]) / np.sqrt(fit.problem.setup.stated.noise.white)
    peak = (scan.gains(total) * scan.allowed).argmax()
    parameters[:, [line]] = fit.alike(scan.parameters[:, [peak]])
    return Mixture(fit.problem, parameters)
