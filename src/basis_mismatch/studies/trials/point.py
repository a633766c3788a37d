"""What the points of both kinds of study have in common."""

import json
from dataclasses import dataclass
from typing import Any

from basis_mismatch.fingerprint import digest

Description = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Point:
    """What is simulated at one point of a sweep. Most names are those of `studies.config.model`.

    Attributes:
        samples: M, the columns of Ψ.
        sensing: A law, `none`, or the `hash:variable` of a user's matrix.
        real_part: Whether the data are real and the amplitudes complex.
        kernel: What `studies.trials.kernel` builds it from.
        grid: The `step`, `oversampling` or `points` of the grid, unless it is the default.
        truth: What `studies.trials.mismatch` makes the true atoms from, if they differ.
        options: The swept options; in an estimator's own copy, all that it is called with.
    """

    measurements: int
    samples: int
    sensing: str
    field: str
    real_part: bool
    kernel: Any
    amplitudes: str
    noise_variance: float
    seed: int
    options: dict[str, Any]
    grid: Description | None = None
    truth: Description | None = None
    snapshots: int = 1
    vectors: int | None = None

    @property
    def key(self) -> str:
        """The name under which an estimator's answers at this point are stored."""
        return digest(json.dumps(vars(self), sort_keys=True))

    def arrays(self) -> list[str]:
        """The `hash:variable` of each of the user's arrays that the data depend on."""
        kernels = self.kernel.get("factors", [self.kernel]) if self.kernel else []
        named = [self.sensing, *(each.get("samples") for each in kernels)]
        named += [each["options"][name] for each in kernels for name in each["files"]]
        return [each for each in named if isinstance(each, str) and ":" in each]

    def draws(self) -> dict[str, Description | None]:
        """What the rules `dictionary` and `mismatch` draw for each realisation, if anything.

        A description holds all that the draw depends on. It is `own` if that is the user's code.
        """
        raise NotImplementedError
