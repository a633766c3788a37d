"""The records of one call, each taken to the search that it needs."""

from collections.abc import Callable, Generator
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import replace
from threading import get_ident

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.clock import Clock
from basis_mismatch.pursuit.clear.batch import LONGEST, clear_records, is_simple
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.problem import Problem
from basis_mismatch.pursuit.result import Recovery
from basis_mismatch.pursuit.results.gathering import Gathering, only
from basis_mismatch.pursuit.results.summary import residual_spectrum, summarise
from basis_mismatch.pursuit.search.counts import pursue_counts
from basis_mismatch.pursuit.search.loop import pursue, pursue_either, with_families
from basis_mismatch.pursuit.search.onset import from_its_onset
from basis_mismatch.pursuit.search.starts import on_the_grid
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.threads import each_chunk

# The samples, or cells of the range, of all records that are searched at once. This bounds memory.
_AT_ONCE = 2**21

Results = Generator[tuple[NDArray | int, Recovery], None, None]


class Records:
    """Measurements (B, T, N), with the number of components that is given for each, or None.

    `set_up` gives the setup for the kernel, and for others that a record may turn out to need.
    """

    def __init__(
        self,
        set_up: Callable[[Kernel], Setup],
        kernel: Kernel,
        clock: Clock | None,
        values: NDArray,
        counts: list[int | None],
        limit: int,
        poisson: bool,
        progress: Callable[[int, int], object] | None,
    ) -> None:
        self._set_up, self._clock, self._counts, self._limit = set_up, clock, counts, limit
        self._poisson, self._progress, self._finished = poisson, progress, 0
        self._caller, self._is_over = get_ident(), False
        self.setup = self._reporting(kernel)
        self._regular = self._reporting(clock.kernel) if clock else None
        rows = self.setup.model.to_rows(values)
        self._scales = np.abs(rows).max(axis=(1, 2), keepdims=True)
        self._scales[self._scales == 0] = 1
        self._rows = rows / self._scales

    def _reporting(self, kernel: Kernel) -> Setup:
        setup = self._set_up(kernel)
        setup.report = self._report
        return setup

    def _report(self, components: int) -> None:
        """Tell the caller, on its own thread. Other threads learn here that it has given up."""
        if self._is_over:
            raise CancelledError
        if self._progress and get_ident() == self._caller:
            self._progress(self._finished, components)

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
        if counts is not None and rows.shape[1] == 1 and not setup.positive:
            starts = on_the_grid(setup.scan, setup.model.from_rows(rows[:, 0]), counts)

        def searched(index: int, _: int = 0) -> tuple[int, Recovery]:
            own = None if starts is None else starts[:, index, np.isfinite(starts[0, index])]
            return index, self._searched(index, own, snapshots, alone)

        if self._poisson or self._clock or not is_simple(setup):
            yield from each_chunk(searched, len(rows), 1, self._searches_at_once())
            return
        given = rows, self._scales, starts, counts, self._limit, snapshots
        # While this thread searches, the others go on with the stacks.
        with closing(clear_records(setup, *given)) as stacks:
            for parts, left in stacks:
                yield from parts
                yield from map(searched, left)

    def _searches_at_once(self) -> int:
        """Short records spend their time in Python, where threads only wait for each other."""
        kernel, scan = self.setup.model.kernel, self.setup.scan
        if len(kernel.samples) <= LONGEST or not kernel.is_thread_safe:
            return 1
        return max(1, _AT_ONCE // max(self._rows[0].size // 2, len(scan.allowed) // 4, 1))

    def _with_spectrum(self, result: Recovery) -> Recovery:
        problem = Problem(self.setup, self._rows[0], None, self._limit)
        levels = np.full(self.setup.scan.tracks[0].size, result.noise_variance)
        mixture = Mixture(problem, result.positions[None])
        return replace(result, spectrum=residual_spectrum(mixture, levels))

    def _searched(self, index: int, start: NDArray | None, *layout: bool) -> Recovery:
        """The result of the whole search on one record."""
        rows, scale = self._rows[index], self._scales.item(index)
        try:
            late = from_its_onset(
                self.setup.model, rows, lambda kernel: self._best(self._reporting(kernel), index)
            )
            best, onset = late or (self._best(self.setup, index, start), None)
            on_clock = self._regular and best.problem.scan is self._regular.scan
            result = summarise(best, self._clock if on_clock else None, onset, scale, *layout)
        except LinAlgError:
            nothing = Mixture.empty(Problem(self.setup, rows, 0, 0))
            result = summarise(nothing, None, None, scale, *layout)
            return replace(result, stop_reason="failed", notes=())
        complete = result.count == self._counts[index]
        return replace(result, stop_reason="sparsity") if complete else result

    def _best(self, setup: Setup, index: int, start: NDArray | None = None) -> Mixture:
        count, rows = self._counts[index], self._rows[index]
        has_families = setup.model.kernel.families(np.empty((setup.model.free, 0)))
        problem = Problem(setup, rows, None if has_families else count, self._limit)
        if self._poisson:
            best = pursue_counts(problem, self._scales.item(index))
        elif self._regular and setup is self.setup:
            regular = Problem(self._regular, rows, problem.sparsity, self._limit)
            best = pursue_either(problem, regular)
        else:
            first = None if start is None else Mixture(problem, start)
            best = pursue(first if first and first.valid else Mixture.empty(problem))
        return with_families(best, count) if has_families and count is not None else best
