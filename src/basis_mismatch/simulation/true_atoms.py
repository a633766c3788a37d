"""The atoms that flawed hardware has in place of a kernel's. Each function returns (M, L)."""

import numpy as np
import scipy

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.simulation.mismatch import unstructured_errors


def sensor_errors(
    rng: np.random.Generator,
    kernel: Kernel,
    positions: np.ndarray,
    gain_std: float = 0.0,
    phase_std: float = 0.0,
    sample_std: float = 0.0,
) -> np.ndarray:
    """Sample m of an atom is (1 + γₘ)·exp(iψₘ)·φ(xₘ + δₘ), with Gaussian γ, ψ and δ."""
    gain, phase = rng.standard_normal((2, len(kernel.samples), 1))
    if sample_std:
        kernel = kernel.moved(sample_std * rng.standard_normal(kernel.samples.shape))
    atoms = (1 + gain_std * gain) * kernel.atoms(positions)
    return atoms * np.exp(1j * phase_std * phase) if phase_std else atoms


def entry_errors(rng: np.random.Generator, atoms: np.ndarray, variance: float) -> np.ndarray:
    """Each entry has a Gaussian error of its own (Bernhardt et al., 2016, eq. 5)."""
    field = "complex" if np.iscomplexobj(atoms) else "real"
    return atoms + unstructured_errors(rng, atoms.shape, variance, field)


def coupling(
    kernel: Kernel, atoms: np.ndarray, strength: float, phase: float = np.pi / 3, reach: float = 3.0
) -> np.ndarray:
    """Each sample picks up c = strength/d·exp(i·(phase − (d − 1)·π/8)) of those within `reach`.

    Their distance d is in that to the nearest neighbour. This is the model of Liu and Vaidyanathan
    (2016). Real atoms have no phase. In a product, the arrays are coupled, or else every axis.
    """
    factors = kernel.factors or [kernel]
    values = atoms.reshape(*kernel.data_shape, -1)
    for axis, factor in enumerate(factors):
        if factor.is_array or not any(each.is_array for each in factors):
            tree = scipy.spatial.KDTree(factor.samples.reshape(len(factor.samples), -1))
            gaps = tree.query(tree.data, [2])[0]
            step = np.median(gaps[gaps > 0])
            pairs = tree.sparse_distance_matrix(tree, 1.001 * reach * step, output_type="ndarray")
            pairs = pairs[pairs["v"] > 0]
            d = pairs["v"] / step
            turns = np.exp(1j * (phase - (d - 1) * np.pi / 8)) if kernel.is_complex else 1
            entries = strength / d * turns, (pairs["i"], pairs["j"])
            rows = np.moveaxis(values, axis, 0)
            leaks = scipy.sparse.csr_array(entries, (tree.n, tree.n)) @ rows.reshape(tree.n, -1)
            values = np.moveaxis(rows + leaks.reshape(rows.shape), 0, axis)
    return values.reshape(atoms.shape)


def near_sources(kernel: Kernel, positions: np.ndarray, distance: float) -> np.ndarray:
    """Spherical waves from the same directions, at a `distance` from the array's middle."""
    if not hasattr(kernel, "paths"):
        raise ValueError("near-field needs a kernel of plane waves: line-array or array")
    if not distance > 0:
        raise ValueError(f"distance must be greater than 0, not {distance}")
    places = (kernel.samples - kernel.centre).reshape(len(kernel.samples), -1)
    excess = np.vecdot(places, places)[:, None] - 2 * distance * kernel.paths(positions)
    distances = np.sqrt(distance**2 + excess)
    turns = excess / (distances + distance) / kernel.wavelength  # type: ignore[attr-defined]
    return distance / distances * np.exp(-2j * np.pi * turns)
