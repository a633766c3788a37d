"""The contract of a kind of noise, or of an error of the kernel.

A term has one of the roles of `observation.noise.roles`, which says what it does to the model.
This class says how it is found and reported. A *blank* is a term that is not fitted yet. It stands
for its kind along one axis, and the search asks it for proposals, between which the score decides.
"""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import Role, frozen
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.result import Note
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.residuals import Residuals

# A kernel's error is small: beforehand, its share of the signal's energy is exponential with this
# mean. The price levels off, so that a large one can still be shown by good data.
_USUAL_SHARE, _HIGHEST_PRICE = 0.01, 40
# A term's evidence is a reason to learn if it passes this. One that gains less changes the error
# bars little, and white noise would offer one in every tenth record.
MARGIN = 2.0
# If a term gains this much, a quick round does not try the fit without it.
SURE = 20.0

COLOURED = Note(
    "coloured noise",
    "The noise is not white. Its spectrum was learnt, and the error bars follow it.",
)
DRIFT = Note("drift", "A smooth baseline was fitted along with the components.")


def share_price(share: float) -> float:
    """For an error of the kernel that holds this share of the signal's energy."""
    return min(share / _USUAL_SHARE, _HIGHEST_PRICE)


@dataclass
class Findings:
    """What the terms add to a result. Components are in the order of the fit.

    Attributes:
        gains, shifts, sizes: Those of `Recovery`, where the last is `mismatch`.
        notes: One on a component says what follows its name.
        errors: A clause on each error of the kernel, for one note on them all.
        shared: Further parameters that all components share, with their standard errors.
        outliers: The measurements that are set aside, beside those that the noise lists.
        drift, owned: The part of the misfit that is baseline, and that which a component owns.
        estimated: The parameters that the weights were estimated with, which widen all error bars.
        position_variance: What adds to that of each component's first coordinate.
        amplitude_doubt: A further standard error of every amplitude, as a share of it.
    """

    gains: NDArray
    shifts: NDArray
    sizes: dict[str, Any] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    shared: dict[str, tuple[float, float]] = field(default_factory=dict)
    outliers: list[int] = field(default_factory=list)
    drift: NDArray | float = 0.0
    owned: dict[int, NDArray] = field(default_factory=dict)
    estimated: float = 0.0
    position_variance: NDArray | float = 0.0
    amplitude_doubt: float = 0.0


@frozen
class Term(Role):
    """Only `blanks`, `propose`, `price` and `describe` must be written, beside a role's own.

    Attributes:
        is_carried: Whether a climb that has found this small error of the kernel goes on under it.
        leads: Whether the components could build this term out of themselves, so that a climb
            is also tried with it from the start, as `beneath` gives it.
    """

    is_carried: ClassVar[bool] = True
    leads: bool = False

    @classmethod
    @abstractmethod
    def blanks(cls, setup: Setup) -> Iterable[Self]:
        """One for each axis along which the term suits this setup."""

    def evidence(self, residuals: Residuals) -> NDArray:
        """About what it would take off each record's score, as (B, …). Unknown by default."""
        return np.full(len(residuals.values), np.inf)

    @abstractmethod
    def propose(self, fit: Mixture, quick: bool) -> Iterable[Noise]:
        """The fit's noise with this term fitted anew, or without it; `quick`, if that is cheap."""

    @abstractmethod
    def describe(self, fit: Mixture, findings: Findings) -> None:
        """Enter what the user should know of this fitted term, and of any others like it."""

    def inspected(self, empty: Mixture) -> Noise:
        """The noise with this term if the record shows it before any fit, even a plain one."""
        return empty.noise

    def beneath(self, fit: Mixture) -> Noise:
        """The noise with this term, fitted as if the components were complete."""
        return fit.noise

    def absorbing(self, fit: Mixture) -> Iterable[Mixture]:
        """The fit with this term in place of some components that may stand in for it."""
        return ()

    def imposed(self, fit: Mixture) -> Noise:
        """The noise with what the error bars must include, even if that raises the score."""
        return fit.noise

    def finished(self, fit: Mixture) -> Mixture:
        """The same for a change that the last refinement would undo."""
        return fit
