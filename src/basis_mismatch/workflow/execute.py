"""`python -m basis_mismatch.workflow.execute RULE SPEC`: how a rule calls its one function."""

import sys
from pathlib import Path

from basis_mismatch.atomic import atomic
from basis_mismatch.fingerprint import content_hash, fingerprint
from basis_mismatch.studies.trials.loading import load
from basis_mismatch.workflow.spec import Spec

_RULES = ("dictionary", "mismatch", "solve", "correct", "bounds", "aggregate", "figures")
FUNCTIONS = {
    rule: f"basis_mismatch.workflow.rules.{rule}:{rule}" for rule in (*_RULES, "measure", "claims")
}


def run(rule: str, spec: Spec) -> None:
    """Run one job. Work done by other code or data than was planned would carry the wrong hash."""
    changed = [path for known, path in spec.files.items() if content_hash(Path(path)) != known]
    if changed or fingerprint(*spec.modules) != spec.code:
        raise ValueError(
            f"{changed[0] if changed else 'the source'} changed during the run; start it again"
        )
    load(FUNCTIONS[rule])(spec)
    if "stamp" in spec.outputs:
        with atomic(spec.output("stamp")) as (temporary,):
            temporary.write_text(spec.hash)


if __name__ == "__main__":
    job = Spec.read(Path(sys.argv[2]))
    try:
        run(sys.argv[1], job)
    except (ValueError, TypeError, OSError, MemoryError) as error:
        sys.exit(f"error: {job.subject}: {str(error) or 'out of memory'}")
