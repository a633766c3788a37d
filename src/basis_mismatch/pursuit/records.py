"""The records of one call, each taken to the search that it needs."""

from collections.abc import Callable, Generator
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import replace
from functools import partial
from threading import get_ident
from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.clock import Clock, regular_clock
from basis_mismatch.processes import each_item
from basis_mismatch.pursuit.clear.batch import LONGEST, clear_records, is_simple
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.problem import Problem
from basis_mismatch.pursuit.result import Recovery
from basis_mismatch.pursuit.results.gathering import Gathering, only
from basis_mismatch.pursuit.results.summary import residual_spectrum, summarise
from basis_mismatch.pursuit.search.counts import pursue_counts
from basis_mismatch.pursuit.search.evident import common_sign
from basis_mismatch.pursuit.search.inspection import (
    Faults,
    can_be_inspected,
    faults_of,
    has_repeats,
    restored,
    without_broken_bounds,
)
from basis_mismatch.pursuit.search.onset import Onset, from_its_onset
from basis_mismatch.pursuit.search.starts import on_the_grid
from basis_mismatch.pursuit.search.strategy import pursue, pursue_either, with_families
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.threads import each_chunk, single_threaded_blas

# The samples, or cells of the range, of all records that are searched at once. This bounds memory.
_AT_ONCE = 2**21
_FIRST, _INTERRUPTED = "This is a first fit, in white noise", "This is the best fit before Ctrl-C"

Results = Generator[tuple[NDArray | int, Recovery], None, None]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during the search of one record, with the best `result` so far."""

    def __init__(self, result: Recovery) -> None:
        self.result = result


class Request(NamedTuple):
    """What the caller asks, beside the model.

    Attributes:
        counts: The number of components that is given for each record, or None.
        limit: The most components in one.
        either_sign: Whether amplitudes of one sign may all be negative.
    """

    counts: list[int | None]
    limit: int
    poisson: bool
    either_sign: bool
    progress: Callable[[int, int], object] | None
    preview: Callable[[Recovery], object] | None


class Records:
    """Measurements (B, T, N) of a kernel.

    `set_up` gives the setup for it, and for another that a record turns out to need on some of its
    samples.
    """

    def __init__(
        self,
        set_up: Callable[[Kernel, NDArray | slice], Setup],
        kernel: Kernel,
        values: NDArray,
        request: Request,
    ) -> None:
        self._set_up, self._request, self._finished = set_up, request, 0
        self._kernel, self._values = kernel, values
        self._counts, self._limit, self._poisson = request[:3]
        self._caller, self._is_over = get_ident(), False
        self.setup = self._reporting(kernel, slice(None))
        self._regular = self._regular_beside(self.setup, slice(None))
        rows = self.setup.model.to_rows(values)
        self._scales = np.abs(rows).max(axis=(1, 2), keepdims=True)
        self._scales[self._scales == 0] = 1
        self._rows = rows / self._scales
        self._suspect = np.zeros(len(rows), bool)
        if can_be_inspected(self.setup) and not self._poisson:
            self._suspect = has_repeats(values[:, 0])

    def _reporting(self, kernel: Kernel, kept: NDArray | slice) -> Setup:
        setup = self._set_up(kernel, kept)
        setup.report = self._report
        return setup

    def _regular_beside(self, setup: Setup, kept: NDArray | slice) -> tuple[Clock, Setup] | None:
        is_free = setup.model.sensing is None and not setup.region.grid.size
        clock = regular_clock(setup.model.kernel) if is_free else None
        return (clock, self._reporting(clock.kernel, kept)) if clock else None

    def _report(self, components: int) -> None:
        """Tell the caller, on its own thread. Other threads learn here that it has given up."""
        if self._is_over:
            raise CancelledError
        if self._request.progress and get_ident() == self._caller:
            self._request.progress(self._finished, components)

    def solved(self, snapshots: bool, batch: bool) -> Recovery:
        """The result, with an axis for `snapshots` and one for a `batch`."""
        found = Gathering(len(self._rows))
        results = self._results(snapshots, not batch)
        try:
            for indices, result in results:
                for count in np.ravel(result.count).tolist():
                    self._finished += 1
                    self._report(count)
                if not batch:
                    return self._with_spectrum(only(result)) if np.ndim(indices) else result
                found.add(indices, result)
        finally:
            self._is_over = True
            results.close()
        return found.result()

    def _results(self, snapshots: bool, alone: bool) -> Results:
        """Batches of clear records with their indices, and the others one by one."""
        setup, rows, starts = self.setup, self._rows, None
        counts = None if self._counts[0] is None else np.array(self._counts)
        if counts is not None and rows.shape[1] == 1 and not setup.sign:
            starts = on_the_grid(setup.scan, setup.model.from_rows(rows[:, 0]), counts)

        def start(index: int) -> NDArray | None:
            return None if starts is None else starts[:, index, np.isfinite(starts[0, index])]

        def searched(index: int, _: int = 0) -> tuple[int, Recovery]:
            return index, self.searched(index, start(index), snapshots, alone)

        def elsewhere(indices: list[int]) -> Callable[[], list[tuple[int, Recovery]]]:
            own = [self._counts[index] for index in indices]
            request = self._request._replace(counts=own, progress=None, preview=None)
            given = self._set_up, self._kernel, self._values[indices], request
            return partial(_searched_apart, given, indices, [*map(start, indices)], snapshots)

        hard = list(range(len(rows)))
        if not (self._poisson or self._regular or self._suspect.any()) and is_simple(setup):
            given, hard = (rows, self._scales, starts, counts, self._limit, snapshots), []
            with closing(clear_records(setup, *given)) as stacks:
                for parts, left in stacks:
                    yield from parts
                    hard += left
        if not setup.model.kernel.is_thread_safe:
            yield from map(searched, hard)
        elif len(setup.model.kernel.samples) <= LONGEST:  # These spend their time in Python.
            yield from each_item(hard, searched, elsewhere)
        else:
            size = max(rows[0].size // 2, len(setup.scan.allowed) // 4)
            yield from each_chunk(searched, len(rows), 1, max(1, _AT_ONCE // size))

    def _with_spectrum(self, result: Recovery) -> Recovery:
        problem = Problem(self.setup, self._rows[0], None, self._limit)
        levels = np.full(self.setup.scan.tracks[0].size, result.noise_variance)
        mixture = Mixture(problem, result.positions[None])
        return replace(result, spectrum=residual_spectrum(mixture, levels))

    def searched(self, index: int, start: NDArray | None, snapshots: bool, alone: bool) -> Recovery:
        """The result of the whole search on one record."""
        model, scale = self.setup.model, self._scales.item(index)
        values, x = model.from_rows(self._rows[index, 0]), model.kernel.samples
        faults = faults_of(values, model) if self._suspect[index] else None
        so_far: list[Mixture] = []

        def result(
            best: Mixture,
            clock: Clock | None = None,
            onset: Onset | None = None,
            why: str = "",
            has_spectrum: bool = alone,
        ) -> Recovery:
            found = summarise(best, clock, onset, scale, snapshots, has_spectrum, why)
            return restored(found, faults, best, x, scale) if faults else found

        def keep(best: Mixture) -> None:
            is_first, so_far[:] = not so_far, [best]
            if is_first and self._request.preview:
                self._request.preview(result(best, why=_FIRST, has_spectrum=False))

        try:
            found = self._fitted(index, start, faults, keep if alone else None)
            fewer = faults and without_broken_bounds(faults, values, found[0], x)
            if fewer is not faults:
                faults, so_far[:] = fewer, []
                found = self._fitted(index, start, faults, None)
            final = result(*found)
        except LinAlgError:
            nothing = Mixture.empty(Problem(self.setup, self._rows[index], 0, 0))
            final = summarise(nothing, None, None, scale, snapshots, alone)
            return replace(final, stop_reason="failed", notes=())
        except KeyboardInterrupt:
            if not so_far:
                raise
            raise Interrupted(result(so_far[0], why=_INTERRUPTED)) from None
        complete = final.count == self._counts[index]
        return replace(final, stop_reason="sparsity") if complete else final

    def _fitted(
        self,
        index: int,
        start: NDArray | None,
        faults: Faults | None,
        keep: Callable[[Mixture], None] | None,
    ) -> tuple[Mixture, Clock | None, Onset | None]:
        """The best mixture for the sound samples, with the clock and the onset that it has."""
        setup, regular, kept = self.setup, self._regular, faults.kept if faults else slice(None)
        if faults:
            setup = self._reporting(setup.model.kernel.on(setup.model.kernel.samples[kept]), kept)
            regular = self._regular_beside(setup, kept)
        rows = setup.model.to_rows(setup.model.from_rows(self._rows[index])[:, kept])
        sign = setup.sign
        if sign and self._request.either_sign:
            sign = common_sign(Problem(setup, rows, None, self._limit))

        def problem(setup: Setup) -> Problem:
            setup = setup.signed(sign) if keep or sign != setup.sign else setup
            setup.keep = keep or setup.keep
            has_families = setup.model.kernel.families(np.empty((setup.model.free, 0)))
            return Problem(setup, rows, None if has_families else self._counts[index], self._limit)

        def best(first: Problem, start: NDArray | None = None) -> Mixture:
            if self._poisson:
                found = pursue_counts(first, self._scales.item(index))
            elif regular and first.scan is setup.scan:
                found = pursue_either(first, problem(regular[1]), regular[0].is_rounded)
            else:
                given = None if start is None else Mixture(first, start)
                found = pursue(given if given and given.valid else Mixture.empty(first))
            count = self._counts[index]
            return found if first.sparsity == count else with_families(found, count or 0)

        late = from_its_onset(setup.model, rows, lambda k: best(problem(self._reporting(k, kept))))
        found, onset = late or (best(problem(setup), start), None)
        clock = regular[0] if regular and found.problem.scan is regular[1].scan else None
        return found, clock, onset


def _searched_apart(
    given: tuple, indices: list[int], starts: list[NDArray | None], snapshots: bool
) -> list[tuple[int, Recovery]]:
    """In another process, the results for the `Records` that are `given`, with their indices."""
    with single_threaded_blas:
        records = Records(*given)
        each = (records.searched(k, start, snapshots, False) for k, start in enumerate(starts))
        return list(zip(indices, each, strict=True))
