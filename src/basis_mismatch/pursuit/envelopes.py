"""Learning the envelopes of lines that fade or wander."""

from dataclasses import replace
from functools import cache

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise, Process
from basis_mismatch.pursuit.mixture import ENVELOPE_CELLS, Mixture
from basis_mismatch.pursuit.processes import on_its_line, refitted, smoother
from basis_mismatch.pursuit.projection import solve
from basis_mismatch.pursuit.refine import stepped

# A quick round gives so many lines an envelope each. Only more than these need to share one.
QUICK_LINES = 3
# The degree of a polynomial that stands in for an envelope until that is fitted.
_DEGREE = 7
# The most times that a line and its envelope are brought into step at the end.
_REFRAMINGS = 8
# So many of the strongest steady lines are asked how far they may wander all the same.
_STEADY_LINES = 12


def dominant(mixture: Mixture) -> list[int]:
    """The components with no stronger one within two cells, the strongest first."""
    energies = mixture.plain_energies
    stronger = (mixture.apart < 2) & (energies > energies[:, None])
    return [k for k in np.argsort(-energies).tolist() if not stronger[k].any()]


def with_envelopes(mixture: Mixture, noise: Noise, lines: list[int], largest: float) -> Noise:
    """The noise with an envelope for each line for which one pays, up to a share of its energy."""
    fitter, parts = smoother(mixture), mixture.problem.model.parts
    lines = [line for line in lines if noise.owners.count(line) < 2]
    blanks = [Process(np.empty(0), np.ones(parts), 1, 0.0, owner=line) for line in lines]

    @cache
    def trend(turn: int) -> NDArray | float:
        return _trend(mixture, on_its_line(mixture, blanks[turn]))

    for turn, (line, blank) in enumerate(zip(lines, blanks, strict=True)):
        fitter.misfit, most = mixture.misfit, largest * mixture.plain_energies[line]
        if start := fitter.suspected(noise, on_its_line(mixture, blank), most):
            # A rough envelope would do as noise for the misfit of the next lines, so that goes.
            later = range(turn + 1, min(len(lines), QUICK_LINES))
            fitter.misfit = mixture.misfit - sum(map(trend, later))
            noise = fitter.fitted(noise, start)
    return noise


def _trend(mixture: Mixture, process: Process) -> NDArray | float:
    """The part of the misfit that a smooth first envelope of a line explains."""
    if process.owner in mixture.noise.owners:
        return 0.0
    kernel, width = mixture.problem.model.kernel, mixture.problem.model.width
    powers = legvander((kernel.samples - kernel.centre).repeat(width) * 2 / kernel.span, _DEGREE).T
    rows = (process.carriers[:, None] * powers).reshape(-1, powers.shape[1])
    weighted = rows / mixture.noise.white
    return solve(weighted @ rows.T, weighted @ mixture.misfit[0]) @ rows


def with_own_envelopes(mixture: Mixture, quick: bool) -> Noise:
    """Envelopes fitted anew, and more for lone lines. If `quick`, only the strongest get one."""
    near = np.count_nonzero(mixture.apart < ENVELOPE_CELLS, axis=1)
    lines = [k for k in dominant(mixture) if near[k] == 1]
    noise = refitted(mixture, mixture.noise, lambda p: p.owner is not None, quick=quick)
    if quick:
        lines = [k for k in lines[:QUICK_LINES] if k not in noise.owners]
    return with_envelopes(mixture, noise, lines, 0.2)


def under_typical_envelopes(mixture: Mixture) -> Mixture:
    """The fit under envelopes that leave their lines as uncertain as the plausible ones do."""
    if not (noise := mixture.noise).owners:
        return mixture
    fitter = smoother(mixture)
    for process in (process for process in noise.processes if process.owner is not None):
        others = noise.without(process)
        typical = fitter.typical(others, on_its_line(mixture, process))
        noise = replace(others, processes=(*others.processes, typical))
        noise = replace(noise, processes=(*noise.processes, *fitter.hidden(noise, typical)))
    # A wandering phase is linear in its carrier only if the amplitude may follow it. Otherwise
    # the fit would stay in the frame in which the carrier was made.
    loose = tuple(
        p if p.owner is None else replace(p, variances=p.variances.clip(p.variances[-1]))
        for p in noise.processes
    )
    moved = _reframed(mixture, loose)
    for _ in range(_REFRAMINGS):
        if not (moved.valid and (trial := stepped(moved)).valid):
            return mixture
        # A line cannot be judged under the envelope of its last place, so that follows it first.
        if not (trial := _reframed(trial, loose)).rss < moved.rss - 0.01 * moved.level:
            break
        moved = trial
    return _reframed(moved, noise.processes)


def unseen_wander(mixture: Mixture) -> NDArray:
    """The variance of each steady line's position from an envelope too small to have been found.

    Where one line wanders, others are likely to wander alike, as far as their data allow it.
    """
    noise, variances = mixture.noise, np.zeros(mixture.count)
    if not noise.owners or mixture.problem.model.kernel.is_damped or mixture.families:
        return variances
    order, doubts = np.argsort(-mixture.sizes).tolist(), mixture.deviations[0] ** 2
    model, fitter = next(k for k in order if k in noise.owners), smoother(mixture)
    own = [process for process in noise.processes if process.owner == model]
    steady = [k for k in order if k not in noise.owners and doubts[k] < doubts[model]]
    for line in steady[:_STEADY_LINES]:
        alike = [on_its_line(mixture, replace(process, owner=line)) for process in own]
        variances[line] = doubts[model] * fitter.plausible(noise, alike)
    return variances


def _reframed(mixture: Mixture, processes: tuple[Process, ...]) -> Mixture:
    """The mixture under these processes, with each envelope on its line as that now is."""
    processes = tuple(on_its_line(mixture, process) for process in processes)
    return mixture.under(replace(mixture.noise, processes=processes))
