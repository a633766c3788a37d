"""What terms share that are random effects: their variances are learnt by restricted likelihood.

All effects of a fit are linearised together about it, so that each gets only what is its own.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import log
from operator import itemgetter
from typing import Self

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import Effects, Role, frozen, no_values
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.projection import invert, solve
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.term import Term, share_price

# No effect may exceed the noise by more than this, or the normal equations lose their digits.
_STRONGEST = 1e11

Groups = tuple[tuple[int, ...], ...]


@frozen
class RandomEffects(Term, Effects):
    """Its `values` are (kinds, count), such as a gain and a phase for each sensor.

    Attributes:
        profile: Their prior standard deviations, up to a factor for each of the `groups` of kinds.
        known: For each kind, that factor if it is given, or 0.
    """

    profile: NDArray = no_values()
    groups: Groups = ()
    known: NDArray | float = 0.0

    def price(self, earlier: Sequence[Role]) -> float:
        """The choice among a product's axes is one more parameter."""
        chosen = bool(self.groups) and self.axis is not None
        return PARAMETER * (len(self.groups) + chosen) + share_price(self.share)

    def priors(self) -> Iterable[Self]:
        """This term with each `profile` and `groups` that is tried: by default, one factor."""
        return [replace(self, groups=(tuple(range(len(self.profile))),))]

    def starts(self, fit: Mixture) -> Iterable[Self]:
        """What is fitted if the fit has no such term. It has taken up to half of the gain away."""
        suspected = np.any(self.known) or self.evidence(Residuals.of(fit)).max() > -PARAMETER / 2
        return [self] if suspected else []

    def propose(self, fit: Mixture, quick: bool) -> Iterator[Noise]:
        """If `quick`, a term that the fit has keeps its kind of prior."""
        present, trials = fit.noise.like(self), []
        for term in (present or self.starts(fit)) if fit.count else []:
            priors = present if quick and present else term.priors()
            trials.append(refitted(fit, term, [replace(term, groups=()), *priors]))
        return (noise for _, noise in sorted(trials, key=itemgetter(0))[:1])

    def imposed(self, fit: Mixture) -> Noise:
        """The given variances, and those that are expected at this fit.

        The score is lowest at the likeliest variances, which are smaller. So the search keeps any
        earlier estimate that fell short, and error bars would inherit it.
        """
        terms = fit.noise.like(self) or [self] * bool(fit.count and np.any(self.known))
        return refitted(fit, terms[0], terms)[1] if terms else fit.noise

    def spread(self, fit: Mixture, kind: int) -> float:
        """The standard deviation of a kind of value whose profile is one."""
        given = np.broadcast_to(self.known, len(self.profile))[kind]
        return float(given or self.spreads[kind, 0] * fit.level**0.5)

    def change(self, fit: Mixture) -> float:
        """The share of the signal, in root mean square, that it would not explain without this."""
        model = fit.noise.without(self).applied(fit.problem.setup.model)
        first, second = fit.signal(slice(None)), model.signal(fit.parameters, fit.amplitudes)
        cosine = np.vdot(first, second) / np.linalg.norm(first) / np.linalg.norm(second)
        return float(np.sqrt(max(1 - cosine**2, 0)))


def refitted(
    fit: Mixture, term: RandomEffects, priors: Sequence[RandomEffects]
) -> tuple[float, Noise]:
    """The cost and the noise under the best of some priors for a term, with all effects fitted."""
    rest = fit.noise.replacing(term)
    terms = [
        replace(
            t, values=t.values if t.values.size else 0 * t.profile, spreads=1.0 * (t.profile > 0)
        )
        for t in [*rest.effects, term]
    ]
    hessian, gradient, _ = fit.with_effects(terms)
    size, now = len(fit.units), np.concatenate([each.deviates for each in terms])
    leak = solve(hessian[:size, :size], np.c_[hessian[:size, size:], gradient[:size]])
    gram = hessian[size:, size:] - hessian[size:, :size] @ leak[:, :-1]
    products = gradient[size:] - hessian[size:, :size] @ leak[:, -1] + gram @ now
    energy = np.vdot(fit.residual, fit.residual) + now @ (2 * products - gram @ now)
    owners = np.concatenate([np.full(each.used.sum(), k) for k, each in enumerate(terms)])
    kinds = np.concatenate([np.nonzero(each.used)[0] for each in terms])
    known = np.concatenate(
        [(np.c_[t.known * np.ones(len(t.used))] * t.used)[t.used] for t in terms]
    )

    def trial(prior: RandomEffects) -> tuple[float, Noise]:
        chosen = [*rest.effects, prior]
        scales = np.concatenate([a.profile[b.used] for a, b in zip(chosen, terms, strict=True)])
        groups = [
            np.flatnonzero((owners == k) & (kinds[:, None] == group).any(1))
            for k, each in enumerate(chosen)
            for group in each.groups
        ]
        fit.problem.effort.spend(5 * sum(map(len, groups)) ** 3)
        scaled = gram * np.outer(scales, scales), products * scales
        cost, variances, values = random_effects(*scaled, energy, fit.dof, groups, known**2)
        found = []
        for k, (each, linearised) in enumerate(zip(chosen, terms, strict=True)):
            own, (fitted, spreads) = owners == k, np.zeros((2, *each.profile.shape))
            fitted[linearised.used], spreads[linearised.used] = (
                np.array([values, variances**0.5]) * scales
            )[:, own]
            learnt = values * scales * own * (known == 0)
            share = learnt @ hessian[size:, size:] @ learnt / fit.problem.energy
            found += [replace(each, values=fitted, spreads=spreads, share=share)] * int(
                spreads.any()
            )
        return cost + sum(each.price(()) for each in found), rest.without(*rest.effects).plus(
            *found
        )

    return min(map(trial, priors), key=itemgetter(0))


def random_effects(
    gram: NDArray,
    products: NDArray,
    energy: float,
    dof: float,
    groups: list[NDArray],
    known: NDArray,
) -> tuple[float, NDArray, NDArray]:
    """Fit effects e that leave the residual energy `energy` − 2·products·e + e·gram·e.

    Each of `groups` holds the indices of effects with one unknown variance. The others have the
    absolute variances in `known`. This is MacKay's iteration (1992), towards the posterior mean of
    each variance and not its mode, so that error bars allow for how few effects there are.

    Returns −log of the restricted likelihood, the variances over the noise's, and the effects.
    """
    energy = abs(energy)  # Rounding can take all of a very small one, and more.
    norms = np.abs(gram.diagonal()) + 1e-300
    variances, highest = known * dof / energy, _STRONGEST / np.maximum(norms, 1e-200)
    members, values = np.zeros((len(groups), len(norms))), np.zeros(len(norms))
    for row, group in zip(members, groups, strict=True):
        variances[group], highest[group] = 100 / norms[group].mean(), highest[group].min()
        row[group] = 1
    used, found = np.flatnonzero(variances), np.zeros(len(norms))
    gram, members, unit = gram[used][:, used], members[:, used], np.eye(len(used))
    products, norms, highest, variances = (v[used] for v in (products, norms, highest, variances))
    known = known[used] * ~members.any(0)
    for _ in range(40):
        found[used] = present = np.minimum(variances, highest)
        spreads = np.sqrt(present)
        inverse, log_determinant = invert(gram * spreads * spreads[:, None] + unit)
        if np.isnan(log_determinant):
            return np.inf, found, values
        values[used] = effects = inverse @ (spreads * products) * spreads
        rss, seen = max(energy - effects @ products, 1e-14 * energy), unit - inverse
        # The data show ν combinations of a group, and the mean has ν − 2 in its place.
        counts, squares = np.abs(members @ seen.diagonal()), np.vecdot(members @ seen**2, members)
        counts *= np.maximum(1 - 2 * squares / (counts**2 + 1e-300), 0.5)
        means = members @ effects**2 / np.maximum(counts, 1e-9)
        variances = (known + means @ members) * (dof / (rss + 1e-200))
        # An effect far below the noise no longer matters, however much it still changes.
        changes = np.abs(np.minimum(variances, highest) - present) * norms / (1 + present * norms)
        if changes.max(initial=0) < 0.03:
            break
    return (dof * log(rss) + log_determinant) / 2, found, values
