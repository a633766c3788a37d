"""The trials that one job covers."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Block:
    """`count` trials from trial `size`·`index` on, dealt in turn to `width` realisations."""

    index: int
    count: int
    size: int
    width: int

    @property
    def trials(self) -> np.ndarray:
        """The numbers of the trials."""
        return self.size * self.index + np.arange(self.count)

    @property
    def owners(self) -> np.ndarray:
        """The realisation of each trial."""
        return self.width * self.index + np.arange(self.count) % self.width

    @property
    def realisations(self) -> range:
        """The numbers of the realisations in use."""
        first = self.width * self.index
        return range(first, first + min(self.count, self.width))
