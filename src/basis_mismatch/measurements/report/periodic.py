"""The strongest wave by itself: folded on its period, and followed along the record."""

import numpy as np
from matplotlib.figure import Figure

from basis_mismatch.kernels.fourier import Fourier
from basis_mismatch.measurements.analysis import Analysis
from basis_mismatch.measurements.data import Quantity
from basis_mismatch.measurements.report.curve import has_curve, signal
from basis_mismatch.measurements.report.drawing import BLUE, GREY, dots, first, label, legend, tiled
from basis_mismatch.measurements.report.plots import overlay

_STRETCHES, _FEWEST_SAMPLES = 100, 8


def family(analysis: Analysis) -> np.ndarray | None:
    """Component 1 and its harmonics, if they make the record periodic."""
    fit, frame = analysis.fit, analysis.components
    if not (_has_waves(analysis) and analysis.model.kernel.real_part):
        return None
    strongest = frame.index[:1].to_numpy()
    if fit.harmonics is not None:
        return strongest
    # Harmonics stay in step if they slip by a small part of a cycle over the whole record.
    frequency, span = fit.positions[strongest[0]], np.ptp(analysis.data.x)
    if frequency * span < 2:
        return None
    multiples = np.rint(fit.positions / frequency)
    members = (multiples > 0) & (np.abs(fit.positions - multiples * frequency) * span < 0.1)
    power = frame["amplitude"].sort_index().to_numpy() ** 2
    return np.flatnonzero(members) if power[members].sum() > 0.95 * power.sum() else None


def fold(analysis: Analysis) -> Figure | None:
    """One period of a periodic record, and of its residual."""
    if (members := family(analysis)) is None:
        return None
    fit, data = analysis.fit, analysis.data
    frequency, residual = fit.positions[analysis.components.index[0]], first(fit.residual)
    turns = ((data.x - fit.origin) * frequency + 0.5) % 1 - 0.5
    dense, level = np.linspace(-0.5, 0.5, 1000), first(fit.baseline).mean()
    own = level + signal(analysis, data.x, members)
    # About the origin, which then stays.
    curve = dense, level + signal(analysis, fit.origin + dense / frequency, members)
    figure, (left, right) = tiled(2)
    figure.set_figheight(3.4)
    overlay(left, turns, own + residual, own, curve)
    dots(right, turns, residual, "residual", BLUE)
    if data.errors is not None and len(turns) <= 500:
        right.errorbar(turns, residual, data.errors, fmt="none", color=BLUE, lw=0.6)
    right.axhline(0, color=GREY, lw=0.6)
    label(left, "phase of component 1 (cycles)", data.y_axis)
    label(right, "phase of component 1 (cycles)", Quantity("residual", data.y_axis.unit))
    legend(left)
    return figure


def unsteady(analysis: Analysis) -> int | None:
    """The place in the fit of the strongest wave whose amplitude or phase changes."""
    fit, order = analysis.fit, analysis.components.index
    if not _has_waves(analysis):
        return None
    changes = np.broadcast_to(fit.mismatch.get("fading", 0), fit.count) > 0
    return next((k for k in order if changes[k] or "envelope" in fit.mismatch), None)


def course(analysis: Analysis) -> Figure | None:
    """The amplitude and phase of that wave along the record, in the data and in the fit."""
    if (index := unsteady(analysis)) is None:
        return None
    x, factors, size = local_factors(analysis, index)
    if len(x) < 5:
        return None
    figure, panels = tiled(2)
    for axes, values, steady, name in (
        (panels[0], size * np.abs(factors), size, analysis.model.amplitude),
        (panels[1], np.unwrap(np.angle(factors)), 0, "change of phase (rad)"),
    ):
        overlay(axes, x, values[0], values[1], (x, values[1]))
        axes.axhline(steady, color=GREY, lw=0.8, ls="--", label="steady")
        label(axes, analysis.data.x_axis, name)
    legend(panels[0])
    return figure


def local_factors(analysis: Analysis, index: int) -> tuple[np.ndarray, np.ndarray, float]:
    """The middles of short stretches, the complex factor on a wave in each, and its amplitude.

    The factors are (2, stretches): those of the data and of the fit, less all that is steady.
    """
    fit, x = analysis.fit, analysis.data.x
    count = min(_STRETCHES, len(x) // _FEWEST_SAMPLES)
    frequency, amplitude = fit.positions[index], first(fit.amplitudes)[index]
    if fit.harmonics is not None:  # Its strongest line stands for a family.
        lines = np.atleast_3d(fit.harmonics)[index, :, 0]
        below = np.abs(lines).argmax()
        frequency, amplitude = frequency * (below + 1), lines[below]
    if analysis.model.kernel.real_part:
        wave = amplitude * np.exp(2j * np.pi * frequency * (x - fit.origin))
        atoms, parts = np.c_[wave.real, -wave.imag], np.array([1, 1j])
        count = min(count, int(frequency * np.ptp(x)))  # A phase needs a cycle to show.
    else:
        atoms, parts = signal(analysis, x, np.array([index]))[:, None], np.ones(1)
    rest = first(fit.baseline) + signal(analysis, x) - atoms[:, 0]
    values = np.c_[first(analysis.data.y), first(fit.fitted)] - rest[:, None]
    stretches = np.array_split(np.argsort(x), max(count, 1))
    factors = [parts @ np.linalg.lstsq(atoms[each], values[each])[0] for each in stretches]
    return np.array([x[each].mean() for each in stretches]), np.transpose(factors), abs(amplitude)


def _has_waves(analysis: Analysis) -> bool:
    waves = isinstance(analysis.model.kernel, Fourier) and not analysis.fit.shape_name
    return waves and has_curve(analysis) and analysis.fit.count > 0
