"""The rule `measure`: the components of one measurement file."""

from pathlib import Path

from basis_mismatch.measurements.job import run_record
from basis_mismatch.measurements.settings import Record
from basis_mismatch.workflow.spec import Spec


def measure(spec: Spec, folder: Path) -> None:
    """Do what `basis-mismatch recover` does, for a record of the config."""
    if fault := spec.settings.get("fault"):
        raise ValueError(fault)
    paths = {key: spec.files[source] for key, source in spec.settings["files"].items()}
    run_record(Record(**spec.settings["record"] | paths), folder)
