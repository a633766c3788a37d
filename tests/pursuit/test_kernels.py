"""`recover` on each kernel: its error against the joint bound, and its false alarms."""

from functools import cache

import numpy as np
import pytest
from kernels.cases import K, noise_like
from numpy.testing import assert_allclose
from pursuit.scenes import match, steering
from scipy.stats import binom

import basis_mismatch as bm

T = np.arange(200.0)
DISC = np.sqrt(np.arange(16) / 10)[:, None] * np.c_[np.cos(2.4 * T[:16]), np.sin(2.4 * T[:16])]
BALL = np.c_[DISC, np.sin(1.7 * T[:16]) / 2]
PIXELS = np.indices((12, 12)).reshape(2, -1).T * 1.0
ANGLES = np.arange(-80.0, 81, 2)


def spot(pixels, centre):
    return np.exp(-((pixels - centre) ** 2).sum(1) / 3)


# The kernel, the positions and amplitudes, the noise variance, and any true shapes and shares.
CASES = {
    "frame": (
        K.Product(K.Delay(T[:24] / 24), K.Tone(T[:16] / 16)),
        [[3.3, -2.1], [3.9, -1.0], [15.2, 5.5]],
        [1, 0.7j, 0.5],
        0.1,
    ),
    "cube": (
        K.Product(K.Delay(T[:12] / 12), K.Tone(T[:8] / 8), K.LineArray(T[:4] / 2)),
        [[3.3, -2.1, 20], [7.6, 1.2, -33]],
        [1, 0.7j],
        0.1,
    ),
    "real frame": (
        K.Product(K.Tone(T[:12] / 12), K.Sinusoid(T[:32] / 32)),
        [[-2.2, 4.4], [3.1, 11.7]],
        [1, 0.7j],
        0.05,
    ),
    "flat array": (K.Array(DISC), [[-100, 40], [35, 55]], [1, 1j], 0.003),
    "solid array": (K.Array(BALL), [[179, -30], [35, 55]], [1, 1j], 0.003),
    "near field": (
        K.NearField(T[:22] / 2, 1, [(0, 11), (3, 12)]),
        [[2.5, 5], [8, 7]],
        [1, 1j],
        0.003,
    ),
    "spots": (K.Custom(PIXELS, spot), [[3.2, 4.1], [8.4, 6.6]], [1.0, 0.8], 0.001),
    "table": (K.Tabulated(ANGLES, steering(T[:12] / 2, ANGLES)), [-21.3, 30.7], [1, 1j], 0.003),
    "harmonics": (K.Harmonics(T), 0.0431 * np.array([1, 2, 3, 5]), [1, 0.8j, 0.6, 0.5], 0.05),
    "decay": (K.Decay(T), [0.15, 0.02], [2.0, 1.0], 1e-5),
    "decay with a response": (
        K.Decay(T, np.exp(-(((T - 20) / 3) ** 2))),
        [0.15, 0.02],
        [2.0, 1.0],
        1e-5,
        None,
        {"shift": 0.6},
    ),
    "peak": (K.Peak(T), [50.3, 120.8], [20.0, 12.0], 1e-3, [6, 9], {"share": 0.4}),
}


class Case:
    def __init__(self, name):
        self.kernel, positions, amplitudes, self.variance, *more = CASES[name]
        self.positions, self.amplitudes = np.array(positions, float), np.array(amplitudes)
        self.shapes, self.shared = more or (None, {})
        self.y = self.signal(self.positions, self.amplitudes, self.shapes, self.shared)
        self.background = "none" if np.iscomplexobj(self.y) else "offset"
        # A series of harmonics has one position.
        self.truth = self.positions[:1] if name == "harmonics" else self.positions

    def signal(self, positions, amplitudes, shapes, shared):
        y = self.kernel.sharing(shared).atoms(positions, shapes) @ amplitudes
        return y.real if self.kernel.real_part else y

    def efficient(self):
        """What takes real noise to the errors of a linear estimator that meets the bound."""

        def change(positions=0, amplitudes=0, shapes=0, shared=0):
            ahead, behind = (
                self.signal(
                    self.positions + h * positions,
                    self.amplitudes + h * amplitudes,
                    self.shapes and self.shapes + h * np.array(shapes),
                    {name: value + h * shared for name, value in self.shared.items()},
                )
                for h in (1e-7, -1e-7)
            )
            return (ahead - behind).view(float) / 2e-7

        moves = np.eye(self.positions.size).reshape(-1, *self.positions.shape)
        if len(self.truth) < len(self.positions):
            moves = [self.positions / self.truth]
        each, parts = np.eye(len(self.amplitudes)), [1, 1j][: 1 + self.kernel.is_complex]
        columns = [change(positions=move) for move in moves]
        columns += [change(amplitudes=part * row) for part in parts for row in each]
        columns += [change(shapes=row) for row in each if self.shapes]
        columns += [change(shared=1) for _ in self.shared]
        columns += [np.ones(len(self.y))] * (self.background == "offset")
        return np.linalg.pinv(np.transpose(columns))[: self.truth.size]


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_errors_meet_the_joint_bound(name, effort, record_property):
    """The efficient estimator sees the same noise, so that few records measure the gap well."""
    case, rng, errors, counts = Case(name), np.random.default_rng(0), [], []
    linear = case.efficient()
    bound = bm.bounds.joint_crb(
        case.kernel,
        case.positions,
        case.amplitudes,
        case.variance,
        background=case.background,
        shapes=case.shapes,
        shared=case.shared,
    ).position_variance.ravel()[: case.truth.size]
    level = case.variance / (1 + np.iscomplexobj(case.y))
    assert_allclose(level * (linear**2).sum(1), bound, rtol=1e-3)
    for _ in range(effort.size(30, 60)):
        noise = noise_like(case.y, case.variance, rng)
        fit = bm.recover(case.y + noise, case.kernel)
        gaps = fit.positions[:, None] - case.truth
        gaps = (gaps + 180) % 360 - 180 if "array" in name else gaps
        gaps = gaps.reshape(fit.count, len(case.truth), -1) / np.sqrt(bound).reshape(
            len(case.truth), -1
        )
        errors.append(
            [(gaps**2).sum(2).min(0).sum(), ((linear @ noise.view(float)) ** 2 / bound).sum()]
        )
        counts.append(fit.count)
    gap = 10 * np.log10(np.divide(*np.sum(errors, axis=0)))
    record_property("figure", str((gap, np.bincount(counts))))
    assert abs(gap) < 0.5
    assert np.sum(np.array(counts) != len(case.truth)) <= binom.isf(1e-3, len(counts), 0.02)


@cache
def alarms(name, effort):
    """Whether each record of pure noise yields a component."""
    case = Case(name)
    records = effort.size(300, 1500) if len(case.y) < 30 else effort.size(100, 400)
    noise = noise_like(case.y, 1, np.random.default_rng(1), (records,))
    return bm.recover(noise, case.kernel).count > 0


@pytest.mark.slow
@pytest.mark.xdist_group("alarms")
@pytest.mark.parametrize("name", CASES)
def test_pure_noise_seldom_yields_a_component(name, effort, record_property):
    record_property("figure", str(np.mean(alarms(name, effort))))
    effort.assert_rare(alarms(name, effort), limit=0.02, usual=0.01)


@pytest.mark.slow
@pytest.mark.xdist_group("alarms")
def test_pure_noise_seldom_yields_a_component_over_all_kernels(effort):
    assert np.mean(np.concatenate([alarms(name, effort) for name in CASES])) <= 0.02


@pytest.mark.slow
@pytest.mark.parametrize("name", ["frame", "cube", "solid array"])
def test_the_rate_of_false_alarms_is_the_one_asked_for_over_an_area_or_a_volume(name, effort):
    case, records = Case(name), effort.size(150, 300)
    noise = noise_like(case.y, 1, np.random.default_rng(2), (records,))
    fit = bm.recover(noise, case.kernel, noise="white", mismatch="none", false_alarm=0.2)
    # 0.2 is the expected number of peaks above the threshold, of which a record may have several.
    low, high = binom.ppf([1e-3, 1 - 1e-3], records, 1 - np.exp(-0.2))
    assert 0.7 * low <= np.count_nonzero(fit.count) <= high


@pytest.mark.slow
@pytest.mark.parametrize("mean", [0.3, 3, 300])
@pytest.mark.parametrize("kernel", [K.Peak(T), K.Decay(T)], ids=["peak", "decay"])
def test_pure_counts_seldom_yield_a_component(kernel, mean, effort, record_property):
    counts = np.random.default_rng(3).poisson(mean, (200, effort.size(60, 200)))
    found = bm.recover(counts, kernel, errors="poisson").count > 0
    record_property("figure", str(np.mean(found)))
    effort.assert_rare(found, limit=0.02, usual=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("snapshots", [10, 200])
def test_the_covariance_of_pure_noise_seldom_yields_a_source(snapshots, effort, record_property):
    rng, kernel = np.random.default_rng(4), K.LineArray([0, 0.5, 1, 2.5, 4])
    records = noise_like(np.zeros((effort.size(150, 400), 5, snapshots), complex), 1, rng)
    found = [bm.recover(y, kernel, snapshots=True, uncorrelated=True).count > 0 for y in records]
    record_property("figure", str(np.mean(found)))
    effort.assert_rare(found, limit=0.02, usual=0.01)


@pytest.mark.parametrize("elevation", [88, 89.9])
def test_a_source_near_the_zenith_is_found_from_any_side(elevation):
    kernel = K.Array(DISC)
    for azimuth in range(-170, 180, 70):
        fit = bm.recover(kernel.atoms([azimuth, elevation])[:, 0], kernel)
        assert_allclose(fit.positions, [[azimuth, elevation]], atol=1e-4)


def test_a_tilted_flat_array_names_the_mirror_image():
    kernel = K.Array(np.c_[DISC, DISC[:, 0]])
    y = kernel.atoms([170, 20])[:, 0]
    fit = bm.recover(y + noise_like(y, 1e-4, np.random.default_rng(0)), kernel)
    (note,) = fit.notes
    assert note.kind == "alias"
    assert_allclose(kernel.atoms(note.position), kernel.atoms(fit.positions), atol=1e-3)
    assert len(match(np.array([fit.positions[0], note.position]), [[170, 20]], 1)[0]) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: K.Array(np.c_[T[:8], T[:8]]), "lie on a line"),
        (
            lambda: bm.recover(T[:16] + 0j, K.NearField(T[:16] / 2, 1, [(0, 8), (2, 9), (1, 5)])),
            "cannot tell y from z",
        ),
        (lambda: bm.recover(np.ones((16, 24)), CASES["frame"][0]), "order of the axes"),
        (lambda: bm.recover(np.ones((24, 15)), CASES["frame"][0]), r"have \(24, 16\) samples"),
        (lambda: bm.recover(np.ones((24, 16)), CASES["frame"][0], search=(0, 1)), "each of 2"),
        (
            lambda: bm.recover(np.ones((24, 16)), CASES["frame"][0], search=[(0, 1e4), (0, 1e4)]),
            "narrow the search",
        ),
        (lambda: K.Product(K.Sinusoid(T), K.Sinusoid(T)), "run the other way"),
        (lambda: K.Product(K.Gaussian(T), K.Tone(T)), "width of a Gaussian must be given"),
        (lambda: bm.recover(T - 1, K.Peak(T), errors="poisson"), "as low as -1"),
        (lambda: bm.recover(T, K.Peak(T), errors="gauss"), "errors must be 'poisson'"),
        (lambda: bm.recover(T, K.Sinusoid(T), positive=True), "each has a phase"),
        (lambda: bm.recover(T, K.LineArray(T), uncorrelated=True), "needs snapshots=True"),
        (lambda: bm.recover(T, K.Decay(T), sample_std=1, errors=np.ones((2, 100))), "2 × 100"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
