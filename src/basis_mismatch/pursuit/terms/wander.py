"""How uncertain envelopes leave the positions of their lines.

A record shows little of an envelope's slowest changes, which are those that move a line. So the
error bars rest on the plausible envelopes, and not on the likeliest.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.refine import stepped
from basis_mismatch.pursuit.terms.smoothing import SLOWEST, Smoother

# An envelope with this rate is a random walk. It stands for all that are slower than the record is
# long, so this is the log of its prior odds against any one other rate.
_WALK, _WALK_ODDS = 0.03, 3.5
# The most times that a line and its envelope are brought into step at the end.
_REFRAMINGS = 8
# So many of the strongest steady lines are asked how far they may wander all the same.
_STEADY_LINES = 12


def under_typical_envelopes(fit: Mixture, envelopes: list[Any]) -> Mixture:
    """The fit under envelopes that leave their lines as uncertain as the plausible ones do."""
    if not envelopes:
        return fit
    noise, fitter = fit.noise, Smoother(fit)
    for envelope in envelopes:
        noise = noise.without(envelope)
        noise = noise.plus(typical := _typical(fitter, noise, envelope.on_its_line(fit)))
        noise = noise.plus(*_hidden(fitter, noise, typical))
    envelopes = noise.like(envelopes[0])
    # A wandering phase is linear in its carrier only if the amplitude may follow it. Otherwise
    # the fit would stay in the frame in which the carrier was made.
    loose = [replace(p, variances=p.variances.clip(p.variances[-1])) for p in envelopes]
    moved = _reframed(fit, loose)
    for _ in range(_REFRAMINGS):
        if not (moved.valid and (trial := stepped(moved)).valid):
            return fit
        # A line cannot be judged under the envelope of its last place, so that follows it first.
        if not (trial := _reframed(trial, loose)).rss < moved.rss - 0.01 * moved.level:
            break
        moved = trial
    return _reframed(moved, envelopes)


def _reframed(fit: Mixture, envelopes: list[Any]) -> Mixture:
    return fit.under(fit.noise.replacing(envelopes[0], *(p.on_its_line(fit) for p in envelopes)))


def _typical(fitter: Smoother, noise: Noise, envelope: Any) -> Any:
    """Of the envelopes that are about as likely, one that leaves the mean doubt on its slope."""
    model, (judged, whitened) = fitter.model, fitter.judge(noise, envelope)
    carriers, span = whitened(envelope.carriers), noise.samples.span
    lags = (model.kernel.samples - model.kernel.centre).repeat(model.width)
    rows = np.vstack([carriers, carriers[-1] * lags / span])

    def scaled(start: Any, exponent: float) -> Any:
        trial = replace(start, variances=start.variances * np.exp(exponent))
        return replace(fitter.limited(trial, carriers), rate=start.rate)

    trials, costs, doubts = [], [], []
    for order in {1, envelope.order}:
        low, high = replace(envelope, order=order).rates(model)
        rates = np.geomspace(low, high, 6)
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
            costs.append(best.fun - _WALK_ODDS * (rate * span < SLOWEST / 2))
            seen = Noise(noise.samples, trials[-1:]).whiten(rows)
            doubts.append(np.linalg.pinv(seen @ seen.T)[-1, -1])
    mean = np.average(doubts, weights=np.exp(min(costs) - np.array(costs)))
    misses = np.abs(np.log(doubts / mean)) + 0.05 * np.array(costs)
    return replace(trials[int(misses.argmin())], carriers=envelope.carriers)


def _hidden(fitter: Smoother, noise: Noise, envelope: Any) -> list[Any]:
    """For an envelope that is no random walk, the largest slow change that is plausible too.

    The fit has taken most of such a change away. It may have twice the envelope's own energy.
    """
    span, slow = noise.samples.span, replace(envelope, order=max(envelope.order, 2), share=0.0)
    if envelope.rate * span < 1:
        return []
    judged, whitened = fitter.judge(noise, envelope)
    sizes = envelope.energies(span) / np.vecdot(envelope.carriers, envelope.carriers)
    slow = replace(slow, rate=slow.rates(fitter.model)[0] / span)
    trial, factors = replace(slow, carriers=whitened(slow.carriers)), 2 / 2.0 ** np.arange(8)
    costs = np.array([judged(replace(trial, variances=f * sizes))[0] for f in factors])
    return [replace(slow, variances=sizes * factors[(costs < costs.min() + 1).argmax()])]


def unseen_wander(fit: Mixture, envelopes: list[Any]) -> NDArray:
    """The variance of each steady line's position from an envelope too small to have been found.

    Where one line wanders, others are likely to wander alike, as far as their data allow it.
    """
    noise, variances, factors = fit.noise, np.zeros(fit.count), 4.0 ** -np.arange(-1, 3)
    if fit.problem.model.kernel.is_damped or fit.families:
        return variances
    order, doubts = np.argsort(-fit.sizes).tolist(), fit.deviations[0] ** 2
    strongest, fitter = next(k for k in order if k in noise.owners), Smoother(fit)
    steady = [k for k in order if k not in noise.owners and doubts[k] < doubts[strongest]]
    for line in steady[:_STEADY_LINES]:
        alike = [replace(p, owner=line).on_its_line(fit) for p in envelopes if p.owner == strongest]
        judged, whitened = fitter.judge(noise, alike[0])
        alike = [replace(p, carriers=whitened(p.carriers)) for p in alike]
        scaled = [
            judged(*(replace(p, variances=f * p.variances) for p in alike))[0] for f in factors
        ]
        # Beforehand, none at all is as likely as these together.
        costs = np.array([judged()[0] - np.log(len(factors)), *scaled])
        expected = np.average(np.r_[0, factors], weights=np.exp(costs.min() - costs))
        variances[line] = doubts[strongest] * expected
    return variances
