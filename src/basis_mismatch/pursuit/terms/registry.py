"""The kinds of term, in the order in which they are tried."""

from weakref import WeakKeyDictionary

from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.autoregression import Autoregression
from basis_mismatch.pursuit.terms.baseline import Baseline
from basis_mismatch.pursuit.terms.correlation import Correlation
from basis_mismatch.pursuit.terms.coupling import Coupling
from basis_mismatch.pursuit.terms.dead import Dead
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
from basis_mismatch.pursuit.terms.step import BaselineStep
from basis_mismatch.pursuit.terms.term import Term
from basis_mismatch.pursuit.terms.transient import Transient

# The kinds of a stage are tried in turn, for up to so many rounds. What can take in the most comes
# last, so that it gets only what the others leave.
STAGES: list[tuple[int, list[type[Term]]]] = [
    (12, [Dead, Outliers, BaselineStep, Scatter]),
    (12, [KernelParameter, PulseShape, Transient, SmoothGains, Gains, Places, Coupling]),
    (12, [Envelope]),
    (1, [SampleNoise, Baseline, Autoregression, Hump]),
    (6, [OwnErrors, Correlation, Levels]),
]

_STAGES: WeakKeyDictionary[Setup, list[tuple[int, list[Term]]]] = WeakKeyDictionary()


def stages(setup: Setup) -> list[tuple[int, list[Term]]]:
    """`STAGES`, with the blanks that suit a setup in place of the kinds."""
    if setup not in _STAGES:
        _STAGES[setup] = [(n, [b for k in kinds for b in k.blanks(setup)]) for n, kinds in STAGES]
    return _STAGES[setup]


def blanks(setup: Setup) -> list[Term]:
    return [blank for _, stage in stages(setup) for blank in stage]
