"""From a study to its points: the sweep expanded, defaults filled in, and each point checked."""

import copy
import itertools
import math
from typing import Any

from basis_mismatch.bounds.bernoulli import most_candidates
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.studies.config.fields import swept_key, word
from basis_mismatch.studies.config.kernels import checked_kernel, describe, lacks_samples
from basis_mismatch.studies.config.model import MOST_POINTS, Mismatch, Setting, Study
from basis_mismatch.studies.config.reading import about, unknown, validated
from basis_mismatch.studies.config.sources import MatrixFile, Sources, names_matrix
from basis_mismatch.studies.trials.grid import make_axis
from basis_mismatch.studies.trials.point import Point

_LAWS = ("gaussian", "sign", "subsample", "none")
_SWEEPABLE = [
    *(name for name in Setting.model_fields if name not in ("mismatch", "kernel")),
    *(f"mismatch.{name}" for name in Mismatch.model_fields),
    "kernel.name",
    "kernel.samples",
]
MOST_SIZE = 10**7


def expand(study: Study, sources: Sources) -> tuple[dict[str, list[Any]], list[Point]]:
    """The values of each swept key, and the points of their grid, the last key running fastest."""
    sweep = {swept_key(name): values for name, values in study.sweep.items()}
    if len(sweep) < len(study.sweep):
        raise ValueError("sweep: a key is given twice, in two spellings")
    for name, values in sweep.items():
        if name not in _SWEEPABLE and not name.startswith("kernel.options."):
            raise ValueError(f"sweep: {unknown('setting', name, _SWEEPABLE)}")
        if not values or any(isinstance(value, dict | list | None) for value in values):
            raise ValueError(f"sweep: {name} needs a list of values, such as [0, 20, 40]")
    if (count := math.prod(map(len, sweep.values()))) > MOST_POINTS:
        raise ValueError(f"sweep: {count:,} points, and the limit is {MOST_POINTS:,}")
    base = study.model_dump(include=set(Setting.model_fields))
    columns: dict[str, dict[Any, None]] = {name: {} for name in sweep}
    points = []
    for combination in itertools.product(*sweep.values()):
        raw = copy.deepcopy(base)
        for name, value in zip(sweep, combination, strict=True):
            _holder(raw, name)[name.split(".")[-1]] = value
        setting = validated(Setting, raw)
        clean = setting.model_dump()
        for name in sweep:
            columns[name][_holder(clean, name)[name.split(".")[-1]]] = None
        if "mismatch.model" in sweep and setting.mismatch.model == "none":
            setting.mismatch.variance = None  # It is meant for the other models.
        points.append(resolve(setting, sources))
    for name, values in sweep.items():
        if len(columns[name]) < len(values):
            raise ValueError(f"sweep: {name} has the same value twice")
    return {name: list(values) for name, values in columns.items()}, points


def _holder(raw: dict[str, Any], dotted: str) -> dict[str, Any]:
    """The section that holds the last part of a dotted key."""
    for part in dotted.split(".")[:-1]:
        if raw.get(part) is None:
            raw[part] = {}
        raw = raw[part]
    return raw


def resolve(setting: Setting, sources: Sources) -> Point:
    """Fill in a setting's defaults, and refuse one that cannot be simulated."""
    matrices = _matrices(setting, sources)
    sensing = matrices["sensing"].reference if "sensing" in matrices else _law(setting)
    N, M, lattice, kernel = _geometry(setting, matrices, sensing, sources)
    K = math.prod(lattice)
    with about("kernel"):
        shape = make_axis(kernel, lattice, sources.paths).kernel if kernel else None
    real_part = bool(shape and shape.real_part)
    is_complex = any(matrix.is_complex for matrix in matrices.values())
    is_complex |= bool(shape and shape.is_complex and not real_part)
    field = setting.field or ("complex" if is_complex else "real")
    if field == "real" and is_complex:
        raise ValueError("field: cannot be real, since the kernel or a matrix is complex")
    if field == "complex" and real_part:
        raise ValueError("field: this kernel is for real data")
    candidates = min(most_candidates(N, 2, field), K)
    if (
        shape and len(lattice) == 1 and shape.period
    ):  # The two ends of a periodic axis are neighbours.
        candidates = candidates if setting.support == "bernoulli" else K - setting.separation + 1
    elif setting.support != "bernoulli":
        candidates = K
    L = _sparsity(setting, N, lattice, candidates)
    _one_of(setting, "signal_energy", "amplitude_variance")
    v = setting.amplitude_variance or (setting.signal_energy or 1.0) / L
    per_entry = setting.convention == "bernoulli-oracle"
    _one_of(setting, "snr_db", "noise_variance")
    if setting.snr_db is not None:
        noise_variance = (v if per_entry else v * L / N) / 10 ** (setting.snr_db / 10)
    elif setting.noise_variance is not None:
        noise_variance = setting.noise_variance
    else:
        raise ValueError("snr_db: is required, as a key or in the sweep, or else noise_variance")
    _check_mismatch(setting)
    return Point(
        measurements=N,
        samples=M,
        atoms=K,
        lattice=lattice,
        sparsity=L,
        support=setting.support if isinstance(setting.support, str) else sorted(setting.support),
        separation=setting.separation,
        candidates=candidates,
        amplitudes=setting.amplitudes,
        amplitude_variance=v,
        noise_variance=noise_variance,
        divisor=N if per_entry else 1,
        field=field,
        real_part=real_part,
        sensing=sensing,
        dictionary=matrices["dictionary"].reference if setting.dictionary else None,
        derivative=matrices["derivative"].reference if setting.derivative else None,
        kernel=kernel,
        delay_offset=setting.delay_offset,
        model=setting.mismatch.model,
        variance=(setting.mismatch.variance or 0.0) if setting.mismatch.model != "none" else 0.0,
        shape=setting.mismatch.shape,
        off_grid=setting.mismatch.off_grid,
        vectors=setting.vectors,
        seed=setting.seed,
    )


def _one_of(setting: Setting, first: str, second: str) -> None:
    if getattr(setting, first) is not None and getattr(setting, second) is not None:
        raise ValueError(f"{second}: give either this or {first}, not both")


def _matrices(setting: Setting, sources: Sources) -> dict[str, MatrixFile]:
    _one_of(setting, "dictionary", "sensing")
    _one_of(setting, "dictionary", "kernel")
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


def _law(setting: Setting) -> str:
    law = word(setting.sensing or ("none" if setting.dictionary else "gaussian"))
    if law not in _LAWS:
        raise ValueError(f"sensing: {unknown('law', law, _LAWS)} (A file is NPY, NPZ or MAT.)")
    return law


def _geometry(
    setting: Setting, matrices: dict[str, MatrixFile], sensing: str, sources: Sources
) -> tuple[int, int, list[int], dict[str, Any] | None]:
    """N, M, the lattice and the kernel. A kernel sets M, or else takes it from the other sizes."""
    if not setting.kernel:
        N, M, K = _sizes(setting, matrices, sensing, None)
        return N, M, _lattice(setting, None, None, K), None
    for each in (setting.kernel, *setting.kernel.factors):
        _check_size("kernel.samples", each.samples if isinstance(each.samples, int) else 0)
    with about("kernel"):
        kernel = describe(setting.kernel, sources)
        own = None if lacks_samples(kernel) else len(checked_kernel(kernel, sources)[0].samples)
    N, M, K = _sizes(setting, matrices, sensing, own)
    if own is None:
        kernel["samples"] = M
    with about("kernel"):
        built = checked_kernel(kernel, sources)
    return N, M, _lattice(setting, *built, K), kernel


def _sizes(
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
        _check_size(name, size)
    if sensing == "subsample" and N > M:
        raise ValueError(f"measurements: cannot keep {N} of {M} samples")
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
    _check_size("atoms", math.prod(lattice))
    return lattice


def _check_size(name: str, size: int) -> None:
    if size > MOST_SIZE:
        raise ValueError(f"{name}: is {size:,}, and the limit is {MOST_SIZE:,}")


def _sparsity(setting: Setting, N: int, lattice: list[int], candidates: int) -> float:
    K = math.prod(lattice)
    _one_of(setting, "sparsity", "probability")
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
            raise ValueError(
                f"sparsity: a Bernoulli support is drawn from {max(candidates, 0)} candidates "
                f"at N = {N} and K = {K}, and its mean size must be smaller"
            )
    if L is None:
        raise ValueError("sparsity: is required")
    for name, limit in (("measurements", N), ("atoms", K)):
        if limit < L:
            raise ValueError(f"sparsity: L = {L} is more than the {limit} {name}")
    # On a lattice, each component in turn shuts out the box around it.
    box = math.prod(min(2 * setting.separation - 1, size) for size in lattice)
    if len(lattice) > 1 and (L - 1) * box >= K:
        raise ValueError(
            f"separation: each component shuts out up to {box} of the {K} atoms, which leaves no "
            f"room for {L}"
        )
    if (L - 1) * setting.separation >= candidates:
        raise ValueError(f"separation: {L} of {K} atoms cannot lie {setting.separation} apart")
    return L


def _check_mismatch(setting: Setting) -> None:
    mismatch = setting.mismatch
    if mismatch.model != "none" and mismatch.variance is None:
        raise ValueError(f"mismatch.variance: is required with {mismatch.model} mismatch")
    if mismatch.model == "none" and mismatch.variance:
        raise ValueError("mismatch.model: must be grid or unstructured, since there is a variance")
    if mismatch.model == "grid" and not (setting.kernel or setting.derivative):
        raise ValueError("kernel: grid mismatch needs one, or a dictionary with its derivative")
    if mismatch.model == "unstructured" and mismatch.shape != 2:
        raise ValueError("mismatch.shape: is for grid mismatch; unstructured errors are Gaussian")
    if setting.delay_offset and not setting.kernel:
        raise ValueError("delay_offset: needs a kernel")
