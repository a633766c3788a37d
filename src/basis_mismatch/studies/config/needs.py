"""What an estimator or a bound needs of a study, and the points at which it is impossible."""

from collections.abc import Callable, Sequence
from typing import Any

from basis_mismatch.studies.config.catalogue import Solver
from basis_mismatch.studies.config.sources import Sources
from basis_mismatch.studies.scenes.scene import Scene
from basis_mismatch.studies.trials.grid import grid_size
from basis_mismatch.studies.trials.kernel import capacity, make_kernel
from basis_mismatch.studies.trials.loading import load
from basis_mismatch.studies.trials.point import Point

NEEDS: dict[str, Callable[[Any], Any]] = {
    "a dictionary": lambda p: not p.real_part,
    "a kernel": lambda p: p.kernel,
    "a kernel or a derivative": lambda p: p.kernel or p.derivative,
    "one coordinate": lambda p: p.dimensions == 1,
    "grid mismatch": lambda p: p.model == "grid",
    "no grid mismatch": lambda p: p.model in ("none", "unstructured"),
    "unstructured mismatch": lambda p: p.model == "unstructured",
    "no unstructured mismatch": lambda p: p.model != "unstructured",
    "independent sensing": lambda p: p.sensing in ("gaussian", "sign") and not p.kernel,
    "a fixed sparsity": lambda p: p.support != "bernoulli",
    "a Bernoulli support": lambda p: p.support == "bernoulli",
    "off_grid: false": lambda p: not p.off_grid,
    "vectors": lambda p: p.vectors,
    "L < N": lambda p: p.sparsity < p.measurements,
    "one snapshot": lambda s: s.snapshots == 1,
    "the count": lambda s: s.tell_count,
    "Gaussian amplitudes": lambda s: s.amplitudes == "gaussian",
    "amplitudes of either sign": lambda s: not s.positive,
    "uncorrelated sources": lambda s: not s.correlation,
    "true atoms": lambda p: p.truth,
    "one random source": lambda s: s.count == 1 and not (s.positions or s.generator or s.decay_db),
}
_EXPLAINED = {
    "a dictionary": "a kernel whose amplitudes enter linearly, such as tone in place of sinusoid",
    "one coordinate": "a kernel whose position is one number; joint-crb serves several",
    "independent sensing": "gaussian or sign sensing, and no kernel",
    "no grid mismatch": "no grid mismatch, nor any other but unstructured",
    "true atoms": "a mismatch that makes the true atoms, such as sensors, coupling or your own",
    "vectors": "the key `vectors`",
    "one snapshot": "a single snapshot; omp and sparse-bayesian take several on a grid",
    "the count": "`tell_count: true`",
    "Gaussian amplitudes": "`snapshots`, or `amplitudes: gaussian`",
    "one random source": "`sources: {count: 1}`, with a flat profile",
}


def check_needs(name: str, needs: tuple[str, ...], points: Sequence[Point]) -> None:
    """Refuse an estimator or bound unless every point meets its needs."""
    for need in needs:
        if not all(map(NEEDS[need], points)):
            raise ValueError(f"{name} needs {_EXPLAINED.get(need, need)}")


def check_applies(solver: Solver, scenes: Sequence[Scene], sources: Sources) -> None:
    """Refuse a baseline that is not made for a scene's kernel or sensing."""
    check = load(solver.function.partition(":")[0] + ":check")
    for scene in scenes:
        check(make_kernel(scene.kernel, sources.paths)[0], scene.sensing != "none", scene.snapshots)


def lacks_room(
    name: str, solver: Solver, corrected: bool, point: Any, sources: Sources
) -> str | None:
    """The reason, if its own point has more components than an estimator has measurements for."""
    N, options = point.measurements, point.options
    if not isinstance(point, Scene):
        key, L, T, most = "sparsity", point.sparsity, 1, min(N, point.atoms)
    else:
        key, L, T, most = "sources", (point.count or 0) * point.tell_count, point.snapshots, N
        if "H" in solver.told:
            most = int(min(N, grid_size(point.kernel, point.grid, sources.paths)))
    if corrected and (parts := 1 + point.dimensions) * L > N:
        return f"{key}: BiCE needs {parts}L ≤ N, but L = {L:g} and N = {N}"
    if (
        options.get("uncorrelated")
        or solver.beyond_sensors
        or (solver.is_users and key == "sources")
    ):
        return None  # These may find more sources than there are sensors.
    if point.kernel and "H" not in solver.told and not solver.is_users:
        kernel = make_kernel(point.kernel, sources.paths)[0]
        most = capacity(kernel, N, point.field, T)
        if solver.subspace:  # Windows of L + 1 samples must give L vectors.
            most = min(N - 1, N * T // (T + 1)) // (1 + kernel.real_part)
    if most < (L := options.get("sparsity") or L):
        return f"{key}: at N = {N}, {name} can fit {most} components, not {L}"
    return None
