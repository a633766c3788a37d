"""One trial: its truth and each estimate, over the spectrum of its data."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from basis_mismatch.studies.figures import page, rows
from basis_mismatch.studies.figures.style import styles
from basis_mismatch.studies.figures.text import written
from basis_mismatch.studies.replay import StoredTrial, load_trial

_OVERSAMPLING, _MOST_POINTS, _ENTRIES = 16, 20_000, 2**22


def draw_trial(summary: pd.DataFrame, folders: Sequence[Path], settings: dict[str, Any]) -> Figure:
    """A panel for each point of the sweep."""
    table = rows.prepared(summary, settings)
    cases, notes = rows.cases(table[~table["skipped"]], page.MOST_PANELS, settings)
    figure, all_axes = page.panels(len(cases), settings)
    style, handles = styles(settings["lines"], settings), dict[str, Any]()
    for axes, (title, case) in zip(all_axes, cases, strict=True):
        swept = summary.loc[case.index[:1], [*{"study", *settings["swept"]}]].to_dict("records")[0]
        folder = next(each for each in folders if each.name == swept["study"])
        point = {str(key): np.asarray(v).tolist() for key, v in swept.items() if key != "study"}
        trial = load_trial(folder, settings["trial"], point=point)
        _draw_spectrum(axes, trial)
        truth = trial.positions, 0, _sizes(trial.amplitudes)
        axes.vlines(*truth, color="black", linewidth=1, label="Truth")
        for line in settings["lines"]:
            if (found := trial.estimates.get(line["name"])) is not None:
                look: dict[str, Any] = style[line["name"]] | {"linestyle": "none"}
                sizes = _sizes(np.asarray(found.amplitudes))
                axes.plot(found.positions, sizes, label=written(line["label"], settings), **look)
        x_label = written(settings["x_label"] or settings["position_label"], settings)
        axes.set(title=title, xlabel=x_label, ylabel="Magnitude", ylim=(0, None))
        handles |= {label: h for h, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    notes.append(f"trial {settings['trial']}")
    return page.finished(figure, notes, list(handles.values()), settings)


def _draw_spectrum(axes: Axes, trial: StoredTrial) -> None:
    """The amplitude that a lone atom would have, at each position."""
    kernel = trial.kernel
    assert kernel
    places = kernel.grid(max(1, min(_OVERSAMPLING, _MOST_POINTS // len(kernel.grid()))))
    sizes = []
    for part in np.array_split(places, 1 + len(places) * len(kernel.samples) // _ENTRIES):
        atoms = kernel.atoms(part) if trial.sensing is None else trial.sensing @ kernel.atoms(part)
        energies = np.linalg.norm(atoms, axis=0) ** 2 / (1 + kernel.real_part)
        sizes.append(_sizes(atoms.conj().T @ trial.y) / np.where(energies, energies, np.inf))
    axes.plot(places, np.concatenate(sizes), color="0.65", linewidth=1, label="Matched filter")


def _sizes(amplitudes: np.ndarray) -> np.ndarray:
    powers = np.abs(amplitudes) ** 2
    return np.sqrt(powers.mean(axis=1) if powers.ndim > 1 else powers)
