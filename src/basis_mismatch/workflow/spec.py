"""A job's spec: all that its output depends on, in a small file named by its hash."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Spec:
    """What one job is to do.

    Attributes:
        hash: Covers `settings`, `inputs`, `code` and the versions of the libraries.
        settings: The job's slice of the config.
        inputs: Files from the plan and from earlier jobs. Their names hold their hashes.
        outputs: The files to write.
        modules: The modules that the job runs.
        code: Their fingerprint when the job was planned.
        files: Where each of the user's files is, by the hash of its content.
        subject: What to call the job in a message.
    """

    hash: str
    settings: dict[str, Any]
    inputs: dict[str, str]
    outputs: dict[str, str]
    modules: list[str]
    code: str
    files: dict[str, str]
    subject: str

    @classmethod
    def read(cls, path: Path) -> "Spec":
        """Load a spec."""
        return cls(**json.loads(path.read_bytes()))

    def output(self, name: str = "result") -> Path:
        """The path of one output."""
        return Path(self.outputs[name])
