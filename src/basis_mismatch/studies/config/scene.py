"""From a setting with `sources` to its scene: defaults filled in, and all checked."""

from typing import Any

import numpy as np

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.sampling import intervals
from basis_mismatch.simulation.sources import has_room
from basis_mismatch.studies.config import points
from basis_mismatch.studies.config.catalogue import GENERATOR_OFFERED
from basis_mismatch.studies.config.functions import users_function
from basis_mismatch.studies.config.grid import describe_grid
from basis_mismatch.studies.config.kernels import (
    checked_kernel,
    describe,
    lacks_samples,
    position_units,
)
from basis_mismatch.studies.config.mismatch import TOLERANCES, check_keys, truth_of
from basis_mismatch.studies.config.model import MOST_SOURCES, Setting, SourceChoice
from basis_mismatch.studies.config.reading import Impossible, about
from basis_mismatch.studies.config.sources import Sources
from basis_mismatch.studies.scenes.columns import error_names
from basis_mismatch.studies.scenes.scene import Scene
from basis_mismatch.studies.trials.kernel import periods_of

MOST_VALUES = 10**8
_OF_GRIDS = [
    *("atoms", "sparsity", "probability", "support", "separation", "signal_energy", "convention"),
    *("amplitude_variance", "dictionary", "derivative", "delay_offset", "vectors"),
    *("mismatch.shape", "mismatch.off_grid"),
]


def resolve_scene(setting: Setting, sources: Sources) -> Scene:
    """Fill in a scene's defaults, and refuse one that cannot be simulated."""
    points.refuse_keys(setting, _OF_GRIDS, "is for a truth on a grid, and does not go with sources")
    choice, given = setting.kernel, setting.sources
    assert given
    if not choice:
        raise ValueError("kernel: is required with sources")
    points.check_samples(choice)
    with about("kernel"):
        description = describe(choice, sources)
        if lacks_samples(description):
            raise ValueError("samples: is required with sources")
        kernel, searched = checked_kernel(description, sources)
    matrices = points.matrix_files(setting, sources)
    sensing = matrices["sensing"].reference if matrices else points.sensing_law(setting)
    N, M, _ = points.sizes(setting, matrices, sensing, len(kernel.samples))
    field, T = points.field_of(setting, kernel, matrices), setting.snapshots or 1
    if (values := max(N, M) * T) > MOST_VALUES:
        raise ValueError(f"snapshots: a trial has {values:,} values; the limit is {MOST_VALUES:,}")
    law = setting.amplitudes or ("gaussian" if setting.snapshots else "sign")
    with about("sources"):
        placement = _placement(given, kernel, searched, sources)
        if given.correlation and law != "gaussian":
            raise ValueError("correlation: needs `amplitudes: gaussian`")
    count, separation = placement["count"], np.array(placement["separation"])
    if not has_room(count or 0, np.array(placement["ranges"]), separation, periods_of(kernel)):
        raise Impossible(f"sources: separation: {count} cannot lie so far apart in their range")
    if setting.mismatch.model == "grid":
        raise ValueError("mismatch.model: grid is for a truth on a grid, and not for sources")
    check_keys(setting.mismatch)
    is_narrowed = any(each.range for each in (choice, *choice.factors))
    return Scene(
        kernel=description,
        search=searched.tolist() if is_narrowed else None,
        measurements=N,
        samples=M,
        sensing=sensing,
        field=field,
        real_part=kernel.real_part,
        **placement,
        powers_db=given.powers_db,
        decay_db=given.decay_db if given.profile == "exponential" else 0.0,
        correlation=given.correlation,
        amplitudes=law,
        positive=kernel.positive and field == "real" and T == 1,
        snapshots=T,
        noise_variance=points.noise_level(setting, _sample_power(kernel, searched)),
        noise=setting.noise.model_dump(),
        tolerances={name: getattr(setting.mismatch, name) for name in TOLERANCES},
        truth=truth_of(setting, description, field, sources),
        grid=describe_grid(setting.grid, description, sources) if setting.grid else None,
        tell_count=setting.tell_count,
        seed=setting.seed,
        units=dict(zip(error_names(kernel), position_units(choice, kernel), strict=True)),
        options={},
    )


def _sample_power(kernel: Kernel, ranges: np.ndarray) -> float:
    """The power of a 0 dB source in the middle of the range, at its strongest sample."""
    power = np.abs(kernel.atoms(ranges.mean(axis=1)[None])).max() ** 2
    if not power > 0:
        raise ValueError("kernel: the atom in the middle of the range is zero at every sample")
    return float(power) / (2 if kernel.real_part else 1)


def _placement(
    given: SourceChoice, kernel: Kernel, searched: np.ndarray, sources: Sources
) -> dict[str, Any]:
    """The fields of a `Scene` that say where its sources are."""
    D, count, positions, generator = kernel.dimensions, given.count, None, None
    ranges = intervals("range", given.range, D) if given.range else searched
    if given.generator:
        if given.positions is not None:
            raise ValueError("generator: give either this or positions, not both")
        with about(given.generator):
            generator = users_function(given.generator, GENERATOR_OFFERED, sources, given.options)
    elif given.options:
        raise ValueError("options: go with a generator")
    if given.positions is not None:
        positions = _listed(given, kernel)
        if count not in (None, len(positions)):
            raise ValueError(f"count: is {count}, but there are {len(positions)} positions")
        count = len(positions)
    elif given.gap is not None:
        raise ValueError("gap: goes with positions")
    elif count is None and not generator:
        raise ValueError("needs positions, a count or a generator")
    if np.any(given.separation) and (generator or positions is not None):
        raise ValueError("separation: goes with a count of random sources; see also gap")
    if given.profile == "flat" and given.decay_db != SourceChoice.model_fields["decay_db"].default:
        raise ValueError("decay_db: goes with `profile: exponential`")
    if isinstance(given.powers_db, list) and (generator or len(given.powers_db) != count):
        raise ValueError("powers_db: must be one number, or a list with one for each source")
    _check_inside(ranges.T if positions is None else positions, kernel, searched)
    return {
        "count": count,
        "positions": None if positions is None else positions.tolist(),
        "ranges": ranges.tolist(),
        "separation": _by_coordinate("separation", given.separation, D).tolist(),
        "generator": generator,
    }


def _listed(given: SourceChoice, kernel: Kernel) -> np.ndarray:
    listed, D = given.positions or [], kernel.dimensions
    if len(listed) > MOST_SOURCES:
        raise ValueError(f"positions: there are {len(listed):,}, and the limit is {MOST_SOURCES}")
    if any(np.size(position) != D for position in listed):
        raise ValueError(f"positions: each must give the {' and '.join(kernel.coordinates)}")
    positions = np.reshape(listed, (-1, D))
    if given.gap is not None:
        if not listed:
            raise ValueError("gap: needs a position to start from")
        positions = np.vstack([positions, positions[-1] + _by_coordinate("gap", given.gap, D)])
    if len(np.unique(positions, axis=0)) < len(positions):
        raise ValueError("positions: two sources are at the same place")
    return positions


def _by_coordinate(name: str, value: float | list[float], dimensions: int) -> np.ndarray:
    if np.size(value) not in (1, dimensions):
        raise ValueError(f"{name}: must be one number, or one for each coordinate")
    return np.broadcast_to(value, dimensions)


def _check_inside(positions: np.ndarray, kernel: Kernel, searched: np.ndarray) -> None:
    """No estimator could find a source outside its range, unless that is a whole period."""
    (low, high), periods = searched.T, periods_of(kernel)
    slack = 1e-9 * (high - low)
    outside = (positions < low - slack) | (positions > high + slack)
    outside &= ~((periods > 0) & (high - low + slack >= periods))
    for source, k in np.argwhere(outside)[:1]:
        raise ValueError(
            f"the {kernel.coordinates[k]} {positions[source, k]:g} lies outside the kernel's "
            f"range, from {low[k]:g} to {high[k]:g}"
        )
