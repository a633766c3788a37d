"""One trial of a finished study, with its data, its truth and every estimate."""

import json
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.index import named_kernels
from basis_mismatch.solvers.components import Components
from basis_mismatch.studies.config.fields import swept_key
from basis_mismatch.studies.grids.sampler import Realisation
from basis_mismatch.studies.scenes.sampler import Trial
from basis_mismatch.studies.trials.batch import Batch, Work, member
from basis_mismatch.studies.trials.block import Block
from basis_mismatch.studies.trials.estimates import Found
from basis_mismatch.studies.trials.kernel import CUSTOM, PRODUCT
from basis_mismatch.studies.trials.point import Description
from basis_mismatch.studies.trials.store import Archive, is_whole
from basis_mismatch.studies.trials.watching import content_hash
from basis_mismatch.tables import FORMAT_VERSION

_SAMPLERS: dict[str, type[Batch]] = {"grid": Realisation, "scene": Trial}
File = str | PathLike[str]


@dataclass(frozen=True, eq=False)
class StoredTrial:
    """A trial as its estimators met it. Without a kernel, a position is an atom's number.

    Attributes:
        y: The data, (N,) or (N, T).
        kernel, sensing, noise_variance: What an estimator can be told; the first two may be None.
        positions, amplitudes: The truth.
        estimates: By series, all components that it returned. A series that skipped the trial is
            left out.
        failed: The series that gave up on it.
        H, grid: In a grid study, the estimators' dictionary and its positions; otherwise None.
    """

    y: np.ndarray
    kernel: Kernel | None
    sensing: np.ndarray | None
    noise_variance: float
    positions: np.ndarray
    amplitudes: np.ndarray
    estimates: dict[str, Components]
    failed: tuple[str, ...]
    H: np.ndarray | None
    grid: np.ndarray | None


def load_trial(
    folder: File,
    trial: int = 0,
    *,
    point: Mapping[str, Any] | None = None,
    vector: int = 0,
    code: File | Iterable[File] = (),
    **swept: Any,
) -> StoredTrial:
    """Replay a trial from a study's folder of results, which may have been copied elsewhere.

    Args:
        folder: Such as "results/my-study".
        trial: Its number in `trials.parquet`.
        point: The value of each swept key, such as {"sources.gap": 2}.
        vector: With `vectors`, which one of the trial's.
        code: If the kernel is a function of yours, its file or files. No other code is run.
        swept: Swept keys without a dot, such as `snr_db=20`.
    """
    path = Path(folder) / "estimates.npz"
    if not path.is_file():
        raise ValueError(f"there is no {path}; run the study, which stores its estimates there")
    try:
        with Archive(path) as archive, tempfile.TemporaryDirectory() as scratch:
            study = archive.noted("study")
            if study["format_version"] > FORMAT_VERSION:
                raise ValueError(f"{path} is from a later release; update basis-mismatch")
            row = _row(study, {**(point or {}), **swept})
            sampler = _SAMPLERS[study["kind"]]
            chosen = sampler.point_class(**study["points"][row])
            _check_index("trial", trial, study["trials"])
            _check_index("vector", vector, chosen.vectors or 1)
            files = _unpacked(archive, chosen.arrays(), Path(scratch))
            files |= _scripts(chosen.kernel, study["scripts"], code)
            size, (index, slot) = study["size"], divmod(int(trial), study["size"])
            block = Block(index, min(size, study["trials"] - index * size), size, study["width"])
            slots = np.flatnonzero(block.owners == block.owners[slot])
            work = Work(sampler, [chosen], block, [archive], files)
            batch = sampler(work, [0], int(block.owners[slot]), slots)
            names = {name: f"{k}/{row}/{index}" for k, name in enumerate(study["series"])}
            stored = {series: archive[name] for series, name in names.items() if name in archive}
            return _replayed(batch, slot * batch.vectors + vector, stored)
    except Exception:
        if not is_whole(path):
            raise ValueError(f"{path} is damaged; copy it again, or run the study") from None
        raise


def _replayed(batch: Batch, place: int, stored: dict[str, np.ndarray]) -> StoredTrial:
    record, estimates = int(np.searchsorted(batch.places, place)), {}
    stored = {series: each[[place]] for series, each in stored.items() if place < len(each)}
    for series, each in stored.items():
        estimates[series] = Found.of(batch, each).components(batch, 0)
    names = ("y", "kernel", "sensing", "noise_variance", "positions", "amplitudes")
    on_grid = isinstance(batch, Realisation)
    return StoredTrial(
        **{name: batch.offered(name, 0, record) for name in names},
        estimates=estimates,
        failed=tuple(series for series, each in stored.items() if each["failed"][0]),
        H=batch.columns(0) if on_grid else None,
        grid=batch.grid if on_grid else None,
    )


def _check_index(name: str, value: Any, count: int) -> None:
    if not (isinstance(value, int | np.integer) and 0 <= value < count):
        raise ValueError(f"{name} must be a whole number from 0 to {count - 1}, not {value!r}")


def _row(study: dict[str, Any], given: dict[str, Any]) -> int:
    """The point of the sweep with these values. A key that has only one needs none."""
    sweep, given, row = dict(study["sweep"]), {swept_key(k): v for k, v in given.items()}, 0
    if unknown := given.keys() - sweep.keys():
        raise ValueError(f"the study sweeps {', '.join(sweep) or 'nothing'}, not {min(unknown)}")
    for name, values in sweep.items():
        value = np.asarray(given.get(name, values[0])).tolist()
        matches = [k for k, each in enumerate(values) if value in (each, _parsed(each))]
        if not matches or (name not in given and len(values) > 1):
            raise ValueError(f"give {name} one of the study's values, {values}")
        row = row * len(values) + matches[0]
    if not study["points"][row]:
        raise ValueError("the study skipped that point as impossible")
    return row


def _parsed(cell: Any) -> Any:
    """A table holds swept lists as text."""
    try:
        return json.loads(cell)
    except (TypeError, ValueError):
        return cell


def _unpacked(archive: Archive, references: list[str], folder: Path) -> dict[str, str]:
    """Files in `folder` that stand in for the user's, by the hashes of those."""
    files: dict[str, str] = {}
    for reference in set(references):
        known, _, variable = reference.rpartition(":")
        with Archive(files.setdefault(known, str(folder / f"{len(files)}.npz")), "a") as copy:
            copy[variable] = archive[member(reference)]
    return files


def _scripts(kernel: Description | None, hashes: dict[str, str], code: Any) -> dict[str, str]:
    """The caller's files for the kernel's functions. The results themselves can name no code."""
    given = [
        Path(each).resolve() for each in ([code] if isinstance(code, str | PathLike) else code)
    ]
    by_hash, found = {content_hash(path): str(path) for path in given}, {}
    ours = {f"{module}:{name}" for _, module, name in named_kernels().values()} | {CUSTOM, PRODUCT}
    parts = [kernel] if kernel else []
    for each in parts:
        parts += each.get("factors", [])
        if each["class"] not in ours:
            raise ValueError(f"this release has no kernel {each['class']!r}")
        if each.get("function"):
            known, _, name = each["function"].rpartition(":")
            if hashes.get(known) not in by_hash:
                fault = (
                    "with the name and code that it had in the study"
                    if given
                    else "which is then run"
                )
                raise ValueError(
                    f"the kernel is your function {name!r}; give as `code` its file, {fault}"
                )
            found[known] = by_hash[hashes[known]]
    return found
