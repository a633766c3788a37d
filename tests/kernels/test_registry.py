"""A new kernel is one file and one line, for the library, the command and studies alike."""

import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from checkout import ROOT, Checkout
from studies.helpers import run, small

import basis_mismatch as bm
from basis_mismatch.kernels import registry
from basis_mismatch.kernels.index import named_kernels
from basis_mismatch.measurements.examples import array
from basis_mismatch.measurements.job import run_record
from basis_mismatch.measurements.settings import Record

KERNELS = "src/basis_mismatch/kernels"
# The file and the line that the manual shows.
PAGE = (ROOT / "docs/kernels.md").read_text(encoding="utf-8").partition("## Adding a kernel")[2]
FILE = re.search(r"```python\n(.*?)```", PAGE, re.S)[1]
LINE = re.search(r"^from basis_mismatch\S+ import (\w+) as \1\n", PAGE, re.M)[0]


@pytest.fixture
def copy(tmp_path):
    return Checkout(tmp_path / "copy")


def add_kernel(copy, file=FILE):
    copy.write(f"{KERNELS}/lorentzian.py", file)
    copy.append(f"{KERNELS}/registry.py", LINE)


def write_peaks(copy):
    x = np.arange(200.0)
    y = 3 / (1 + ((x - 60.3) / 4) ** 2) + 2 / (1 + ((x - 131.8) / 4) ** 2)
    y += np.random.default_rng(0).normal(0, 0.01, len(x))
    np.savetxt(copy.folder / "peaks.csv", np.c_[x, y], delimiter=",", header="x,y", comments="")


def test_the_index_reads_what_importing_the_registry_gives():
    classes = {name: value for name, value in vars(registry).items() if isinstance(value, type)}
    assert {name: getattr(bm.kernels, name) for name in bm.kernels.__all__} == classes
    for entry, module, name in named_kernels().values():
        assert classes[name].__module__ == module
        assert entry == sys.modules[module].ENTRY


def test_the_help_imports_no_kernel_and_a_kernel_imports_no_other():
    def loaded(code):
        report = "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
        done = subprocess.run([sys.executable, "-c", report + code], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return set(done.stdout.split())

    words = loaded("from basis_mismatch.cli.app import app; app(['recover', '--help'])")
    assert "--wavelength" in words
    assert "numpy" not in words
    modules = {kernel.module for kernel in named_kernels().values()}
    found = loaded("import basis_mismatch as bm; bm.kernels.Sinc")
    assert found & modules == {"basis_mismatch.kernels.sinc"}


def test_both_names_of_the_line_array_work_in_records_and_in_studies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.npz").write_bytes(array().content)
    options = {"file": "a.npz", "x": "sensors_m", "y": "snapshots", "wavelength": 0.125}
    names = "array", "line-array"
    tables = [run_record(Record(kernel=name, **options), None).components for name in names]
    pd.testing.assert_frame_equal(*tables)
    np.testing.assert_allclose(tables[0].position, array().positions, atol=0.2)
    pd.testing.assert_frame_equal(*(run(small(kernel=name))[0] for name in names))


@pytest.mark.slow
def test_a_new_kernel_serves_the_library_the_command_the_schema_and_the_contract_tests(copy):
    add_kernel(copy)
    write_peaks(copy)
    code = "import basis_mismatch as bm; print(bm.kernels.Lorentzian([0, 2], 2).atoms([0])[1, 0])"
    assert float(copy.run(f"python -c '{code}'")) == 0.5

    assert "lorentzian: half" in copy.run("COLUMNS=200 basis-mismatch recover --help")
    copy.run("basis-mismatch recover peaks.csv --kernel lorentzian --half-width 4 --out out")
    table = pd.read_csv(copy.folder / "out/components.csv")
    np.testing.assert_allclose(table.position, [60.3, 131.8], atol=0.05)
    np.testing.assert_allclose(table.amplitude, [3, 2], atol=0.02)
    for options, message in (
        ("--kernel lorentzian", "the lorentzian kernel needs --half-width, the half width"),
        ("--kernel sinc --half-width 4", "--half-width is for the lorentzian kernel, not sinc"),
    ):
        code, output = copy.attempt(f"basis-mismatch recover peaks.csv {options}")
        assert code == 1
        assert output.startswith(f"error: {message}")

    sections = json.loads(copy.run("python -m basis_mismatch.studies.config.schema"))["$defs"]
    assert "lorentzian" in sections["KernelChoice"]["examples"]
    assert '"lorentzian"' in json.dumps(sections["Record"]["properties"]["kernel"])
    assert "half_width" in sections["Record"]["properties"]

    contract = "pytest tests/kernels/test_contract.py -k lorentzian"
    assert "test_noise_free_components_are_recovered_exactly" in copy.run(f"{contract} -v")
    copy.write(f"{KERNELS}/lorentzian.py", FILE.replace("2 * u", "3 * u"))
    code, output = copy.attempt(f"{contract} -x")
    assert code == 1
    assert "FAILED tests/kernels/test_contract.py::test_derivatives" in output


@pytest.mark.slow
def test_a_new_kernel_serves_a_config_and_reruns_only_what_uses_it(copy):
    def rerun(config):
        """The results that a run writes."""
        tables = {"old": "old/summary", "new": "new/summary", "peaks": "records/peaks/components"}
        paths = {name: copy.folder / f"results/{table}.parquet" for name, table in tables.items()}
        before = {name: path.stat().st_mtime_ns for name, path in paths.items() if path.exists()}
        copy.write("study.yaml", yaml.safe_dump(config))
        copy.run("basis-mismatch run study.yaml --cores 1")
        after = {name: path.stat().st_mtime_ns for name, path in paths.items() if path.exists()}
        return {name for name in after if after[name] != before.get(name)}

    study = small(estimators=["refined-pursuit"], bounds=["joint-crb"], sweep={"snr_db": [60]})
    study = study["studies"]["s"] | {"sparsity": 1}
    config = {"studies": {"old": study}}
    assert rerun(config) == {"old"}

    add_kernel(copy)
    write_peaks(copy)
    config["studies"]["new"] = study | {"kernel": "lorentzian"}
    config["records"] = {"peaks": {"file": "peaks.csv", "kernel": "lorentzian", "half_width": 4}}
    assert rerun(config) == {"new", "peaks"}
    error, bound = pd.read_parquet(copy.folder / "results/new/summary.parquet")["value"]
    assert 1 / 3 < error / bound < 3
    table = pd.read_parquet(copy.folder / "results/records/peaks/components.parquet")
    np.testing.assert_allclose(table.position, [60.3, 131.8], atol=0.05)

    copy.append(f"{KERNELS}/lorentzian.py", "EDITED = True\n")
    assert rerun(config) == {"new", "peaks"}


@pytest.mark.slow
def test_every_kind_of_option_reaches_the_kernel(copy):
    kinds = {"a": "number", "b": "count", "c": "range", "d": "switch"}
    options = ", ".join(f"{name!r}: KernelOption({kind!r}, '')" for name, kind in kinds.items())
    file = f"""
from basis_mismatch.kernels.entry import KernelEntry, KernelOption
def Lorentzian(samples, **options): raise ValueError(options)
ENTRY = KernelEntry("lorentzian", options={{{options}}})
"""
    add_kernel(copy, file)
    write_peaks(copy)
    command = "basis-mismatch recover peaks.csv --kernel lorentzian --a 0 --b 2 --c 1 2 --d"
    assert copy.attempt(command)[1] == "error: {'a': 0.0, 'b': 2, 'c': (1.0, 2.0), 'd': True}\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("KernelEntry('line-array')", "another kernel is called 'line-array' too"),
        ("KernelEntry(NAME)", "lorentzian.py: ENTRY .* cannot use NAME"),
        ("KernelEntry('l', options={'step': KernelOption('count', '')})", "--step is an option of"),
        (
            "KernelEntry('l', options={'width': KernelOption('count', '')})",
            "takes --width as a count, and gaussian.* sinc.* as a positive",
        ),
    ],
)
def test_an_entry_that_clashes_is_refused(copy, entry, message):
    add_kernel(copy, f"NAME = 'l'\nENTRY = {entry}\n")
    code, output = copy.attempt("basis-mismatch --help")
    assert code == 1
    assert re.search(message, output.splitlines()[-1])
