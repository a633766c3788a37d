import pytest
import yaml
from workflow.project import ROOT, SCENE, STUDY, Project

from basis_mismatch.workflow import memory
from basis_mismatch.workflow.memory import usable_memory
from basis_mismatch.workflow.planning import make_plan

V2, V1 = "{}/memory.max", "memory/{}/memory.limit_in_bytes"


@pytest.mark.parametrize(
    ("groups", "limits", "expected"),
    [
        ("0::/", {V2.format("."): 300}, 300),
        ("0::/a/b", {V2.format("a/b"): None, V2.format("a"): 200}, 200),
        ("5:cpu:/c\n4:memory:/a\n0::/", {V1.format("a"): 100, V1.format("c"): 1}, 100),
        ("4:memory:/outside/the/container", {V1.format("."): 150}, 150),
    ],
)
def test_a_control_group_limits_the_memory(tmp_path, groups, limits, expected):
    files = {f"sys/fs/cgroup/{name}": mb * 10**6 if mb else "max" for name, mb in limits.items()}
    assert usable_memory(tmp_path) > 1000
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert usable_memory(tmp_path) == expected


def test_the_plan_refuses_what_the_control_group_would_kill(monkeypatch):
    monkeypatch.setattr(memory, "_cgroup_limits", lambda root: [300 * 10**6])
    with pytest.raises(ValueError, match="the limit is 300 MB"):
        make_plan({"studies": {"s": STUDY}})


@pytest.mark.slow
def test_neither_the_login_node_nor_a_small_node_refuses_a_clusters_plan(tmp_path):
    project = Project(tmp_path)
    huge = SCENE | {"estimators": [{"name": "omp", "grid": {"step": 1e-9}}]}
    studies = {"s": STUDY, "huge": huge}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump({"studies": studies}))
    assert "would need about" in project.attempt("--dry-run")[1]
    code, log = project.attempt("--dry-run", "--profile", ROOT / "profiles/slurm")
    assert code == 0, log

    plan = (tmp_path / "results/.work/plan").iterdir()
    spec = min(path for path in plan if '"draws": [{"seed": 2, "model"' in path.read_text())
    as_on_a_node = ("--mode", "remote", "--allowed-rules", "mismatch", "--cores", "1")
    project.run(*as_on_a_node, "--target-jobs", f"mismatch:hash={spec.stem}")
    assert (tmp_path / f"results/.work/mismatch/{spec.stem}.npz").exists()
