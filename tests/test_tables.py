"""The tables that format version 1 released still open, whole and with their metadata."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import basis_mismatch as bm
from basis_mismatch.measurements.settings import Record
from basis_mismatch.studies.config.reading import load_config

RELEASED = Path(__file__).parent / "released/format-1"
COLUMNS = {
    "summary": "snr_db series kind value stderr median support_rate trials failures position_error "
    "position_stderr position_median gross_failure_rate bound_ratio",
    "trials": "snr_db series trial realisation value position_error support_found failed "
    "gross_failure bound_ratio",
    "components": "position position_std amplitude amplitude_std phase phase_std period period_std "
    "phase_reference position_unit amplitude_unit phase_unit x_unit note",
}


def opened(name):
    path = RELEASED / f"{name}.parquet"
    return pd.read_parquet(path), bm.read_metadata(path)


@pytest.mark.parametrize(("name", "rows"), [("summary", 30), ("trials", 540), ("components", 3)])
def test_a_table_has_all_its_rows_columns_and_versions(name, rows):
    table, metadata = opened(name)
    assert (len(table), list(table.columns)) == (rows, COLUMNS[name].split())
    assert metadata["format_version"] == 1
    assert metadata["versions"]["basis-mismatch"] == "0.1.0"
    assert metadata["versions"]["scipy"] == "1.17.1"


def test_the_trials_give_the_summary_and_their_settings_are_still_a_study():
    (summary, metadata), (trials, same) = opened("summary"), opened("trials")
    assert metadata == same
    summary = summary.set_index(["series", "snr_db"]).sort_index()
    found = trials.groupby(["series", "snr_db"])["value"].agg(["mean", "median", "size"])
    np.testing.assert_allclose(found, summary[["value", "median", "trials"]], rtol=1e-12)

    settings = metadata["settings"]
    study = load_config({"studies": {settings.pop("name"): settings}}).studies["my-study"]
    assert {*(one.name for one in study.estimators), *study.bounds} == set(trials["series"])
    assert study.sweep == {"snr_db": sorted(set(trials["snr_db"]))}


def test_the_components_are_the_examples_and_their_settings_are_still_a_record():
    table, metadata = opened("components")
    assert (abs(table.position - [49.83, 52.21, 173.4]) < table.position_std).all()
    assert (abs(table.amplitude - [2, 0.8, 0.3]) < table.amplitude_std).all()
    assert set(table.position_unit) == {"Hz"}
    settings = metadata["settings"]
    assert settings.pop("result")["samples"] == 300
    assert Record(**settings).kernel == "sinusoid"
