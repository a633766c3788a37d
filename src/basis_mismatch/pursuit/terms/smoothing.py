"""What terms share that are smooth random processes, and their fit by restricted likelihood."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from math import exp, log
from operator import itemgetter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from basis_mismatch.observation.noise.covariance import Noise, kalman_arguments
from basis_mismatch.observation.noise.roles import Process, Role, frozen
from basis_mismatch.observation.noise.samples import Samples
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.terms.fitting import minimised
from basis_mismatch.pursuit.terms.term import Term, share_price

# The lowest rate, times the record's span. A slower function looks like a polynomial all the same.
# What could pass for a component is at least some cells wide, and has the second.
SLOWEST, NARROWEST = 0.3, 24.0
# The Kalman filter loses as many digits as a process exceeds the white noise by.
_STRONGEST = 1e12
# A process that seems to gain this share of its price may pay once it is fitted.
SUSPECT = 0.7
# The most rows of the fit, and snapshots, that a fit of one process allows for.
_REGRESSORS, _SNAPSHOTS = 12, 8


@frozen
class Smooth(Term, Process):
    """A process whose rate, order and variances are learnt."""

    def price(self, earlier: Sequence[Role]) -> float:
        return PARAMETER * (1 + len(set(self.variances))) + share_price(self.share)

    def rates(self, model: Observation) -> tuple[float, float]:
        """The lowest and the highest, times the record's span."""
        return NARROWEST, 4 * model.kernel.span / model.kernel.step

    @property
    def size(self) -> int:
        """The number of its parameters: the rate, and each variance if they differ."""
        return 2 + bool(np.ptp(self.variances))

    def moved(self, step: NDArray, model: Observation) -> Self:
        """This process after a step in the logarithms of those."""
        variances = self.variances * np.exp(step[1:])
        return replace(self, rate=self.rate * exp(step[0] / 2), variances=variances)

    def variants(self) -> list[Self]:
        """What is tried besides, once it pays."""
        return []

    def neighbours(self, noise: Noise) -> list["Smooth"]:
        """The processes in its band, which are filtered with it in each trial."""
        return []


class Smoother:
    """Fits processes to the misfit (T, length) of a fit, or to another."""

    def __init__(self, fit: Mixture, misfit: NDArray | None = None) -> None:
        self.fit, self.model = fit, fit.problem.model
        self.misfit = (fit.misfit if misfit is None else misfit)[:_SNAPSHOTS]
        self._dof = fit.dof * len(self.misfit) / len(fit.residual)
        self._directions = cache(self._directions_of)

    def suspected(self, noise: Noise, term: Smooth, finest: int, most: float = np.inf) -> Any:
        """A start for a new process, if sums of the misfit over some stretches are too large.

        There are up to `finest` stretches, and the sums' excess must stay below the energy `most`.
        """
        carriers = term.carriers / np.sqrt(noise.innovation_variances)
        carriers = self.model.from_rows(
            carriers if term.owner is None else noise.filtered(carriers)
        )
        carrier = (
            carriers[0] - 1j * carriers[1] if len(carriers) > self.model.width else carriers[0]
        )
        residual = self.model.from_rows(noise.whiten(self.misfit))
        gains, variances, energies, counts = stretch_gains(
            noise.samples, carrier[None, None], residual[None], finest
        )
        best = int(gains.argmax())
        if gains.max() <= SUSPECT * term.price(noise.terms) or energies.flat[best] > most:
            return None
        rate = counts.flat[best] / noise.samples.span
        return replace(term, rate=rate, variances=variances.flat[best] * term.variances)

    def fitted(self, noise: Noise, term: Smooth, quick: bool = False) -> tuple[Any, float, float]:
        """The best process like this one beside a noise, what it gains, and the noise level.

        Neighbouring orders are tried while they gain, unless `quick` or the first is hopeless.
        """
        judged, whitened = self.judge(noise, term)
        carriers = whitened(term.carriers)

        def seen(trial: Smooth) -> Smooth:
            own = carriers if trial.carriers is term.carriers else whitened(trial.carriers)
            return replace(trial, carriers=own)

        def cost(trial: Smooth) -> float:
            return judged(seen(trial))[0]

        def moved(trial: Smooth, step: NDArray) -> Smooth:
            return self.limited(trial.moved(step, self.model), carriers)

        def best_from(start: Smooth) -> tuple[float, Smooth]:
            return minimised(cost, self.limited(start, carriers), start.size, moved)

        without, best = judged()[0], best_from(term)
        if not quick and best[0] < without - SUSPECT * term.price(noise.terms):
            for step in 1, -1:
                order = term.order
                while best[1].order == order and 1 <= (order := order + step) <= 3:
                    start = replace(best[1], order=order, rate=best[1].rate * 3.0**step)
                    best = min(best, best_from(start), key=itemgetter(0))
            best = min([best, *((cost(t), t) for t in best[1].variants())], key=itemgetter(0))
            best = best_from(best[1]) if np.ptp(best[1].variances) else best
        return best[1], without - best[0], judged(seen(best[1]))[1]

    def plus(self, noise: Noise, start: Smooth | None) -> Noise:
        """The noise with the best process like a start, if there is one and it pays."""
        term, gain, _ = self.fitted(noise, start) if start else (None, 0, 0)
        return noise.plus(term) if term and gain > term.price(noise.terms) else noise

    def refitted(self, noise: Noise, blank: Smooth) -> Noise:
        """The noise with those like a blank fitted anew, and without any that no longer pay."""
        for term in noise.like(blank)[::-1]:
            noise = self.plus(noise.without(term), term)
        return noise

    def judge(self, noise: Noise, term: Smooth) -> tuple[Callable, Callable]:
        """The likelihood and noise level with further processes, and what whitens their carriers.

        Processes in other bands are taken out first, so that each trial filters few states.
        """
        outer = noise.without(*(near := term.neighbours(noise)))
        regressors = outer.whiten(self._regressors(noise, term))
        basis, values, _ = np.linalg.svd(regressors.T / np.linalg.norm(regressors, axis=1), False)
        basis, residual = basis.T[values > 1e-8], outer.whiten(self.misfit)
        given = np.ascontiguousarray(np.concatenate([basis, residual - residual @ basis.T @ basis]))

        def whitened(carriers: NDArray) -> NDArray:
            """The filters act on what the processes leave, and do not scale them."""
            innovations = outer.innovations(carriers)
            rows = outer.filtered(innovations)
            return rows * np.sqrt(np.vdot(innovations, innovations) / np.vdot(rows, rows))

        near = [replace(p, carriers=whitened(p.carriers)) for p in near]

        def judged(*trials: Smooth) -> tuple[float, float]:
            self.fit.problem.effort.spend(2000 * given.shape[1] * (len(near) + len(trials)))
            return _restricted(noise.samples, [*near, *trials], given, len(basis), self._dof)

        return judged, whitened

    def _directions_of(self, *components: int) -> NDArray:
        """The rows along which these components can change the fit, before whitening."""
        fit, model = self.fit, self.model
        atoms, *slopes = model.rows(fit.parameters[:, components])[: 1 + model.own]
        a = fit.mean_amplitudes[:, 0].reshape(-1, 1, model.parts)[list(components)]
        slopes = [(a @ each.reshape(-1, model.parts, model.length))[:, 0] for each in slopes]
        return np.concatenate([atoms, *slopes]) if len(fit.residual) == 1 else atoms

    def _regressors(self, noise: Noise, term: Smooth) -> NDArray:
        """The background, and the rows by which the fit has taken most of the process away."""
        owners = [] if term.owner is None else [term.owner]
        rows = self._directions(*range(self.fit.count) if self.fit.rows.size < 2**22 else owners)
        shares = likeness(noise, rows, term.carriers, 64)
        nearest = np.argsort(-shares)[:_REGRESSORS]
        return np.concatenate([self.model.background, rows[nearest[shares[nearest] > 0.1]]])

    def limited(self, term: Smooth, carriers: NDArray) -> Any:
        """The process with its rate and variances brought within their ranges."""
        (low, high), span = term.rates(self.model), self.model.kernel.span
        peak = np.abs(carriers).max() ** 2
        variances = term.variances.clip(1e-3 / peak / self.model.size, _STRONGEST / peak)
        return replace(term, rate=max(min(term.rate, high / span), low / span), variances=variances)


def _restricted(
    samples: Samples, processes: list[Smooth], rows: NDArray, fitted: int, dof: float
) -> tuple[float, float]:
    """−log of the restricted likelihood of processes beside unit white noise, and the noise level.

    The first `fitted` rows are orthonormal regressors, and the others are snapshots.
    """
    log_determinant = 0.0
    if processes:
        from basis_mismatch.observation.noise.filters import kalman

        arguments, variances = kalman_arguments(samples, processes, np.ones(rows.shape[1]))
        rows = kalman(rows, *arguments, 1 / np.sqrt(variances), False)
        log_determinant = np.log(variances).sum()
    gram = rows @ rows.T
    rss = gram.diagonal()[fitted:].sum()
    if fitted:
        factor, solution, failed = lapack.dposv(gram[:fitted, :fitted], gram[:fitted, fitted:])
        if failed:
            return np.inf, np.inf
        rss = max(rss - np.vdot(solution, gram[:fitted, fitted:]), 1e-14 * rss)
        log_determinant += 2 * np.log(factor.diagonal()).sum()
    return (dof * log(rss + 1e-300) + (len(gram) - fitted) * log_determinant) / 2, rss / dof


def stretch_gains(samples: Samples, carriers: NDArray, residuals: NDArray, finest: int) -> NDArray:
    """What a random factor on each carrier (B, C, N) in each stretch of residuals (B, T, N) gains.

    The result (4, B, C, lengths) is that gain, the factor's variance, its energy, and the number
    of stretches, which double in length from `finest` of them up to halves.
    """
    products = samples.binned(carriers.conj()[:, :, None] * residuals[:, None], finest)
    sums = np.stack([products.real, products.imag][: 1 + np.iscomplexobj(products)], 2)
    powers = [np.abs(carriers) ** 2] if samples.width == 2 else [carriers.real**2, carriers.imag**2]
    norms = samples.binned(np.stack(powers[: sums.shape[2]], 2), finest)
    level = np.vecdot(residuals, residuals).real.mean(1)[:, None] / len(samples.order)
    found: list[tuple] = []
    while not found or sums.shape[-1] > 1:
        shares = norms / (norms + 0.1 * norms.mean((-2, -1), keepdims=True) + 1e-300)
        weights = shares / (norms * level[..., None, None] + 1e-300)
        counts = shares.sum(-1) * sums.shape[-2] + 1e-300
        excess = np.maximum(np.vecdot(weights, (sums**2).sum(-2)) / counts, 1) - 1
        gain = (counts * (excess - np.log1p(excess))).sum(-1) / 2
        variance = excess.max(-1) / (norms.max((-2, -1)) + 1e-300)
        found.append((gain, variance, level * (counts * excess).sum(-1), 0 * gain + sums.shape[-1]))
        sums, norms = sums[..., ::2] + sums[..., 1::2], norms[..., ::2] + norms[..., 1::2]
    return np.moveaxis(np.array(found), 0, -1)


def likeness(noise: Noise, rows: NDArray, carriers: NDArray, stretches: int) -> NDArray:
    """The share of each row that the carriers explain, with new factors in each stretch."""
    sums, norms = (
        noise.samples.binned(carriers * each, stretches) for each in (rows[:, None], carriers)
    )
    return (sums**2 / (norms + 1e-300)).sum((1, 2)) / (np.vecdot(rows, rows) + 1e-300)
