"""The error of a least-squares fit that takes a slightly wrong kernel for the right one."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch.bounds.joint import bound_of
from basis_mismatch.bounds.sensitivity import sensitivity
from basis_mismatch.bounds.truth import Truth
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.observation import Background


@dataclass(frozen=True, eq=False)
class MismatchedError:
    """Mean squared errors, over the noise and over the kernel's errors.

    An array of noise variances adds its shape in front of the variances.

    Attributes:
        amplitude_variance, position_variance, shape_variance, shared_variance: As in `JointBound`.
        amplitude_floor, position_floor, shape_floor, shared_floor: What is left without noise.
        takeover: Shaped as `position_floor`, the noise variance at which the noise adds as much to
            the error of each position as its floor does. Less noise than this gains little.
    """

    amplitude_variance: NDArray
    position_variance: NDArray
    shape_variance: NDArray | None
    amplitude_floor: NDArray
    position_floor: NDArray
    shape_floor: NDArray | None
    takeover: NDArray
    shared_variance: dict[str, NDArray]
    shared_floor: dict[str, NDArray]


def mismatched_error(
    kernel: Kernel,
    positions: ArrayLike,
    amplitudes: ArrayLike,
    noise_variance: ArrayLike,
    sensing: ArrayLike | None = None,
    grid_std: ArrayLike | None = None,
    *,
    errors: ArrayLike | None = None,
    background: Background = "none",
    shapes: ArrayLike | None = None,
    shared: Mapping[str, float] | None = None,
    gain_std: float = 0.0,
    phase_std: float = 0.0,
    sample_std: float = 0.0,
) -> MismatchedError:
    """The error of least squares that ignores errors in each sample's gain, phase and place.

    It is the joint bound of the exact kernel plus J⁺·U·Uᵀ·J⁺ᵀ, where the columns of U are what one
    standard deviation of each error adds to the data. That holds to first order in the errors, for
    a fit that is given the number of components. The arguments are those of `joint_crb`.
    """
    truth = Truth(
        kernel,
        positions,
        amplitudes,
        noise_variance,
        sensing,
        grid_std,
        errors,
        background,
        shapes,
        shared,
    )
    exact = bound_of(truth, truth.level, truth.readings, None)
    model = truth.unknowns.model
    unit = bound_of(truth, np.array(model.unit**2 / model.width), truth.readings[:0], None)
    floor = np.zeros(len(exact.labels))
    excess = np.zeros(truth.level.shape + floor.shape)
    if linear := sensitivity(truth, gain_std, phase_std, sample_std):
        scatter, prior = linear.scatter(), linear.prior
        floor = linear.variances(scatter)
        for index, level in np.ndenumerate(truth.level):
            share = np.linalg.inv(np.eye(len(prior)) + level * prior)
            excess[index] = linear.variances(share @ scatter @ share)
    amplitude, position, shape, shared_excess = truth.split(excess)
    floors = truth.split(floor)
    with np.errstate(invalid="ignore"):
        takeover = floors[1] / unit.position_variance
    return MismatchedError(
        exact.amplitude_variance + amplitude,
        exact.position_variance + position,
        None if shape is None else exact.shape_variance + shape,
        *floors[:3],
        takeover,
        {name: value + shared_excess[name] for name, value in exact.shared_variance.items()},
        floors[3],
    )
