"""A set of terms, and the noise covariance C that they make, as an operator W with WᵀW = C⁻¹.

Up to one overall factor, the noise along the measurements is

    white noise: the stated variances, times the factors of any `Variances`
    + smooth random `Process`es, each seen through a carrier,

and what that leaves unpredicted may be correlated, as `Filter`s say. All snapshots share this
covariance, and may have another from one to the next. `Effects` change the atoms, and not C.
"""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.roles import (
    Effects,
    Filter,
    Loadings,
    Process,
    Role,
    Variances,
    Whitener,
)
from basis_mismatch.observation.noise.samples import SNAPSHOTS, Samples
from basis_mismatch.observation.noise.snapshots import AcrossSnapshots
from basis_mismatch.observation.observation import Observation

R = TypeVar("R", bound=Role)


class Noise:
    """`Noise(samples)` is white noise with the stated errors, and an exact kernel.

    Attributes:
        owners: The owner of each term that has one.
        is_stated: Whether C is that white noise.
        is_identity: Whether whitening leaves each snapshot as it is.
    """

    def __init__(self, samples: Samples, terms: Iterable[Role] = ()) -> None:
        self.samples, self.terms = samples, tuple[Any, ...](terms)
        self.processes, self.filters, self.effects = map(self.of, (Process, Filter, Effects))
        self.variances = [term for term in self.of(Variances) if term.axis != SNAPSHOTS]
        self.owners = [term.owner for term in self.terms if term.owner is not None]
        self.has_mismatch = any(term.is_mismatch for term in self.terms)
        self.is_coloured = bool(self.processes or self.filters)
        self.is_stated = len(self.effects) == len(self.terms)
        self.is_identity = samples.equal and not (self.variances or self.is_coloured)

    def of(self, kind: Any) -> list[Any]:
        return [term for term in self.terms if isinstance(term, kind)]

    def like(self, blank: R) -> list[R]:
        return [term for term in self.terms if blank.is_like(term)]

    def plus(self, *terms: Role) -> "Noise":
        return Noise(self.samples, (*self.terms, *terms)) if terms else self

    def where(self, chosen: Callable[[Any], object]) -> "Noise":
        """This noise with only the chosen terms."""
        kept = list(filter(chosen, self.terms))
        return self if len(kept) == len(self.terms) else Noise(self.samples, kept)

    def without(self, *terms: Role) -> "Noise":
        return self.where(lambda term: term not in terms)

    def replacing(self, blank: Role, *terms: Role) -> "Noise":
        """This noise with some terms in place of those like `blank`."""
        return self.without(*self.like(blank)).plus(*terms)

    @property
    def uncoloured(self) -> "Noise":
        """This noise with only its white part, which can hide no component."""
        return self.where(lambda term: isinstance(term, Variances) and not term.is_mismatch)

    @property
    def kinds(self) -> list[Any]:
        """The first term of each kind and axis."""
        return [term for term in self.terms if self.like(term)[0] is term]

    def keeping(self, kept: NDArray) -> "Noise":
        """This noise once only the `kept` components are left."""
        terms = tuple(filter(None, (term.keeping(kept) for term in self.terms)))
        return self if terms == self.terms else Noise(self.samples, terms)

    def applied(self, model: Observation) -> Observation:
        """The exact observation with the effects."""
        model = copy(model) if self.effects else model
        for term in self.effects:
            term.apply(model)
        return model

    @property
    def deviates(self) -> NDArray:
        """Those of all effects."""
        return np.concatenate([[], *(term.deviates for term in self.effects)])

    def stepped(self, step: NDArray) -> "Noise":
        """This noise after a change of the `deviates`. It keeps all that is known of C."""
        new, start = {}, 0
        for term in self.effects:
            new[term] = term.stepped(step[start : (start := start + len(term.deviates))])
        other = copy(self)
        other.effects, other.terms = list(new.values()), tuple(new.get(t, t) for t in self.terms)
        return other

    @cached_property
    def price(self) -> float:
        return sum(term.price(self.terms[:k]) for k, term in enumerate(self.terms))

    @cached_property
    def across(self) -> AcrossSnapshots:
        variances = [term for term in self.of(Variances) if term.axis == SNAPSHOTS]
        return AcrossSnapshots(variances, self.of(Loadings), self.samples.width)

    @cached_property
    def white(self) -> NDArray:
        """The white variance of each real value."""
        variances, kernel = self.samples.stated, self.samples.model.kernel
        for term in self.variances:
            variances = variances * kernel.spread(term.factors, term.axis)
        return variances.repeat(self.samples.width)

    @cached_property
    def outliers(self) -> NDArray:
        """The measurements that are set aside."""
        return np.concatenate([np.empty(0, int), *(term.outliers for term in self.variances)])

    @cached_property
    def _kalman(self) -> tuple[tuple[NDArray, ...], NDArray]:
        """The filter's arguments, and the variances of its innovations."""
        if not self.processes:
            return (), self.white
        return kalman_arguments(self.samples, self.processes, self.white)

    @property
    def innovation_variances(self) -> NDArray:
        """The variance of each real value, given the earlier ones, before the filters."""
        return self._kalman[1]

    @cached_property
    def _weights(self) -> NDArray:
        return self.innovation_variances**-0.5

    @cached_property
    def _operators(self) -> list[Whitener]:
        return [f.operator(self.samples.along(f.axis), self.outliers) for f in self.filters]

    @cached_property
    def cost(self) -> int:
        """About the multiplications that whitening one value takes."""
        states = sum(process.order * len(process.variances) for process in self.processes)
        return 10 * states + sum(operator.cost for operator in self._operators)

    @cached_property
    def log_determinant(self) -> float:
        """log|C| of one snapshot."""
        if self.is_identity:
            return 0.0
        filtered = sum(operator.log_determinant for operator in self._operators)
        return float(np.log(self.innovation_variances).sum() + filtered)

    def innovations(self, rows: NDArray, transpose: bool = False) -> NDArray:
        """Rows (R, length) whitened by all but the filters."""
        if not self.processes:
            return rows if self.samples.equal and not self.variances else rows * self._weights
        from basis_mismatch.observation.noise.filters import kalman

        return kalman(np.ascontiguousarray(rows), *self._kalman[0], self._weights, transpose)

    def filtered(self, rows: NDArray, transpose: bool = False) -> NDArray:
        """Innovations (R, length) whitened by the filters."""
        for operator in self._operators[:: -1 if transpose else 1]:
            rows = operator.apply(rows, transpose)
        return rows

    def whiten(self, rows: NDArray) -> NDArray:
        """W applied to each of (R, length) rows."""
        return self.filtered(self.innovations(rows))

    def transposed(self, rows: NDArray) -> NDArray:
        """Wᵀ applied to each of (R, length) rows."""
        return self.innovations(self.filtered(rows, True), True)

    def expected(self, process: Process, misfit: NDArray) -> NDArray:
        """The expected value (C, N) of each function of a process, given one row of misfit."""
        from basis_mismatch.observation.noise.filters import chains, correlated

        samples, solved = self.samples, self.innovations(self.innovations(misfit[None]), True)
        weighted = np.ascontiguousarray((process.variances[:, None] * process.carriers * solved).T)
        states = chains([process.order], [process.rate])
        return correlated(weighted, samples.order, samples.gaps, states)[:: samples.width].T


def kalman_arguments(
    samples: Samples, processes: Sequence[Process], white: NDArray
) -> tuple[tuple[NDArray, ...], NDArray]:
    """The arguments of `filters.kalman`, and the variances of its innovations."""
    from basis_mismatch.observation.noise.filters import chains, kalman_gains

    each = [process for process in processes for _ in process.variances]
    states = chains([process.order for process in each], [process.rate for process in each])
    carriers = np.concatenate([p.carriers * np.sqrt(p.variances)[:, None] for p in processes])
    carriers = np.ascontiguousarray(carriers.T)
    gains, variances = kalman_gains(samples.order, samples.gaps, white, carriers, states)
    return (samples.order, samples.gaps, carriers, states, gains), variances
