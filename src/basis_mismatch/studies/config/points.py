"""From a setting whose truth lies on a grid to its point: defaults filled in, and all checked."""

import math
from typing import Any

from basis_mismatch.bounds.arguments import Field
from basis_mismatch.bounds.bernoulli import most_candidates
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.studies.config.fields import word
from basis_mismatch.studies.config.grid import describe_grid
from basis_mismatch.studies.config.kernels import checked_kernel, describe, lacks_samples
from basis_mismatch.studies.config.mismatch import check_keys, truth_of
from basis_mismatch.studies.config.model import KernelChoice, Setting
from basis_mismatch.studies.config.reading import Impossible, about, unknown
from basis_mismatch.studies.config.sources import MatrixFile, Sources, names_matrix
from basis_mismatch.studies.grids.point import GridPoint
from basis_mismatch.studies.trials.grid import grid_size, make_grid

_LAWS = ("gaussian", "sign", "subsample", "none")
MOST_SIZE = 10**7
_DEFAULTS = Setting.model_validate({}).model_dump()


def resolve(setting: Setting, sources: Sources) -> GridPoint:
    """Fill in a setting's defaults, and refuse one that cannot be simulated."""
    of_scenes = ["snapshots", "noise", "tell_count"]
    refuse_keys(setting, of_scenes, "is for a study of a scene, which has `sources`")
    matrices = matrix_files(setting, sources)
    sensing = matrices["sensing"].reference if "sensing" in matrices else sensing_law(setting)
    N, M, lattice, kernel = _geometry(setting, matrices, sensing, sources)
    grid, shape = {"cells": lattice} if kernel else None, None
    if setting.grid:
        grid, lattice = _given_grid(setting, kernel, sources)
    K = math.prod(lattice)
    if kernel:
        with about("kernel"):
            axis = make_grid(kernel, grid, sources.paths)
            shape, _ = axis.kernel, axis.gain  # The gain refuses atoms that are zero.
    real_part = bool(shape and shape.real_part)
    field = field_of(setting, shape, matrices)
    candidates = min(most_candidates(N, 2, field), K)
    if (
        shape and len(lattice) == 1 and shape.period
    ):  # The two ends of a periodic axis are neighbours.
        candidates = candidates if setting.support == "bernoulli" else K - setting.separation + 1
    elif setting.support != "bernoulli":
        candidates = K
    L = _sparsity(setting, N, lattice, candidates)
    one_of(setting, "signal_energy", "amplitude_variance")
    v = setting.amplitude_variance or (setting.signal_energy or 1.0) / L
    per_entry = setting.convention == "bernoulli-oracle"
    noise_variance = noise_level(setting, v if per_entry else v * L / N)
    _check_mismatch(setting)
    of_atoms = setting.mismatch.model not in ("grid", "unstructured")
    return GridPoint(
        measurements=N,
        samples=M,
        atoms=K,
        lattice=lattice,
        sparsity=L,
        support=setting.support if isinstance(setting.support, str) else sorted(setting.support),
        separation=setting.separation,
        candidates=candidates,
        amplitudes=setting.amplitudes or "gaussian",
        amplitude_variance=v,
        noise_variance=noise_variance,
        divisor=N if per_entry else 1,
        field=field,
        real_part=real_part,
        sensing=sensing,
        dictionary=matrices["dictionary"].reference if setting.dictionary else None,
        derivative=matrices["derivative"].reference if setting.derivative else None,
        kernel=kernel,
        grid=grid,
        truth=truth_of(setting, kernel, field, sources) if of_atoms else None,
        delay_offset=setting.delay_offset,
        model=setting.mismatch.model,
        variance=setting.mismatch.variance or 0.0,
        shape=setting.mismatch.shape,
        off_grid=setting.mismatch.off_grid,
        vectors=setting.vectors,
        seed=setting.seed,
        options={},
    )


def refuse_keys(setting: Setting, names: list[str], reason: str) -> None:
    """Refuse any of these dotted keys that is not at its default."""
    given, defaults = setting.model_dump(), _DEFAULTS
    for name in names:
        section, _, last = name.rpartition(".")
        if given.get(section, given)[last] != defaults.get(section, defaults)[last]:
            raise ValueError(f"{name}: {reason}")


def field_of(setting: Setting, kernel: Kernel | None, matrices: dict[str, MatrixFile]) -> Field:
    """Whether the data are real or complex."""
    real_part = bool(kernel and kernel.real_part)
    is_complex = any(matrix.is_complex for matrix in matrices.values())
    is_complex |= bool(kernel and kernel.is_complex and not real_part)
    field = setting.field or ("complex" if is_complex else "real")
    if field == "real" and is_complex:
        raise ValueError("field: cannot be real, since the kernel or a matrix is complex")
    if field == "complex" and real_part:
        raise ValueError("field: this kernel is for real data")
    return field


def noise_level(setting: Setting, signal_power: float) -> float:
    """σ², as given or from the SNR of a signal with this power."""
    one_of(setting, "snr_db", "noise_variance")
    if setting.snr_db is not None:
        return signal_power / 10 ** (setting.snr_db / 10)
    if setting.noise_variance is None:
        raise ValueError("snr_db: is required, as a key or in the sweep, or else noise_variance")
    return setting.noise_variance


def one_of(setting: Setting, first: str, second: str) -> None:
    """Refuse a setting that has both keys."""
    if getattr(setting, first) is not None and getattr(setting, second) is not None:
        raise ValueError(f"{second}: give either this or {first}, not both")


def matrix_files(setting: Setting, sources: Sources) -> dict[str, MatrixFile]:
    """The matrices that the setting takes from files, by their key."""
    one_of(setting, "dictionary", "sensing")
    one_of(setting, "dictionary", "kernel")
    if setting.derivative and not setting.dictionary:
        raise ValueError("derivative: goes with a dictionary from a file")
    matrices = {}
    for name in ("sensing", "dictionary", "derivative"):
        text = getattr(setting, name)
        if text and names_matrix(text):
            with about(name):
                matrices[name] = sources.matrix(text)
        elif text and name != "sensing":
            raise ValueError(f"{name}: must be an NPY, NPZ or MAT file, not {text!r}")
    if setting.derivative and (got := matrices["derivative"].shape) != matrices["dictionary"].shape:
        raise ValueError(
            f"derivative: is {got}, but the dictionary is {matrices['dictionary'].shape}"
        )
    return matrices


def sensing_law(setting: Setting) -> str:
    """The law of a sensing matrix that is not from a file."""
    law = word(setting.sensing or ("none" if setting.dictionary or setting.sources else "gaussian"))
    if law not in _LAWS:
        raise ValueError(f"sensing: {unknown('law', law, _LAWS)} (A file is NPY, NPZ or MAT.)")
    return law


def _geometry(
    setting: Setting, matrices: dict[str, MatrixFile], sensing: str, sources: Sources
) -> tuple[int, int, list[int], dict[str, Any] | None]:
    """N, M, the lattice and the kernel. A kernel sets M, or else takes it from the other sizes."""
    if not setting.kernel:
        N, M, K = sizes(setting, matrices, sensing, None)
        return N, M, _lattice(setting, None, None, K), None
    check_samples(setting.kernel)
    with about("kernel"):
        kernel = describe(setting.kernel, sources)
        own = None if lacks_samples(kernel) else len(checked_kernel(kernel, sources)[0].samples)
    N, M, K = sizes(setting, matrices, sensing, own)
    if own is None:
        kernel["samples"] = M
    with about("kernel"):
        built = checked_kernel(kernel, sources)
    return N, M, _lattice(setting, *built, K), kernel


def _given_grid(
    setting: Setting, kernel: dict[str, Any] | None, sources: Sources
) -> tuple[dict[str, Any], list[int]]:
    """The description of a grid that carries the truth, and its points along each coordinate."""
    assert setting.grid
    one_of(setting, "atoms", "grid")
    if not kernel:
        raise ValueError("grid: needs a kernel")
    grid = describe_grid(setting.grid, kernel, sources)
    with about("grid"):
        check_size("its number of points", int(grid_size(kernel, grid, sources.paths)))
        axis = make_grid(kernel, grid, sources.paths)
        if math.prod(axis.lattice) != len(axis.grid):
            raise ValueError("a truth on a grid needs a lattice; for other points, give `sources`")
    return grid, axis.lattice


def sizes(
    setting: Setting, matrices: dict[str, MatrixFile], sensing: str, samples: int | None
) -> tuple[int, int, int]:
    """N, the M samples of an atom, and K, from the keys and from the shapes of the matrices."""
    N, K = setting.measurements, setting.atoms
    K = (math.prod(K) if isinstance(K, list) else K) if K else None
    M = samples if setting.kernel else K
    if matrix := matrices.get("dictionary") or matrices.get("sensing"):
        columns = "kernel.samples" if setting.kernel else "atoms"
        for name, given, size in zip(("measurements", columns), (N, M), matrix.shape, strict=True):
            if given not in (None, size):
                raise ValueError(f"{name}: is {given}, but the matrix is {matrix.shape}")
        N, M = matrix.shape
    elif sensing == "none":
        M = M or N or K
        if N not in (None, M):
            raise ValueError(f"measurements: without sensing it is the {M} samples, not {N}")
        N = M
    M, K = M or K, K or M
    if N is None or M is None or K is None:
        raise ValueError(f"{'measurements' if N is None else 'atoms'}: is required")
    for name, size in (("measurements", N), ("atoms", K), ("kernel.samples", M)):
        check_size(name, size)
    if sensing == "subsample" and N > M:
        raise Impossible(f"measurements: cannot keep {N} of {M} samples")
    return N, M, K


def _lattice(setting: Setting, kernel: Kernel | None, ranges: Any, K: int) -> list[int]:
    """The cells along each coordinate. With several, they are by default the kernel's own."""
    names = kernel.coordinates if kernel else ("position",)
    if kernel and len(names) > 1 and not setting.atoms:
        lattice = [int(size) for size in kernel.lattice_sizes(ranges, kernel.shape, 1)]
    else:
        lattice = setting.atoms if isinstance(setting.atoms, list) and setting.atoms else [K]
    if len(lattice) != len(names):
        wanted = f"a list with the cells along {' and '.join(names)}" if names[1:] else "one number"
        raise ValueError(f"atoms: must be {wanted}, not {setting.atoms}")
    check_size("atoms", math.prod(lattice))
    return lattice


def check_samples(kernel: KernelChoice) -> None:
    """Refuse a count of samples above the limit, before the kernel is built."""
    for each in (kernel, *kernel.factors):
        check_size("kernel.samples", each.samples if isinstance(each.samples, int) else 0)


def check_size(name: str, size: int) -> None:
    """Refuse a size above the limit."""
    if size > MOST_SIZE:
        raise ValueError(f"{name}: is {size:,}, and the limit is {MOST_SIZE:,}")


def _sparsity(setting: Setting, N: int, lattice: list[int], candidates: int) -> float:
    K = math.prod(lattice)
    one_of(setting, "sparsity", "probability")
    L: float | None = setting.sparsity
    if setting.probability and setting.support != "bernoulli":
        raise ValueError("probability: goes with `support: bernoulli`")
    if setting.separation > 1 and setting.support != "random":
        raise ValueError("separation: goes with `support: random`")
    if isinstance(setting.support, list):
        listed = setting.support
        if not listed or len(set(listed)) < len(listed) or max(listed) >= K:
            raise ValueError(f"support: must list different atoms from 0 to {K - 1}")
        if L not in (None, len(listed)):
            raise ValueError(f"sparsity: is {L}, but the support lists {len(listed)} atoms")
        L = len(listed)
    elif setting.support == "bernoulli":
        L = L or (setting.probability and setting.probability * candidates)
        if L is not None and not 0 < L < candidates:
            raise Impossible(
                f"sparsity: a Bernoulli support is drawn from {max(candidates, 0)} candidates "
                f"at N = {N} and K = {K}, and its mean size must be smaller"
            )
    if L is None:
        raise ValueError("sparsity: is required")
    for name, limit in (("measurements", N), ("atoms", K)):
        if limit < L:
            raise Impossible(f"sparsity: L = {L} is more than the {limit} {name}")
    # On a lattice, each component in turn shuts out the box around it.
    box = math.prod(min(2 * setting.separation - 1, size) for size in lattice)
    if len(lattice) > 1 and (L - 1) * box >= K:
        raise Impossible(
            f"separation: each component shuts out up to {box} of the {K} atoms, which leaves no "
            f"room for {L}"
        )
    if (L - 1) * setting.separation >= candidates:
        raise Impossible(f"separation: {L} of {K} atoms cannot lie {setting.separation} apart")
    return L


def _check_mismatch(setting: Setting) -> None:
    mismatch = setting.mismatch
    check_keys(mismatch)
    if mismatch.model == "grid" and not (setting.kernel or setting.derivative):
        raise ValueError("kernel: grid mismatch needs one, or a dictionary with its derivative")
    if setting.delay_offset and not setting.kernel:
        raise ValueError("delay_offset: needs a kernel")
