"""The estimators and bounds that a study can name.

These are data. Each entry that a job uses is copied into its spec, so a new line here reruns
nothing that does not use it.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Solver:
    """How a study calls an estimator.

    Attributes:
        function: `module:function`, or a user's `file.py:function`.
        label: Its name in a legend.
        told: For each parameter besides `y`, the entry of `studies.trials.knowledge` that it gets.
        needs: The entries of `NEEDS` that the study must meet.
        call: `batch` for all vectors at once; `vector` for one at a time, with H and y first;
            `named` for one at a time, with every argument by its name; `stack` for many trials
            at once where they share their sensing, and otherwise as `named`.
        slow: Whether its work grows like N²K a vector, and not like NKL.
        joint: The form of `function` for snapshots that share their support.
        checked: Whether its module has a `check`, which says if it applies to a scene.
        subspace: If the rank of a covariance limits the sources that it can find, about how many
            matrices of that size it holds.
        beyond_sensors: Whether it can find more sources than there are measurements.
    """

    function: str
    label: str
    told: dict[str, str]
    needs: tuple[str, ...] = ("a dictionary",)
    call: Literal["batch", "vector", "named", "stack"] = "batch"
    slow: bool = False
    joint: str | None = None
    checked: bool = False
    subspace: int = 0
    beyond_sensors: bool = False

    @property
    def is_users(self) -> bool:
        """Whether it is a user's function."""
        return not self.function.startswith("basis_mismatch.")


def _solver(path: str, label: str, *told: str, **more: Any) -> Solver:
    """`told` holds `parameter=entry`, or one word where both have the same name."""
    pairs = {item.partition("=")[0]: item.rpartition("=")[2] for item in told}
    return Solver(f"basis_mismatch.{path}", label, pairs, **more)


SOLVERS = {
    "omp": _solver("solvers.omp:omp", "OMP", "H", "sparsity"),
    "cosamp": _solver("solvers.cosamp:cosamp", "CoSaMP", "H", "sparsity"),
    "bp": _solver("solvers.basis_pursuit:basis_pursuit", "BP", "H", "residual_norm", slow=True),
    "lasso": _solver("solvers.lasso:lasso", "LASSO", "H", "penalty", slow=True),
    "sparse-tls": _solver(
        "solvers.sparse_tls:unstructured_tls",
        "Sparse TLS",
        *("H", "mismatch_variance", "noise_variance"),
        needs=("a dictionary", "unstructured mismatch", "off_grid: false"),
        call="vector",
        slow=True,
    ),
    "oracle": _solver(
        "solvers.least_squares:least_squares",
        "Least squares, true support",
        "H=oracle_H",
        "support=oracle_support",
        "on_failure",
    ),
    "lmmse": _solver(
        "solvers.lmmse:lmmse",
        "LMMSE, true support",
        "H=shrunk_H",
        "support=oracle_support",
        "amplitude_variance",
        "noise_variance=total_noise_variance",
    ),
    "refined-pursuit": _solver(
        "pursuit.recover:recover",
        "Refined pursuit",
        *("kernel", "grid", "sensing", "sparsity", "grid_std", "search"),
        *("background=no_background", "positive=any_sign"),
        needs=("a kernel", "no unstructured mismatch"),
        slow=True,
    ),
    "message-passing": _solver(
        "solvers.message_passing:message_passing",
        "Message passing",
        *("H", "mismatch_variance"),
        slow=True,
    ),
    "calibrated-omp": _solver(
        "solvers.calibration:calibrate",
        "Calibrated OMP",
        *("H", "sparsity", "mismatch_variance"),
        needs=(
            "a dictionary",
            "unstructured mismatch",
            "off_grid: false",
            "vectors",
            "a fixed sparsity",
        ),
        slow=True,
    ),
}

_ON_GRID = ("a dictionary", "one snapshot")


def _baseline(name: str, label: str, *told: str, **more: Any) -> Solver:
    path, told = f"solvers.{name}:{name}", ("kernel", "sparsity", *told)
    return _solver(path, label, *told, call="named", checked=True, **{"needs": ()} | more)


_COUNT, _GRIDDED = ("the count",), ("sensing", "grid=given_grid")


SCENE_SOLVERS = {
    "refined-pursuit": _solver(
        "pursuit.recover:recover",
        "Refined pursuit",
        *("kernel", "sensing", "sparsity", "search"),
        *("snapshots=has_snapshots", "background=no_background"),
        needs=(),
        call="stack",
    ),
    "root-music": _baseline("root_music", "Root-MUSIC", subspace=10),
    "esprit": _baseline("esprit", "ESPRIT", subspace=6),
    "nomp": _baseline("nomp", "NOMP", "sensing", "noise_variance=stopping_variance"),
    "sparse-bayesian": _baseline("sparse_bayesian", "SBL", *_GRIDDED, slow=True),
    "ogsbi": _baseline("ogsbi", "OGSBI", *_GRIDDED, needs=_COUNT, slow=True),
    "l1-svd": _baseline("l1_svd", "ℓ₁-SVD", *_GRIDDED, "noise_variance", needs=_COUNT, slow=True),
    "continuous-bp": _baseline("continuous_bp", "CBP", *_GRIDDED, "noise_variance", slow=True),
    "sparse-tls": _baseline("sparse_tls", "Sparse TLS", *_GRIDDED, "noise_variance", slow=True),
    "atomic-norm": _baseline("atomic_norm", "Atomic norm", "sensing", "noise_variance", slow=True),
    "coarray-music": _baseline("coarray_music", "Coarray MUSIC", needs=_COUNT, beyond_sensors=True),
    "omp": _solver(
        "solvers.omp:omp",
        "OMP",
        *("H=products", "sparsity", "residual_norm=stopping_norm"),
        joint="basis_mismatch.solvers.joint_omp:joint_omp",
        call="vector",
    ),
    "cosamp": _solver(
        "solvers.cosamp:cosamp",
        "CoSaMP",
        *("H=products", "sparsity"),
        needs=(*_ON_GRID, "the count"),
        call="vector",
    ),
    "bp": replace(SOLVERS["bp"], needs=_ON_GRID, call="vector"),
    "lasso": replace(SOLVERS["lasso"], needs=_ON_GRID, call="vector"),
}

# What a user's estimator gets, if it has a parameter of that name.
OFFERED = (
    *("sparsity", "noise_variance", "mismatch_variance", "residual_norm", "penalty"),
    *("dH", "kernel", "grid", "grid_std", "sensing", "H", "search"),
)
SCENE_OFFERED = (
    *("kernel", "sparsity", "sensing", "search", "snapshots", "noise_variance"),
    *("H", "dH", "grid", "residual_norm", "penalty", "gain_std", "phase_std", "sample_std"),
)
# What a user's bound, measure and generator of sources get, in the same way.
_OF_TRIAL = ("kernel", "sensing", "snapshots", "noise_variance", "positions", "amplitudes")
BOUND_OFFERED = (*_OF_TRIAL, "powers", "gain_std", "phase_std", "sample_std")
MEASURE_OFFERED = (*_OF_TRIAL, "estimate", "y")
TRAINING_OFFERED = (*_OF_TRIAL, "y", "grid", "rng")
GENERATOR_OFFERED = ("rng", "kernel", "snapshots", "count")


@dataclass(frozen=True)
class Bound:
    """A bound or formula, computed by the function of its name in `studies.grids.bounds`."""

    label: str
    needs: tuple[str, ...] = ("a dictionary",)


_UNSTRUCTURED = ("a dictionary", "no grid mismatch")
_GRID = ("a dictionary", "a kernel", "grid mismatch", "one coordinate")
_FIXED = ("independent sensing", "a fixed sparsity")
_BERNOULLI = ("independent sensing", "a Bernoulli support")

BOUNDS = {
    "ecrb": Bound("ECRB"),
    "expected-ecrb": Bound("ECRB, closed form", _FIXED),
    "expected-ecrb-as-printed": Bound("NL/(N − L), as printed", _FIXED),
    "bcrb": Bound("BCRB", _UNSTRUCTURED),
    "bcrb-no-mismatch": Bound("BCRB without mismatch"),
    "bcrb-as-printed": Bound("BCRB, eq. 15 as printed", _UNSTRUCTURED),
    "saturation": Bound("Saturation level, eq. 20", ("unstructured mismatch", *_FIXED, "L < N")),
    "calibration-floor": Bound("Calibration floor", ("a dictionary", "unstructured mismatch")),
    "joint-crb": Bound("Joint CRB", ("a kernel", "no unstructured mismatch")),
    "mismatched-error": Bound("Plain fit, theory", ("true atoms",)),
    "i-ecrb": Bound("I-ECRB", _GRID),
    "i-ecrb-as-printed": Bound("I-ECRB, eq. 36 as printed", _GRID),
    "bice-error": Bound("BiCE, theory", _GRID),
    "bice-error-as-printed": Bound("BiCE, eq. 31 as printed", _GRID),
    "bice-error-appendix-as-printed": Bound("BiCE, eq. 45 as printed", _GRID),
    "efficiency-gap": Bound("Gap, theory", _GRID),
    "efficiency-gap-as-printed": Bound("Gap, eq. 39 as printed", _GRID),
    "global-ecrb": Bound("Global ECRB", _BERNOULLI),
    "global-ecrb-as-printed": Bound("Global ECRB, as printed", _BERNOULLI),
    "lmmse-error": Bound("LMMSE, theory", _BERNOULLI),
    "lmmse-error-as-printed": Bound("LMMSE, eq. 5 as printed", _BERNOULLI),
}

# Each is computed by the function of its name in `studies.scenes.bounds`.
SCENE_BOUNDS = {
    "joint-crb": Bound("Joint CRB", ()),
    "joint-crb-no-mismatch": Bound("CRB, exact sensors", ()),
    "stochastic-crb": Bound("Stochastic CRB", ("Gaussian amplitudes",)),
    "stochastic-crb-uncorrelated": Bound(
        "Stochastic CRB, uncorrelated", ("Gaussian amplitudes", "uncorrelated sources")
    ),
    "mismatched-error": Bound("Plain fit, theory", ("true atoms",)),
    "ziv-zakai": Bound(
        "Ziv-Zakai bound", ("one random source", "one coordinate", "amplitudes of either sign")
    ),
}

# A gross failure is judged against the first of these that a study computes.
REFERENCE_BOUNDS = ("joint-crb", "bcrb", "ecrb")
