"""Rows of the Gram matrix: all at once for a batch, or as they are needed for a few vectors.

Row j is Hᴴhⱼ, so a sum of rows gives the correlations of the same sum of atoms.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from basis_mismatch.compiled import compiled
from basis_mismatch.simd import (
    LANES,
    conjugate,
    kernel,
    load,
    padded,
    store,
    workspace,
)
from basis_mismatch.solvers.linear.products import Array, clear, combine, largest
from basis_mismatch.threads import map_chunks

# No Gram matrix has more atoms than this, which is 290 MB, or twice that if it is complex.
MAX_ATOMS = 6000
_BLOCK = 512
_PANEL = 8
_AHEAD = 8
_LAZY_CHUNK = 8
# H stays in cache below this many entries. Above it, a pass over H costs more than its arithmetic.
CACHED_SIZE = 2**19


def gram(H: Array, conjugated: Array) -> Array:
    """HᵀH̄, with rows padded by zeros."""
    K = H.shape[1]
    G = workspace(K, K, H.dtype)
    G[:, K:] = 0

    def fill(start: int, stop: int) -> None:
        block = H[:, start:stop].T
        np.matmul(block, conjugated[:, start:stop], out=G[start:stop, start:stop])
        if stop < K:
            np.matmul(block, conjugated[:, stop:], out=G[start:stop, stop:K])
            G[stop:, start:stop] = G[start:stop, stop:K].T.conj()

    # NumPy halves the work on the diagonal only for real blocks, so complex ones are small.
    map_chunks(fill, K, _BLOCK if conjugated is H else _BLOCK // 8)
    return G


def pays(K: int, rows: int) -> bool:
    """Whether all of the Gram matrix is cheaper than this many rows of it, one by one."""
    return K < LANES or min(4 * rows, MAX_ATOMS) >= K


def solve_chunks(
    H: Array, Y: Array, whole: bool, solve: Callable[..., Any], weights: Array | None = None
) -> None:
    """Call `solve(start, C, G, slots)` for chunks of the batch, on the threads that there are.

    C holds Hᴴy for each vector from `start` on. G[slots[j]] is row j of the Gram matrix; unless
    that is `whole`, the row is there only after `fetch`. H and Y have the same type. The columns
    of a whole G are multiplied by any `weights`.
    """
    (N, K), B = H.shape, Y.shape[1]
    if whole:
        conjugated = H.conj()
        G, slots = gram(H, conjugated), np.arange(K + 1)
        if weights is not None and (weights != 1).any():
            G[:, :K] *= weights
        size = 256 if N * K < CACHED_SIZE else 32
        map_chunks(lambda a, b: solve(a, Y[:, a:b].T @ conjugated, G, slots), B, size)
        return
    room = min(K, MAX_ATOMS**2 // K) + _AHEAD
    if B <= _LAZY_CHUNK:
        solve(0, *_without_rows(H, Y, 0, B, room))
    else:
        map_chunks(lambda a, b: solve(a, *_without_rows(H, Y, a, b, room)), B, _LAZY_CHUNK)


@compiled()
def _without_rows(H: Array, Y: Array, start: int, stop: int, room: int) -> tuple[Array, ...]:
    """C, and a G with `room` for rows but none in it. The last slot counts the rows in use."""
    N, K = H.shape
    C, G = np.empty((stop - start, padded(K)), H.dtype), np.empty((room, padded(K)), H.dtype)
    slots, rows, y = np.zeros(K + 1, np.int64), np.zeros(N, np.int64), np.zeros(N, H.dtype)
    for j in range(K):
        slots[j] = -1
    for b in range(start, stop):
        for i in range(N):
            rows[i], y[i] = i, Y[i, b].conjugate()
        combine(H, rows, y, N, C[b - start])
        for j in range(0, K, LANES):
            store(C, (b - start, j), conjugate(load(C, (b - start, j))))
    return C, G, slots


@kernel
def fetch(
    H: Array, G: Array, slots: Array, atom: int, keys: Array, wanted: int, picks: Array
) -> None:
    """Compute the Gram row of `atom`, and in the same pass over H those likely to be next.

    Those are the missing rows with the largest `keys`, which are overwritten; at most `wanted`
    rows are still to be asked for. When G is full, all of its rows are forgotten.
    """
    N, K = H.shape
    count = 2 if N * K < CACHED_SIZE else min(_AHEAD, wanted + wanted % 2)
    if slots[K] + count > len(G):
        for j in range(K):
            slots[j] = -1
        slots[K] = 0
    for j in range(K):
        keys[j] = abs(keys[j]) + 1e-300 if slots[j] < 0 else 0.0
    keys[atom] = np.inf
    found = largest(keys, K, count, picks)
    first = slots[K]
    slots[K] += found
    for r in range(count):
        clear(G[first + r])
        if r < found:
            slots[picks[r]] = first + r
        else:
            picks[r] = atom
    for top in range(0, N, _PANEL):
        for r in range(0, found, 2):
            _add_panel(H, top, picks[r], picks[r + 1], G, first + r)
    # The last block was read flush with the end of H's rows.
    width = G.shape[1]
    for r in range(first, first + found):
        for j in range(width - LANES, width):
            G[r, j] = G[r, j + width - K] if j < K else 0.0


@kernel
def _add_panel(H: Array, top: int, p: int, q: int, G: Array, row: int) -> None:
    """Add the share of a few rows of H to the Gram rows of atoms p and q."""
    N, K = H.shape
    for j in range(0, K, LANES):
        source = min(j, K - LANES)
        a, b = load(G, (row, j)), load(G, (row + 1, j))
        for i in range(np.uint64(top), np.uint64(min(top + _PANEL, N))):
            h = conjugate(load(H, (i, source)))
            a = a + H[i, np.uint64(p)] * h
            b = b + H[i, np.uint64(q)] * h
        store(G, (row, j), a)
        store(G, (row + 1, j), b)
