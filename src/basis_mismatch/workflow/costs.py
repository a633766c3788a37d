"""What a job will take, estimated from the size of its problem."""

import math
from dataclasses import dataclass
from typing import Any

from basis_mismatch.solvers.off_grid.subspace import default_window
from basis_mismatch.studies.config.catalogue import Solver
from basis_mismatch.studies.config.outline import Outline
from basis_mismatch.studies.scenes.scanned import is_scanned
from basis_mismatch.studies.scenes.scene import Scene
from basis_mismatch.studies.trials.batch import STACKED, levels_at_once
from basis_mismatch.studies.trials.block import Block
from basis_mismatch.studies.trials.grid import grid_size
from basis_mismatch.studies.trials.mismatch import is_own

# An interpreter with NumPy, and what SciPy and a compiling numba add.
BASE_MB, _SCIPY, _COMPILER = 100, 1e8, 2.5e8
_SECONDS_A_FLOP = 2e-9
_SECONDS_A_CALL = 2e-3
_SECONDS_A_SOURCE = 0.1
# A result is in the work folder, and in the study's.
_COPIES = 2


@dataclass(frozen=True)
class Cost:
    """Peak memory in MB, run time in minutes, and the bytes that the job's output comes to."""

    memory: int
    minutes: int
    disk: float = 0

    @classmethod
    def of(cls, size: float, seconds: float, disk: float = 0) -> "Cost":
        """The cost of a job that holds `size` bytes and computes for `seconds`."""
        return cls(BASE_MB + math.ceil(size / 1e6), 5 + math.ceil(seconds / 60), disk)


def job_cost(
    rule: str, outline: Outline, number: int | None, block: Block, files: dict[str, str]
) -> Cost:
    """For a job on a block of trials, and with a `number` for that estimator."""
    points = list(filter(None, outline.points if number is None else outline.possible[number]))
    if rule in ("dictionary", "mismatch"):
        sizes = {repr(point.draws().get(rule)): _drawn(rule, point) for point in points}.values()
        total = sum(sizes) * len(block.realisations)
        copies = _COPIES if any(is_own(point.truth) for point in points) else 1
        size = 4 * max(sizes) + _SCIPY * any(point.truth or outline.units for point in points)
        return Cost.of(size, 2e-8 * total + _SECONDS_A_CALL * block.count, copies * total)
    if rule == "train" and number is not None:
        sensed = "sensing" in (outline.series[number].training or {})["takes"]
        values = max(
            p.measurements * (p.snapshots + sensed * p.samples) * (p.vectors or 1) for p in points
        )
        return Cost.of(
            _SCIPY + _COMPILER + 100 * values * block.count, _SECONDS_A_SOURCE * block.count
        )
    solver = outline.series[number].solver if rule == "solve" and number is not None else None
    bounds = list(outline.bounds) if rule == "bounds" else []
    needs = [
        _scene_needs(p, solver, bounds, block, files)
        if isinstance(p, Scene)
        else _grid_needs(p, solver, rule, bool(outline.measures), block)
        for p in points
    ]
    numbers = range(len(outline.series)) if rule == "score" else [] if number is None else [number]
    stored = [
        [_estimates(p, outline.series[k].solver, files) for p in outline.possible[k] if p]
        for k in numbers
    ]
    levels = min(len(points), max(map(levels_at_once, points)))
    held = 2 * levels * block.count * sum(map(max, stored))
    memory = max(size for size, _ in needs) + held
    memory += _SCIPY * (rule != "score" or bool(outline.units))
    memory += _COMPILER * (rule in ("solve", "correct") or (rule == "bounds" and not outline.units))
    disk = _COPIES * sum(stored[0]) if number is not None else 0
    return Cost.of(memory, sum(seconds for _, seconds in needs), disk * block.count)


def table_cost(outline: Outline, block: Block, trials: int) -> Cost:
    """Aggregation, which holds some points of one block, and every trial of one point."""
    rows = len(outline.points) * trials * (len(outline.series) + len(outline.bounds))
    size = 2 * _SCIPY + 30 * len(outline.columns) * min(len(outline.points), 32) * block.count
    return Cost.of(size + 100 * trials, 5e-6 * rows, 8 * _COPIES * rows * len(outline.columns))


def _entry(point: Any) -> int:
    return 16 if point.field == "complex" or point.real_part else 8


def _count(point: Any) -> float:
    """About the most components of a trial."""
    if isinstance(point, Scene):
        return (point.count or 0) + 1
    return max(point.sparsity, point.candidates * (point.support == "bernoulli"))


def _drawn(rule: str, point: Any) -> float:
    """The bytes of one realisation's draw."""
    draw = point.draws().get(rule) or {}
    if isinstance(point, Scene):
        return bool(draw) * _entry(point) * _count(point) * (point.samples + point.snapshots)
    rows = point.samples if point.truth else 1 if "shape" in draw else point.measurements
    return bool(draw) * _entry(point) * rows * (point.samples if "law" in draw else point.atoms)


def _estimates(point: Any, solver: Solver, files: dict[str, str]) -> float:
    """The bytes of one trial's estimates. One of ours that is not told L may use many atoms."""
    count = _count(point)
    if "H" in solver.told and not (solver.is_users or {"sparsity", "support"} & set(solver.told)):
        is_scene = isinstance(point, Scene)
        atoms = grid_size(point.kernel, point.grid, files) if is_scene else point.atoms
        count = min(atoms, point.measurements * (1.5 if "mismatch_variance" in solver.told else 1))
    each = _entry(point) * point.snapshots + 4 + 8 * point.dimensions
    return (point.vectors or 1) * (count * each + 10)


def _grid_needs(
    p: Any, solver: Solver | None, rule: str, measures: bool, block: Block
) -> tuple[float, float]:
    """Bytes and seconds at one point: NKL a vector or, for what is slow, N²K."""
    N, M, K, L = p.measurements, p.samples, p.atoms, _count(p)
    columns = p.vectors or math.ceil(block.count / block.width)
    matrices = 3 * N * max(M, K) * (rule != "score" or measures)
    matrices += 3 * M * K * bool(p.kernel and rule in ("solve", "correct"))
    matrices += (3 * min(N, K) ** 2 + N * K) * bool(solver and solver.slow)
    matrices += min(K, 8 * N) ** 2 * bool(solver)
    vectors = columns * (4 * (N + K) + (5 * L * (L + 1) * p.dimensions if p.kernel else 0))
    is_slow = rule == "bounds" or (solver and solver.slow)
    flops = N * K * (N if is_slow else L) * (_entry(p) / 8) ** 3
    seconds = _SECONDS_A_FLOP * flops * block.count * (p.vectors or 1)
    seconds += (_SECONDS_A_CALL + _SECONDS_A_FLOP * N * K * M) * len(block.realisations)
    return _entry(p) * (matrices + vectors), seconds


def _scene_needs(
    s: Scene, solver: Solver | None, bounds: list[str], block: Block, files: dict[str, str]
) -> tuple[float, float]:
    """The same for a scene, from the complex values that each kind of estimator holds."""
    N, M, T, L = s.measurements, s.samples, s.snapshots, _count(s)
    values = 2 * N * M * (s.sensing != "none") + max(M, N) * (6 * T + 4 * L * s.dimensions)
    flops, told = 50 * values * L, set(solver.told.values() if solver else ())
    if solver and solver.subspace:
        window = s.options.get("window") or default_window(N, T, s.count if s.tell_count else None)
        values, flops = values + solver.subspace * window**2, flops + 100 * window**3
    elif solver:
        told |= {"grid" if is_scanned(s, files) else "H"} if "products" in told else set()
        dense = told & {"H", "given_grid"}
        fineness = {"oversampling": s.options.get("oversampling", 8 if "given_grid" in told else 4)}
        K = grid_size(s.kernel, s.grid or (None if told & {"H", "grid"} else fineness), files)
        values += (3 + 2 * ("dH" in told)) * max(M, N) * K + 3 * K * T if dense else 8 * K
        values += 5 * N * M * (s.sensing != "none") + 20 * STACKED * (solver.call == "stack")
        values += 4 * N * N * bool(dense and solver.slow) + 4 * N * T * L * s.dimensions
        flops += 8 * values * L + (1600 * N * N * K if dense and solver.slow else 0)
    elif bounds:
        values += 4 * N * T * L * s.dimensions
        if any(s.tolerances.values()) and {"joint-crb", "mismatched-error"} & set(bounds):
            turned = min(T, 2 * L)
            unknowns = 2 * turned * L + 3 * M * (s.sensing != "none")
            values += 4 * unknowns * turned * N
        flops += 50 * values * L
    return 16 * values, block.count * (_SECONDS_A_FLOP * flops + _SECONDS_A_SOURCE * L)
