"""One record from its files to its results, for the command and the workflow alike."""

import os
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from basis_mismatch.atomic import atomic, checksum, set_aside
from basis_mismatch.measurements.analysis import Analysis, Progress, analyse
from basis_mismatch.measurements.components import harmonic_lines, shared_values
from basis_mismatch.measurements.settings import OUTPUTS, Record
from basis_mismatch.observation.sensors import TOLERANCES
from basis_mismatch.tables import read_metadata, vouches_for, write_csv, write_table

WRITING = "Writing the report"
# How every version has begun its table and its page.
_BEGINNINGS = {
    ".csv": re.compile(
        rb"(\w+,)+amplitude,amplitude_std,phase,phase_std,(\w+,)+phase_unit,(\w+,)*note\r?\n"
    ),
    ".html": re.compile(
        rb"<!doctype html>\s.*img-src data:; style-src 'unsafe-inline'\">\s+<title>Components of ",
        re.DOTALL,
    ),
}


def run_record(
    record: Record,
    out: Path | None,
    progress: Progress | None = None,
    preview: Callable[[Analysis], object] | None = None,
) -> Analysis:
    """Analyse a record, and write `OUTPUTS` into `out`: all three, or on failure none.

    Files that this program did not write are never replaced, and edited ones are set aside.
    `progress` is called with a few words on each stage of the work, and `preview` with the plain
    fit. With a `preview`, Ctrl-C ends the search and keeps its best fit, beside any earlier files.
    """
    progress = progress or (lambda _: None)
    if out is None:
        return analyse(record, progress, preview)
    targets = [out / name for name in OUTPUTS]
    _check_targets(record, targets)
    analysis = analyse(record, progress, preview)

    from basis_mismatch.measurements.report.render import render_report

    progress(WRITING)
    page = render_report(analysis)
    frame, fit = analysis.components, analysis.fit
    _check_targets(record, targets)  # A file may have come during the fit.
    with atomic(*targets) as (csv, parquet, html):
        write_csv(frame, csv)
        if fit.amplitudes.ndim == 2:
            frame = frame.assign(
                snapshot_amplitudes=list(np.abs(fit.amplitudes[frame.index])),
                snapshot_phases=list(fit.phases[frame.index]),
            )
        if fit.harmonics is not None:
            lines = harmonic_lines(fit).items()
            frame = frame.assign(**{name: list(values[frame.index]) for name, values in lines})
        html.write_text(page, encoding="utf-8", errors="replace")
        new = dict(zip(targets, (csv, parquet, html), strict=True))
        checksums = {target.name: checksum(file) for target, file in new.items() if file != parquet}
        write_table(frame, parquet, _settings(analysis), checksums=checksums)
        earlier = [each for each in targets if each.exists()]
        if fit.stop_reason == "unfinished":
            for target in earlier:
                set_aside(target, new[target], "is an earlier result")
        else:
            for target in list(filter(_is_edited, earlier)):
                set_aside(target, new[target])
    return analysis


def _check_targets(record: Record, targets: list[Path]) -> None:
    """Refuse, before the work, a place where the results cannot or must not go."""
    nearest = next(folder for folder in targets[0].absolute().parents if folder.exists())
    if not nearest.is_dir():
        raise ValueError(f"--out needs a folder, and {nearest} is a file")
    for target in filter(os.path.lexists, targets):
        if target.is_dir():
            raise ValueError(f"{target} is a folder; choose another --out")
        inputs = filter(Path.exists, record.input_files())
        if target.exists() and any(map(target.samefile, inputs)):
            raise ValueError(
                f"the results would overwrite the input {target}; choose another --out"
            )
        if not (target.is_file() and _is_ours(target)):
            raise ValueError(
                f"{target} was not written by basis-mismatch, and would be overwritten; move it, "
                "or choose another --out"
            )


def _is_ours(path: Path) -> bool:
    if path.suffix in _BEGINNINGS:
        with path.open("rb") as file:
            return bool(_BEGINNINGS[path.suffix].match(file.read(4096)))
    try:
        return "result" in read_metadata(path)["settings"]
    except (ValueError, OSError, KeyError, TypeError):
        return False


def _is_edited(path: Path) -> bool:
    """Whether one of our files may have changed. Earlier versions kept no checksum of the page."""
    table = path.with_name("components.parquet")
    if path.suffix == ".html" and table.exists() and "checksums" not in read_metadata(table):
        return False
    return not vouches_for(table, path.name, checksum(path))


def _settings(analysis: Analysis) -> dict[str, object]:
    fit, data = analysis.fit, analysis.data
    return {
        **analysis.record.model_dump(),
        "result": {
            "samples": len(data.y),
            "missing": data.missing,
            "noise_variance": fit.noise_variance,
            "degrees_of_freedom": float(fit.degrees_of_freedom),
            "search": list(fit.search),
            "shared": {
                name: {"value": value, "std": error, "unit": analysis.model.shared[name].unit}
                for name, (value, error) in shared_values(fit).items()
            },
            "outlier_rows": sorted(data.rows[fit.outliers].tolist()),
            "mismatch": {name: np.asarray(size).tolist() for name, size in fit.mismatch.items()},
            **_calibration(analysis),
            "stop_reason": fit.stop_reason,
            "verdict": fit.verdict,
            "explained": {name: float(share) for name, share in fit.explained.items()},
            "notes": [note.text for note in analysis.notes],
        },
    }


def _calibration(analysis: Analysis) -> dict[str, object]:
    """Each sensor's fitted errors. In a single record they are noise, and of no further use."""
    fit = analysis.fit
    if (
        fit.amplitudes.ndim == 1
        or analysis.data.is_frame
        or not fit.mismatch.keys() & set(TOLERANCES)
    ):
        return {}
    gains = {"gain": np.abs(fit.gains), "phase": np.angle(fit.gains)}
    columns = {"x": analysis.data.x, **gains, "shift": fit.shifts}
    return {"sensors": {name: values.tolist() for name, values in columns.items()}}
