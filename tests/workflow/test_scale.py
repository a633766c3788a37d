import subprocess
import sys

import pytest
from workflow.project import Project

pytestmark = pytest.mark.slow

# The peak memory of the largest process in a tree of them.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def test_aggregation_of_ten_times_the_trials_takes_no_more_memory(tmp_path):
    peaks = []
    for trials in (2000, 20_000):
        changes = {"sweep": {"snr_db": list(range(200))}, "trials": trials, "realisations": 2}
        project = Project(tmp_path / str(trials), estimators=[], **changes)
        project.run("--cores", "2", "--until", "bounds")
        work = project.folder / "results/.work"
        (work / "blocks").write_text("\n".join(map(str, work.glob("bounds/*.npz"))))
        paths = [
            f"{name}={work / name}" for name in ("blocks", "summary", "csv", "trials", "timings")
        ]
        (spec,) = (p for p in work.glob("plan/*") if '"rule": "aggregate"' in p.read_text())
        job = [sys.executable, "-m", "basis_mismatch.workflow.execute", spec, *paths]
        peaks.append(
            int(subprocess.check_output([sys.executable, "-c", PEAK, *job], cwd=project.folder))
        )
    assert peaks[1] < 1.5 * peaks[0]
