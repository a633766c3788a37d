"""Batches use the threads that they are given, and no more."""

import os
import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from basis_mismatch import threads


def _blas_threads():
    return {
        pool["num_threads"] for pool in threadpool_info() if pool["prefix"] == "libscipy_openblas"
    }


@pytest.mark.parametrize(
    ("omp", "numba", "expected"),
    [("", "", 8), ("3", "", 3), ("4,2", "5", 4), ("6", "2", 2), ("99", "0", 8)],
)
def test_thread_count(monkeypatch, omp, numba, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setitem(os.environ, "OMP_NUM_THREADS", omp)
    monkeypatch.setitem(os.environ, "NUMBA_NUM_THREADS", numba)
    assert threads.thread_count() == expected


def test_chunks_run_side_by_side_and_nested_work_stays_on_its_thread(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    meeting = threading.Barrier(2, timeout=30)

    def work(start, stop):
        meeting.wait()
        assert set(threads.map_chunks(lambda *_: threading.get_ident(), 4, 1)) == {
            threading.get_ident()
        }
        return start, stop

    assert threads.map_chunks(work, 10, 3) == [(0, 3), (3, 6), (6, 9), (9, 10)]


def test_blas_has_one_thread_meanwhile_and_is_restored_after_an_error():
    if not _blas_threads():
        pytest.skip("NumPy and SciPy do not bring their own BLAS here")
    with threadpool_limits(2):
        assert threads.map_chunks(lambda *_: _blas_threads(), 2, 1) == [{1}, {1}]
        with pytest.raises(ZeroDivisionError):
            threads.map_chunks(lambda start, _: 1 / start, 2, 1)
        assert _blas_threads() == {2}
