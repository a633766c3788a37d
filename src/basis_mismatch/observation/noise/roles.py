"""What a term can do to the model. `Noise` knows these five roles, and no kind of term."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.samples import Samples
from basis_mismatch.observation.observation import Observation

T = TypeVar("T")


@dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False)
def frozen(cls: type[T]) -> type[T]:
    """Makes a class of terms a dataclass. Each term equals only itself."""
    return dataclass(frozen=True, eq=False, kw_only=True)(cls)


def no_values() -> NDArray:
    return field(default_factory=lambda: np.empty(0))


@frozen
class Role(ABC):
    """What all roles have.

    Attributes:
        axis: That along which it acts.
        is_mismatch: Whether it is an error of the kernel, and not noise.
        share: For such an error, its share of the signal's energy.
        owner: The one component that it belongs to, or None.
    """

    is_mismatch: ClassVar[bool] = False
    axis: int | None = None
    share: float = 0.0
    owner: int | None = None

    @abstractmethod
    def price(self, earlier: Sequence["Role"]) -> float:
        """What it adds to the score beside some earlier terms."""

    def is_like(self, other: "Role") -> bool:
        """Whether both are of one kind, and along one axis."""
        return type(other) is type(self) and other.axis == self.axis

    def keeping(self, kept: NDArray) -> Self | None:
        """This term once only the `kept` components are left, if it stays."""
        if self.owner is None:
            return self if kept.any() or not self.is_mismatch else None
        return replace(self, owner=int(kept[: self.owner].sum())) if kept[self.owner] else None


@frozen
class Variances(Role):
    """A factor on the white variance at each index of the axis."""

    factors: NDArray = no_values()

    @property
    def outliers(self) -> NDArray:
        """The indices that are set aside: no filter predicts from them."""
        return np.empty(0, int)


@frozen
class Process(Role):
    """Independent random functions of x with a Matérn covariance, which multiply some rows.

    Attributes:
        carriers: Those rows, (C, length). Constants give a baseline, and an atom a hump of noise.
        variances: Of each function, relative to the white noise.
        order: 1 is rough, as a random walk is; 2 and 3 are once and twice differentiable.
        rate: The reciprocal of the distance in x over which a function forgets its value.
    """

    carriers: NDArray = no_values()
    variances: NDArray = no_values()
    order: int = 1
    rate: float = 0.0


class Whitener(NamedTuple):
    """A whitening of rows or its transpose, log|C|, and its multiplications for each value."""

    apply: Callable[[NDArray, bool], NDArray]
    log_determinant: float
    cost: int


@frozen
class Filter(Role):
    """A correlation of what the variances and the processes leave."""

    @abstractmethod
    def operator(self, samples: Samples, outliers: NDArray) -> Whitener:
        """Its whitening, for measurements in the order of its axis."""

    @abstractmethod
    def dense(self, samples: Samples, outliers: NDArray) -> NDArray:
        """The covariance (N, N) of those measurements, as a slow reference."""


@frozen
class Loadings(Role):
    """Noise that adds a random multiple of each component's amplitudes to each measurement.

    Attributes:
        spread: The standard deviation of those multiples, over that of the noise.
        loadings: The amplitudes (R, T) times that. Each fit puts its own here, since with any
            others a wrong position would leave less noise.
    """

    spread: float = 0.0
    loadings: NDArray = no_values()


@frozen
class Effects(Role):
    """Values that change every atom, and are fitted with the positions under a Gaussian prior.

    Attributes:
        spreads: The prior standard deviation of each value, over that of the noise. A value whose
            spread is zero is no unknown.
    """

    is_mismatch = True
    values: NDArray = no_values()
    spreads: NDArray = no_values()

    @cached_property
    def used(self) -> NDArray:
        return self.spreads > 0

    @cached_property
    def deviates(self) -> NDArray:
        """The unknown values over their spreads."""
        return self.values[self.used] / self.spreads[self.used]

    def stepped(self, step: NDArray) -> Self:
        """These effects after a change of their `deviates`."""
        values = self.values.copy()
        values[self.used] += step * self.spreads[self.used]
        return replace(self, values=values)

    def gain_slopes(self) -> NDArray | None:
        """If these are gains: the derivative (R, Mₐ) of their logarithm in each unknown value."""
        return None

    @abstractmethod
    def apply(self, model: Observation) -> None:
        """Put these effects into a copy of the observation."""

    @abstractmethod
    def slopes(self, model: Observation, parameters: NDArray, amplitudes: NDArray) -> NDArray:
        """The derivative of the received signal in each unknown value, as (R, T, M).

        `model` has all effects applied, and `amplitudes` are real coefficients (L·parts, T).
        """
