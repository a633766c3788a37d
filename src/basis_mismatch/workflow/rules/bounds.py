"""The rule `bounds`: every bound of a study, for each trial's own dictionary and signal."""

from pathlib import Path
from typing import Any

import numpy as np

from basis_mismatch.studies.trials import formulas
from basis_mismatch.studies.trials.store import write_arrays
from basis_mismatch.workflow.spec import Spec
from basis_mismatch.workflow.work import scene_tables, work_of


def bounds(spec: Spec, points: Path, dictionary: Path, mismatch: Path, out: Path) -> None:
    """Store a table for each bound, and for the joint CRB one of position errors too."""
    if "scene" in spec.settings:
        return write_arrays(out, scene_tables(spec, points).items())
    work = work_of(spec, points, dictionary, mismatch)
    tables: dict[str, np.ndarray] = {}
    closed_forms: dict[tuple[str, int], Any] = {}
    for batch in work.batches():
        for name in spec.settings["bounds"]:
            result = closed_forms.get((name, batch.rows[0]))
            if result is None:
                result = getattr(formulas, name.replace("-", "_"))(batch)
            if isinstance(result, tuple):
                parts = {"value": result[0] / batch.point.divisor, "position_error": result[1]}
            else:
                parts = {"value": result / batch.point.divisor}
                if result.ndim == 1:
                    closed_forms[name, batch.rows[0]] = result
            for part, values in parts.items():
                if f"{name}.{part}" not in tables:
                    tables[f"{name}.{part}"] = work.table()
                shape = (len(batch.noise), len(batch.trials) * batch.vectors)
                by_column = np.broadcast_to(values.reshape(len(values), -1), shape)
                batch.enter(tables[f"{name}.{part}"], by_column)
    write_arrays(out, tables.items())
