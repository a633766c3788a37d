"""Results that the config no longer asks for. They are the user's to delete."""

from pathlib import Path

from basis_mismatch.workflow.plan import Plan

_TABLES = {"aggregate": "*/summary.parquet", "measure": "records/*/components.parquet"}


def leftovers(plan: Plan, results: Path) -> list[Path]:
    """The folders of studies and records that `results` holds, and `plan` does not."""
    return [
        table.parent
        for rule, pattern in _TABLES.items()
        for table in sorted(results.glob(pattern))
        if (rule, table.parent.name) not in plan.results and _is_result(table)
    ]


def _is_result(table: Path) -> bool:
    from basis_mismatch.tables import read_metadata

    try:
        return bool(read_metadata(table))
    except (ValueError, OSError):
        return False
