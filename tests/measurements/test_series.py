"""An x that jumps back: a clock that wrapped, one record out of order, or several series."""

import numpy as np
import pytest
from measurements.helpers import load, saved

T = np.arange(900) / 10


def tones(t, *frequencies, noise=0.1):
    waves = [np.sin(2 * np.pi * f * t + k) / k for k, f in enumerate(frequencies or [0.3127], 1)]
    return 3 + sum(waves) + np.random.default_rng(len(t)).normal(0, noise, len(t))


def peak(t, centre):
    return np.exp(-((t - centre) ** 2)) + np.random.default_rng(centre).normal(0, 0.01, len(t))


def read(folder, x, y, kernel="sinusoid", **options):
    return load(saved(folder, time_s=np.round(x, 6), y=y), kernel, **options)


JITTERED = T + np.random.default_rng(0).uniform(0, 0.02, len(T))


@pytest.mark.parametrize(
    ("t", "size", "frequencies"),
    [
        (20 + T, 65.536, [0.3127]),
        (T, 25.6, [1.13, 0.41]),
        (20 + JITTERED, 65.536, [2.21]),
        (50 + T[:400], 65.536, [0.77]),
        (T, 47.31, [0.52]),  # Only the values tell these.
        (T, 60, [1.0, 0.3417]),
        (T, 1, [0.07, 0.83]),
        (20 + T, 65.536, [20 / 65.536]),  # Only x tells this one.
    ],
)
def test_a_clock_that_wraps_is_counted_on(tmp_path, t, size, frequencies):
    data = read(tmp_path, np.round(t, 6) % size, tones(t, *frequencies))
    np.testing.assert_allclose(data.x, t, atol=1e-5)
    assert data.notes == [f"The clock wraps every {size} s, so x is counted on from there."]


def test_a_signed_counter_with_gaps_and_a_range(tmp_path):
    t = 20 + T
    x, y = (t + 32.768) % 65.536 - 32.768, np.exp(2j * np.pi * -1.3 * t)
    x[5], y[7] = np.nan, np.nan
    data = read(tmp_path, x, y, "tone", x_range=(20, 100))
    np.testing.assert_allclose(data.x, np.delete(t[:801], [5, 7]))


def test_peaks_on_a_clock_that_wraps(tmp_path):
    t = 20 + T
    data = read(tmp_path, t % 65.536, peak(t, 30) + peak(t, 100), "gaussian")
    np.testing.assert_allclose(data.x, t)


UNSORTED = {
    "repeated": np.tile(T[:600], 3),
    "repeated from half way": np.r_[T[100:256], T[:256]],
    "interleaved": np.r_[T, T + 0.043],
    "rotated": np.roll(T[:600], 217),
    "blocks": np.r_[T[400:600], T[:300]],
    "falling": np.tile(T[::-1], 2),
    "one wrong": np.where(T == 40, 0, 5 + T),
    "scattered": np.sort(np.random.default_rng(1).uniform(0, 60, (2, 200))).ravel(),
}


@pytest.mark.parametrize("name", UNSORTED)
@pytest.mark.parametrize("kernel", ["sinusoid", "gaussian"])
def test_one_record_out_of_order_keeps_its_x(tmp_path, name, kernel):
    x = UNSORTED[name]
    data = read(tmp_path, x, tones(x, 0.3127, 3.9) if kernel == "sinusoid" else peak(x, 20), kernel)
    np.testing.assert_allclose(data.x, x, atol=1e-6)
    assert "x jumps back at row" in data.notes[0]


def test_interleaved_runs_may_hold_a_tone_beyond_their_own_rate(tmp_path):
    x = UNSORTED["interleaved"]
    assert read(tmp_path, x, tones(x, 7.3)).x.max() < 90


def test_shuffled_rows_and_sweeps_that_differ_slightly_are_one_record(tmp_path):
    x = np.random.default_rng(0).permutation(T)
    assert read(tmp_path, x, tones(x)).notes == []
    assert len(read(tmp_path, np.tile(T, 2), np.r_[peak(T, 20), 0.9 * peak(T, 20) + 1]).x) == 1800


@pytest.mark.parametrize(
    ("kernel", "shift", "first", "second"),
    [
        ("sinusoid", 0, tones(T), tones(T + 1.9)),
        ("sinusoid", 0, tones(T, 4.1), tones(T, 4.3)),
        ("sinusoid", 0.05, tones(T), tones(T + 0.9)),
        ("gaussian", 0, peak(T, 20), peak(T, 22)),
        ("gaussian", 0.05, peak(T, 20), 0.5 + 0 * T),
    ],
)
def test_several_series_are_refused(tmp_path, kernel, shift, first, second):
    x, y = np.r_[T, T + shift], np.r_[first, second]
    with pytest.raises(ValueError, match="jumps back at row 902, and the 2 series differ"):
        read(tmp_path, x, y, kernel)
    order = np.argsort(x)
    assert len(read(tmp_path, x[order], y[order], kernel).x) == len(x)


def labview(folder, y, starts=None, column=False):
    """Segments of 300 samples, under one header or each under its own."""
    text = "LabVIEW Measurement\t\n***End_of_Header***\t\n"
    for n, part in enumerate(np.split(y, 3)):
        if starts or not n:
            text += (
                f"\t\nChannels\t2\t\t\nSamples\t300\t300\t\nTime\t10:00:0{n}\t10:00:0{n}\t\n"
                f"X0\t{starts[n] if starts else 0}\t0\t\nDelta_X\t0.1\t0.1\t\n"
                "***End_of_Header***\t\t\t\nX_Value\tF\tm_1\tComment\n"
            )
        times = starts[n] + T[:300] if column else [""] * 300
        text += "".join(f"{t}\t{-v}\t{v}\n" for t, v in zip(times, part, strict=True))
    (folder / "a.lvm").write_text(text)
    return folder / "a.lvm"


@pytest.mark.parametrize("starts", [None, [0, 0, 0], [0, 30, 60]])
def test_segments_that_follow_each_other(tmp_path, starts):
    data = load(labview(tmp_path, tones(T), starts), y="m_1")
    np.testing.assert_allclose([data.x, data.y], [T, tones(T)])
    assert "3 segments" in data.notes[0]


def test_segments_with_pauses_between_them(tmp_path):
    t = T + np.repeat([0, 1.3, 2.9], 300)
    y, starts = tones(t), [0, 31.3, 62.9]
    with pytest.raises(ValueError, match="3 segments, and the values jump between them"):
        load(labview(tmp_path, y), y="m_1")
    assert len(load(labview(tmp_path, y), y="m_1", step=0.1).x) == 900
    assert len(load(labview(tmp_path, y), y="m_1", x_range=(0, 29.9)).x) == 300
    with pytest.raises(ValueError, match="segments' X0"):
        load(labview(tmp_path, y, starts), y="m_1")
    np.testing.assert_allclose(load(labview(tmp_path, y, starts, True), y="m_1").x, t)
