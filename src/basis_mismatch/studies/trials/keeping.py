"""Writing `estimates.npz`, which holds all that a replay of a trial needs."""

import json
from pathlib import Path
from typing import Any

from basis_mismatch.studies.trials.batch import OWN
from basis_mismatch.studies.trials.store import Archive
from basis_mismatch.tables import FORMAT_VERSION


def keep_estimates(
    path: Path, settings: dict[str, Any], points: Path, jobs: dict[str, Path]
) -> None:
    """Copy each estimator's estimates, and whatever came from the user's files and code."""
    estimators = [each for each in settings["series"] if each["kind"] == "estimator"]
    with Archive(path, "w") as kept:
        for number, series in enumerate(estimators):
            for block, job in enumerate(series["jobs"]):
                with Archive(jobs[job]) as stored:
                    for row, key in enumerate(stored.noted("keys")):
                        if key:
                            kept[f"{number}/{row}/{block}"] = stored[key]
        for job in settings["draws"]:
            with Archive(jobs[job]) as stored:
                for name in stored:
                    if name.startswith(OWN) and name not in kept:
                        kept[name] = stored[name]
        study = {name: settings[name] for name in ("sweep", "size", "width", "scripts")}
        study |= {"format_version": FORMAT_VERSION, "trials": settings["study"]["trials"]}
        study |= {"kind": "scene" if settings["position_units"] else "grid"}
        study["series"] = [each["name"] for each in estimators]
        kept.note("study", study | {"points": json.loads(points.read_bytes())})
