"""Batches use the threads that they are given, and no more."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import threadpoolctl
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


@pytest.fixture
def two_blas_threads():
    """BLAS has two threads, and this thread has threadpoolctl's right to change that."""
    if not _blas_threads():
        pytest.skip("NumPy and SciPy do not bring their own BLAS here")
    with threadpool_limits(2):
        yield


@pytest.fixture
def elsewhere():
    """Calls a function on a second thread, which lives as long as the test."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result()


def test_blas_has_one_thread_meanwhile_and_is_restored_after_an_error(two_blas_threads):
    assert threads.map_chunks(lambda *_: _blas_threads(), 2, 1) == [{1}, {1}]
    with pytest.raises(ZeroDivisionError):
        threads.map_chunks(lambda start, _: 1 / start, 2, 1)
    assert _blas_threads() == {2}


def test_blas_is_held_for_a_caller_on_another_thread(two_blas_threads, elsewhere):
    assert elsewhere(threads.map_chunks, lambda *_: _blas_threads(), 2, 1) == [{1}, {1}]
    assert _blas_threads() == {2}


def test_blas_is_restored_by_whichever_caller_leaves_last(two_blas_threads, elsewhere):
    with threads.single_threaded_blas:
        elsewhere(threads.single_threaded_blas.__enter__)
    meanwhile = _blas_threads()
    elsewhere(threads.single_threaded_blas.__exit__)
    assert (meanwhile, _blas_threads()) == ({1}, {2})


def test_the_callers_own_limits_still_work_afterwards(two_blas_threads, elsewhere):
    threadpoolctl.OpenBLASController.clear_controlling_thread()
    elsewhere(threads.map_chunks, lambda *_: None, 2, 1)
    with threadpool_limits(3):
        assert _blas_threads() == {3}


def test_a_limit_that_the_caller_sets_meanwhile_stays(two_blas_threads):
    with threads.single_threaded_blas:
        threadpool_limits(3)
    assert _blas_threads() == {3}


class PerThreadBlas(threading.local):
    """A library whose limit binds one thread, as threadpoolctl presents it."""

    count, threading_layer = 4, "openmp"

    def __init__(self, api):
        self.internal_api = api

    def get_num_threads(self):
        return self.count

    def set_num_threads(self, count):
        self.count = count


@pytest.mark.parametrize("api", ["mkl", "openblas"])
def test_a_limit_for_each_thread_is_set_and_restored_on_each(api, elsewhere, monkeypatch):
    blas = PerThreadBlas(api)
    monkeypatch.setattr(threads, "_blas_libraries", lambda: [blas])
    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    with threads.single_threaded_blas:
        assert threads.map_chunks(lambda *_: blas.count, 4, 1) == [1] * 4
        assert blas.count == 1
        assert elsewhere(threads.map_chunks, lambda *_: blas.count, 1, 1) == [1]
        assert elsewhere(blas.get_num_threads) == 4
    assert blas.count == 4


def test_the_caller_of_each_chunk_is_one_of_the_threads(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    meeting = threading.Barrier(2, timeout=30)

    def work(start, stop):
        meeting.wait()
        return (start, stop), threading.get_ident()

    bounds, workers = zip(*threads.each_chunk(work, 4, 2), strict=True)
    assert sorted(bounds) == [(0, 2), (2, 4)]
    assert len(set(workers)) == 2 and threading.get_ident() in workers


def test_chunks_that_have_not_begun_are_dropped_when_the_caller_stops(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    begun, before = [], set(threading.enumerate())

    def work(start, _):
        begun.append(start)
        if threading.current_thread() is not threading.main_thread():
            threading.Event().wait(0.2)

    chunks = threads.each_chunk(work, 1000, 1)
    next(chunks)
    chunks.close()
    for worker in set(threading.enumerate()) - before:
        worker.join()
    assert len(begun) < 20
