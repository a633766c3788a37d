"""Every solver behind one signature. A row here gives a solver all the contract tests."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import basis_mismatch as bm


@dataclass(frozen=True)
class Solver:
    """`solve(H, y, support, sigma)`. Only oracles may use more of the support than its size."""

    name: str
    solve: Callable
    traits: frozenset

    def __repr__(self):
        return self.name


def _size(support):
    return (np.asarray(support) >= 0).sum(axis=0)


def _orthogonal_least_squares(H, y, support, sigma):
    return bm.omp(H, y, _size(support), selection="least_squares")


def _bice(H, y, support, sigma):
    dH = np.random.default_rng(99).normal(size=np.shape(H))
    return bm.bice(H, dH, y, support)


def _lmmse(H, y, support, sigma):
    return bm.lmmse(H, y, support, 1.0, np.square(sigma))


def _lasso(H, y, support, sigma):
    return bm.lasso(H, y, np.multiply(sigma, np.sqrt(2 * np.log(np.shape(H)[-1] + 1))))


def _basis_pursuit(H, y, support, sigma):
    return bm.basis_pursuit(H, y, np.multiply(sigma, np.sqrt(len(y))))


def _message_passing(H, y, support, sigma):
    return bm.message_passing(H, y, _size(support), np.square(sigma))


# counts: is told the number of atoms.     operators: takes a linear operator.
# fills: can use as many atoms as rows.    exact: is exact to rounding without noise.
_ROWS = [
    ("omp", lambda H, y, S, sigma: bm.omp(H, y, _size(S)), "counts operators fills exact"),
    ("ols", _orthogonal_least_squares, "counts operators fills exact"),
    ("cosamp", lambda H, y, S, sigma: bm.cosamp(H, y, _size(S)), "counts operators fills exact"),
    ("basis_pursuit", _basis_pursuit, "operators fills exact"),
    ("lasso", _lasso, "operators fills exact"),
    ("least_squares", lambda H, y, S, _: bm.least_squares(H, y, S), "counts operators fills exact"),
    ("lmmse", _lmmse, "operators fills exact"),
    ("bice", _bice, "counts operators exact"),
    ("message_passing", _message_passing, "counts fills"),
]
SOLVERS = [Solver(name, solve, frozenset(traits.split())) for name, solve, traits in _ROWS]


def having(*traits):
    return [solver for solver in SOLVERS if solver.traits >= set(traits)]
