"""Batches of `recover` on several threads."""

import threading

import numpy as np
import pytest
from kernels.cases import EVERY, K, build, noise_like, two_components
from loky.backend.reduction import dumps, loads
from numpy.testing import assert_equal

import basis_mismatch as bm
from basis_mismatch import processes, threads
from basis_mismatch.pursuit import records

SCATTERED = K.Tone(np.sort(np.random.default_rng(0).uniform(0, 4200, 4200)))
FRAME = K.Product(K.Tone(np.arange(80)), K.Tone(np.arange(64)))


def batch(kernel, size):
    rng = np.random.default_rng(1)
    Y = kernel.atoms(rng.uniform(0, 0.4, (size, kernel.dimensions)).squeeze())
    return Y + noise_like(Y, 0.01, rng)


@pytest.fixture
def searchers(monkeypatch):
    """The threads that have searched."""
    seen, pursue = set(), records.pursue
    monkeypatch.setattr(records, "pursue", lambda m: seen.add(threading.get_ident()) or pursue(m))
    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    return seen


@pytest.mark.parametrize(
    ("kernel", "size"),
    [(K.Tone(np.arange(128)), 600), pytest.param(SCATTERED, 4, marks=pytest.mark.slow), (FRAME, 4)],
    ids=str,
)
def test_results_do_not_depend_on_the_number_of_threads(kernel, size, monkeypatch):
    Y, fits, callers = batch(kernel, size), [], set()
    Y[70, [1, size // 2, -1]] += 1
    for count in 1, 2, 5:
        monkeypatch.setattr(threads, "thread_count", lambda count=count: count)
        fit = bm.recover(Y, kernel, progress=lambda *_: callers.add(threading.get_ident()))
        fits.append(vars(fit))
        assert (fit.outliers[0, [1, size // 2, -1]] == 70).all()
    for other in fits[1:]:
        assert_equal(other, fits[0])
    assert callers == {threading.get_ident()}


def test_long_records_are_searched_side_by_side(searchers):
    bm.recover(batch(FRAME, 4), FRAME)
    assert len(searchers) == 2


def test_a_users_kernel_stays_on_the_callers_thread_also_as_a_factor(searchers):
    own = K.Custom(np.arange(8), lambda t, f: np.exp(2j * np.pi * f * t), (-0.5, 0.5), 1 / 8)
    kernel = K.Product(own, K.Tone(np.arange(600)))
    bm.recover(batch(kernel, 3), kernel)
    assert searchers == {threading.get_ident()}


def test_an_interrupt_ends_the_searches_on_other_threads(searchers, monkeypatch):
    summaries, before = [], set(threading.enumerate())
    monkeypatch.setattr(records, "summarise", lambda *_: summaries.append(1))
    stopped, pursue = threading.Event(), records.pursue

    def late(start):
        assert threading.current_thread() is threading.main_thread() or stopped.wait(30)
        return pursue(start)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(records, "pursue", late)
    with pytest.raises(KeyboardInterrupt):
        bm.recover(batch(FRAME, 6), FRAME, progress=interrupt)
    stopped.set()
    for worker in set(threading.enumerate()) - before:
        worker.join()
    assert not summaries


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plain", "counted", "stated", "snapshots"])
def test_helper_processes_give_the_callers_own_results(kind, monkeypatch):
    rng, kernel, size = np.random.default_rng(3), K.Tone(np.arange(64)), 14
    Y = batch(kernel, size)
    Y[20] += 1  # so that each needs the whole search
    options = {
        "plain": {},
        "counted": {"sparsity": 1 + np.arange(size) % 2, "grid": kernel.grid(8), "grid_std": 1e-3},
        "stated": {"errors": rng.uniform(1, 2, 64), "background": ["offset", rng.normal(size=64)]},
        "snapshots": {"snapshots": True},
    }[kind]
    Y = np.stack([Y, 1j * Y + noise_like(Y, 0.01, rng)], 1) if kind == "snapshots" else Y
    alone, here, searched = bm.recover(Y, kernel, **options), [], records.Records.searched
    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    monkeypatch.setattr(processes, "_WORTHWHILE_SECONDS", 0)
    monkeypatch.setattr(records.Records, "searched", lambda *a: here.append(1) or searched(*a))
    assert_equal(vars(bm.recover(Y, kernel, **options)), vars(alone))
    assert 0 < len(here) < size


@pytest.mark.parametrize("name", EVERY)
def test_every_kernel_of_ours_can_go_to_a_helper_process(name):
    kernel = build(name, np.arange(256.0))
    atoms = kernel.atoms(positions := two_components(kernel)[0])
    assert_equal(loads(dumps(kernel)).atoms(positions), atoms)
