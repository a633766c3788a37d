"""The estimators and bounds that a study can name.

These are data. Each entry that a job uses is copied into its spec, so a new line here reruns
nothing that does not use it.
"""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Solver:
    """How a study calls an estimator.

    Attributes:
        function: `module:function`, or a user's `file.py:function`.
        label: Its name in a legend.
        told: For each parameter besides `y`, the entry of `studies.trials.knowledge` that it gets.
        needs: The entries of `NEEDS` that the study must meet.
        call: `batch` for all vectors at once, `vector` for one at a time.
        slow: Whether its work grows like N²K a vector, and not like NKL.
    """

    function: str
    label: str
    told: dict[str, str]
    needs: tuple[str, ...] = ("a dictionary",)
    call: Literal["batch", "vector"] = "batch"
    slow: bool = False


def _solver(path: str, label: str, *told: str, **more: Any) -> Solver:
    """`told` holds `parameter=entry`, or one word where both have the same name."""
    pairs = {item.partition("=")[0]: item.rpartition("=")[2] for item in told}
    return Solver(f"basis_mismatch.{path}", label, pairs, **more)


SOLVERS = {
    "omp": _solver("solvers.omp:omp", "OMP", "H", "sparsity"),
    "cosamp": _solver("solvers.cosamp:cosamp", "CoSaMP", "H", "sparsity"),
    "bp": _solver("solvers.basis_pursuit:basis_pursuit", "BP", "H", "residual_norm", slow=True),
    "lasso": _solver("solvers.lasso:lasso", "LASSO", "H", "penalty", slow=True),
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

# What a user's estimator gets, if it has a parameter of that name.
OFFERED = (
    *("sparsity", "noise_variance", "mismatch_variance", "residual_norm", "penalty"),
    *("dH", "kernel", "grid", "grid_std", "sensing"),
)


@dataclass(frozen=True)
class Bound:
    """A bound or formula, computed by the function of its name in `studies.trials.formulas`."""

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

# A gross failure is judged against the first of these that a study computes.
REFERENCE_BOUNDS = ("joint-crb", "bcrb", "ecrb")
