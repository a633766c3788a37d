"""The kinds of term, in the order in which they are tried."""

from weakref import WeakKeyDictionary

from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.autoregression import Autoregression
from basis_mismatch.pursuit.terms.baseline import Baseline
from basis_mismatch.pursuit.terms.correlation import Correlation
from basis_mismatch.pursuit.terms.coupling import Coupling
from basis_mismatch.pursuit.terms.envelope import Envelope
from basis_mismatch.pursuit.terms.gains import Gains, SmoothGains
from basis_mismatch.pursuit.terms.hump import Hump
from basis_mismatch.pursuit.terms.levels import Levels
from basis_mismatch.pursuit.terms.outliers import Outliers
from basis_mismatch.pursuit.terms.own_errors import OwnErrors
from basis_mismatch.pursuit.terms.parameter import KernelParameter
from basis_mismatch.pursuit.terms.places import Places
from basis_mismatch.pursuit.terms.sample_noise import SampleNoise
from basis_mismatch.pursuit.terms.scatter import Scatter
from basis_mismatch.pursuit.terms.shape import PulseShape
from basis_mismatch.pursuit.terms.term import Term
from basis_mismatch.pursuit.terms.transient import Transient

# The kinds of a stage are tried in turn, for up to so many rounds. What can take in the most comes
# last, so that it gets only what the others leave.
STAGES: list[tuple[int, list[type[Term]]]] = [
    (12, [Outliers, Scatter]),
    (12, [KernelParameter, PulseShape, Transient, SmoothGains, Gains, Places, Coupling]),
    (12, [Envelope]),
    (1, [SampleNoise, Baseline, Autoregression, Hump]),
    (6, [OwnErrors, Correlation, Levels]),
]

_BLANKS: WeakKeyDictionary[Setup, list[list[Term]]] = WeakKeyDictionary()


def stages(setup: Setup) -> list[list[Term]]:
    """For each stage, the blanks that suit a setup."""
    if setup not in _BLANKS:
        _BLANKS[setup] = [[b for kind in kinds for b in kind.blanks(setup)] for _, kinds in STAGES]
    return _BLANKS[setup]


def blanks(setup: Setup) -> list[Term]:
    return [blank for stage in stages(setup) for blank in stage]
