"""Estimates of the smooth parts of the noise, one process at a time."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import scipy
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise, Process
from basis_mismatch.observation.noise.likelihood import cheapest, restricted
from basis_mismatch.observation.noise.prices import PARAMETER, process_price
from basis_mismatch.observation.observation import Observation

# The lowest rates, times the record's span. A slower function looks like a polynomial all the
# same. A hump is at least some cells wide, so that it cannot pass for a component.
_SLOWEST, _NARROWEST = 0.3, 24.0
# What varies faster than this is a band of noise about a line, and not the line's envelope.
_QUICKEST = 30.0
# An envelope with this rate is a random walk. It stands for all that are slower than the record is
# long, so this is the log of its prior odds against any one other rate.
_WALK, _WALK_ODDS = 0.03, 3.5
# The Kalman filter loses as many digits as a process exceeds the white noise by.
_STRONGEST = 1e12
# A process that seems to gain this share of its price may pay once it is fitted.
SUSPECT = 0.7
# The most rows of the fit, snapshots and other envelopes that a fit of one process allows for.
_REGRESSORS, _SNAPSHOTS, _NEIGHBOURS = 12, 8, 3


class Smoother:
    """Fits processes to a misfit (T, length) that has `dof` degrees of freedom.

    A fit takes part of a process away with it. `directions` gives the rows in which the fit could
    do so, and `spend` is told the multiplications of each trial.
    """

    def __init__(
        self,
        model: Observation,
        misfit: NDArray,
        dof: float,
        directions: Callable[[Process], NDArray],
        spend: Callable[[float], None],
    ) -> None:
        self.model, self.misfit = model, misfit[:_SNAPSHOTS]
        self.dof = dof * len(self.misfit) / len(misfit)
        self.directions, self.spend = directions, spend

    def baseline(self, noise: Noise) -> Noise:
        """The noise with a further baseline, if one pays."""
        carriers = self.model.to_rows(
            np.full((1, self.model.size), self.model.continuum), self.model.width
        )
        start = self.suspected(noise, Process(carriers, np.ones(len(carriers)), 1, 0.0))
        return self.fitted(noise, start) if start else noise

    def hump(self, noise: Noise, positions: NDArray, power: NDArray, per_cell: int) -> Noise:
        """The noise with a hump where the misfit's spectrum is highest on average, if that pays.

        `power` is the spectrum in units of the noise level, with `per_cell` positions to a cell.
        """
        values, sums = len(self.misfit) * self.model.parts, np.cumsum(np.r_[0, power])
        best, cells = (2 * PARAMETER, 0, 0, 0.0), 8
        while 4 * (size := cells * per_cell) < min(len(power), 4 * self.model.size):
            excess = np.maximum((sums[size:] - sums[:-size]) / (size * values), 1)
            top = int(excess.argmax())
            gain = cells * values * (excess[top] - 1 - np.log(excess[top])) / 2
            gain -= np.log(len(power) / size)
            best = max(best, (gain, top + size // 2, cells, excess[top] - 1))
            cells *= 2
        _, middle, cells, height = best
        if not cells:
            return noise
        position, rate = float(positions[middle]), np.pi * cells / noise.samples.span
        variances = np.full(self.model.parts, height * cells / self.model.size)
        places = len(power) / (cells * per_cell)
        process = Process(self._atom(position), variances, 1, rate, position, places)
        return self.fitted(noise, process)

    def suspected(self, noise: Noise, process: Process, most: float = np.inf) -> Process | None:
        """A start for a new process, if sums of the misfit over some stretches are too large.

        Their excess must stay below the energy `most`.
        """
        carriers = process.carriers / np.sqrt(noise.innovation_variances)
        carriers = carriers if process.is_baseline else noise.predict(carriers)
        residual, finest = noise.whiten(self.misfit), 1024 if process.is_baseline else 32
        sums = noise.samples.binned(carriers[:, None] * residual, finest)
        norms, level = noise.samples.binned(carriers**2, finest), np.mean(residual**2)
        gains, variances, energies = stretch_gains(sums, norms, level)
        best = int(gains.argmax())
        if (
            gains[best] <= SUSPECT * process_price(process, noise.processes)
            or energies[best] > most
        ):
            return None
        rate = sums.shape[-1] / 2**best / noise.samples.span
        return replace(process, rate=rate, variances=variances[best] * process.variances)

    def fitted(self, noise: Noise, process: Process, quick: bool = False) -> Noise:
        """`noise` with the best process like this one, of the same order if `quick`, if it pays."""
        judged, whitened = self._judge(noise, process)
        carriers = whitened(process.carriers)

        def cost(trial: Process) -> float:
            own = carriers if trial.position is None else whitened(self._atom(trial.position))
            return judged(replace(trial, carriers=own))[0]

        without, limited = judged()[0], partial(self._limited, carriers=carriers)
        bar = -np.inf if quick else without - SUSPECT * process_price(process, noise.processes)
        value, process = cheapest(cost, process, limited, bar)
        if process.owner is not None:
            if process.rate * noise.samples.span > 0.99 * _QUICKEST * process.order:
                return noise
            level = judged(replace(process, carriers=carriers))[1]
            share = level * process.energies(noise.samples.span).sum() / process.owner_energy
            process = replace(process, share=float(share))
        if process.position is not None:
            process = replace(process, carriers=self._atom(process.position))
        if value + process_price(process, noise.processes) < without:
            return replace(noise, processes=(*noise.processes, process))
        return noise

    def typical(self, noise: Noise, envelope: Process) -> Process:
        """Of the envelopes that are about as likely, one that leaves a typical doubt on its slope.

        A record shows little of an envelope's slowest changes, which are those that move a line.
        The likeliest rate is often far too high, so the doubt is averaged over the rates.
        """
        judged, whitened = self._judge(noise, envelope)
        carriers, span = whitened(envelope.carriers), noise.samples.span
        lags = (self.model.kernel.samples - self.model.kernel.centre).repeat(self.model.width)
        rows = np.vstack([carriers, carriers[-1] * lags / span])

        def scaled(start: Process, exponent: float) -> Process:
            variances = start.variances * np.exp(exponent)
            return replace(
                self._limited(replace(start, variances=variances), carriers), rate=start.rate
            )

        trials, costs, doubts = [], [], []
        for order in {1, envelope.order}:
            rates = np.geomspace(_slowest(order), _QUICKEST * order, 6)
            for rate in np.r_[[_WALK] * (order == 1), rates] / span:
                # These variances keep the spectrum as it is at the envelope's higher frequencies.
                growth = max(envelope.rate / rate, 1) ** (2 * order - 1)
                start = replace(envelope, order=order, rate=rate, carriers=carriers)
                best = scipy.optimize.minimize_scalar(
                    lambda exponent, start=start: judged(scaled(start, exponent))[0],
                    bounds=(-6, np.log(growth) + 3),
                    options={"xatol": 0.2},
                )
                trials.append(scaled(start, best.x))
                costs.append(best.fun - _WALK_ODDS * (rate * span < _SLOWEST / 2))
                seen = Noise(noise.samples, processes=(trials[-1],)).whiten(rows)
                doubts.append(np.linalg.pinv(seen @ seen.T)[-1, -1])
        mean = np.average(doubts, weights=np.exp(min(costs) - np.array(costs)))
        misses = np.abs(np.log(doubts / mean)) + 0.05 * np.array(costs)
        return replace(trials[int(misses.argmin())], carriers=envelope.carriers)

    def hidden(self, noise: Noise, envelope: Process) -> tuple[Process, ...]:
        """For an envelope that is no random walk, the largest slow change that is plausible too.

        The fit has taken most of such a change away. It may have twice the envelope's own energy.
        """
        span, order = noise.samples.span, max(envelope.order, 2)
        if envelope.rate * span < 1:
            return ()
        judged, whitened = self._judge(noise, envelope)
        sizes = envelope.energies(span) / np.vecdot(envelope.carriers, envelope.carriers)
        slow = replace(envelope, order=order, rate=_slowest(order) / span, share=0.0)
        trial, factors = replace(slow, carriers=whitened(slow.carriers)), 2 / 2.0 ** np.arange(8)
        costs = np.array([judged(replace(trial, variances=f * sizes))[0] for f in factors])
        return (replace(slow, variances=sizes * factors[(costs < costs.min() + 1).argmax()]),)

    def plausible(self, noise: Noise, envelopes: list[Process]) -> float:
        """The expected factor on the variances of one line's envelopes, which it may well lack."""
        judged, whitened = self._judge(noise, envelopes[0])
        trials = [replace(each, carriers=whitened(each.carriers)) for each in envelopes]
        factors = 4.0 ** -np.arange(-1, 3)
        scaled = [
            judged(*(replace(t, variances=f * t.variances) for t in trials))[0] for f in factors
        ]
        # Beforehand, none at all is as likely as these together.
        costs = np.array([judged()[0] - np.log(len(factors)), *scaled])
        return float(np.average(np.r_[0, factors], weights=np.exp(costs.min() - costs)))

    def _judge(self, noise: Noise, process: Process) -> tuple[Callable, Callable]:
        """The likelihood and noise level with further processes, and what whitens their carriers.

        Processes in other bands are taken out first, so that each trial filters few states.
        """
        near = [p for p in noise.processes if p.shares_band(process)]
        if process.owner is not None:
            # The filter of an envelope has a long transient, which reaches other lines.
            others = [p for p in noise.processes if p.owner is not None and p not in near]
            others = [
                p for p in others if _likeness(noise, p.carriers, process.carriers, 256).max() > 0.1
            ]
            near += sorted(others, key=lambda p: -p.peak)[:_NEIGHBOURS]
        far = tuple(p for p in noise.processes if p not in near)
        outer = replace(noise, processes=far) if near else noise
        regressors = outer.whiten(self._regressors(noise, process))
        basis, values, _ = np.linalg.svd(regressors.T / np.linalg.norm(regressors, axis=1), False)
        basis, residual = basis[:, values > 1e-8], outer.whiten(self.misfit).T
        columns = np.c_[basis, residual - basis @ (basis.T @ residual)]

        def whitened(carriers: NDArray) -> NDArray:
            """The autoregression acts on what the processes leave, and does not scale them."""
            innovations = outer.innovations(carriers)
            rows = outer.predict(innovations)
            return rows * np.sqrt(np.vdot(innovations, innovations) / np.vdot(rows, rows))

        near = [replace(p, carriers=whitened(p.carriers)) for p in near]

        def judged(*trials: Process) -> tuple[float, float]:
            self.spend(2000 * len(columns) * (len(near) + len(trials)))
            return restricted(noise.samples, [*near, *trials], columns, basis.shape[1], self.dof)

        return judged, whitened

    def _atom(self, position: float) -> NDArray:
        rows = self.model.kernel.rows(np.array([position]), np.zeros(1), 0)[0]
        return self.model.to_rows(rows, self.model.parts)

    def _regressors(self, noise: Noise, process: Process) -> NDArray:
        """The background, and the rows of the fit that are most like the process."""
        rows = self.directions(process)
        shares = _likeness(noise, rows, process.carriers, 64)
        nearest = np.argsort(-shares)[:_REGRESSORS]
        return np.concatenate([self.model.background, rows[nearest[shares[nearest] > 0.1]]])

    def _limited(self, process: Process, carriers: NDArray) -> Process:
        """The process with its rate and variances brought within their ranges."""
        model, kernel = self.model, self.model.kernel
        # Complex data have no offset unless one is asked for, and a constant is a component.
        mimics = process.is_baseline and model.is_complex and "offset" not in model.background_names
        low = _NARROWEST if mimics or process.position is not None else _SLOWEST
        high = 4 * kernel.span / kernel.step
        if process.owner is not None:
            low, high = _slowest(process.order), _QUICKEST * process.order
        rate = max(min(process.rate, high / kernel.span), low / kernel.span)
        peak = np.abs(carriers).max() ** 2
        variances = process.variances.clip(1e-3 / peak / model.size, _STRONGEST / peak)
        return replace(process, rate=rate, variances=variances)


def stretch_gains(sums: NDArray, norms: NDArray, level: NDArray | float) -> NDArray:
    """What random factors on carriers gain, their variance and their energy, (3, lengths, …).

    `sums` (…, C, T, S) are those of the carriers times the snapshots over S stretches, and `norms`
    (…, C, S) those of the carriers' squares. The stretches then double in length, up to halves.
    """
    found: list[tuple] = []
    level = np.asarray(level)
    while not found or sums.shape[-1] > 1:
        shares = norms / (norms + 0.1 * norms.mean((-2, -1), keepdims=True) + 1e-300)
        weights = shares / (norms * level[..., None, None] + 1e-300)
        counts = shares.sum(-1) * sums.shape[-2] + 1e-300
        excess = np.maximum(np.vecdot(weights, (sums**2).sum(-2)) / counts, 1) - 1
        gain = (counts * (excess - np.log1p(excess))).sum(-1) / 2
        variance = excess.max(-1) / (norms.max((-2, -1)) + 1e-300)
        found.append((gain, variance, level * (counts * excess).sum(-1)))
        sums, norms = sums[..., ::2] + sums[..., 1::2], norms[..., ::2] + norms[..., 1::2]
    return np.array(found).swapaxes(0, 1)


def _slowest(order: int) -> float:
    """A smooth envelope that outlasted the record would leave the line's own slope open."""
    return max(_SLOWEST, 2.0 * (order - 1))


def _likeness(noise: Noise, rows: NDArray, carriers: NDArray, stretches: int) -> NDArray:
    """The share of each row that the carriers explain, with new factors in each stretch."""
    sums, norms = (
        noise.samples.binned(carriers * each, stretches) for each in (rows[:, None], carriers)
    )
    return (sums**2 / (norms + 1e-300)).sum((1, 2)) / (np.vecdot(rows, rows) + 1e-300)
