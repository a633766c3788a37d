"""A job's spec: all that its output depends on, in a small file named by its hash."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class UserFile:
    """A file that the config names.

    Attributes:
        path: Where it is.
        watched: Its content hash and, for code, those of the modules that it imports, by path.
        notes: For code, the folder with the notes on what it imports or reads only as it runs.
        late: The content hash of each of those files, by path.
    """

    path: str
    watched: dict[str, str]
    notes: str | None
    late: dict[str, str]


@dataclass(frozen=True)
class Spec:
    """What one job is to do.

    Attributes:
        hash: Covers `rule`, `name`, `settings`, `after`, `code` and the libraries' versions.
        family: What starts the hash of each job whose estimates this one may take over, if any.
        rule: The rule that runs it.
        name: For a job that makes results, the study or record under which they are published.
        settings: The job's slice of the config.
        after: The hashes of the jobs that it reads from, by their rule.
        modules: The modules that the job runs.
        code: Their fingerprint when the job was planned.
        user_files: The user's files that it reads, by the hash that `settings` knows them by.
        subject: What to call the job in a message.
        part: Which block of trials it covers, in words.
        memory: Its peak memory in MB, estimated from above.
        minutes: Its run time, likewise.
    """

    hash: str
    family: str
    rule: str
    name: str
    settings: dict[str, Any]
    after: dict[str, list[str]]
    modules: list[str]
    code: str
    user_files: dict[str, UserFile]
    subject: str
    part: str
    memory: int
    minutes: int

    @classmethod
    def read(cls, path: Path) -> "Spec":
        """Load a spec."""
        fields = json.loads(path.read_bytes())
        files = {known: UserFile(**file) for known, file in fields["user_files"].items()}
        return cls(**fields | {"user_files": files})

    def text(self) -> str:
        """What `read` reads."""
        files = {known: vars(file) for known, file in self.user_files.items()}
        return json.dumps(vars(self) | {"user_files": files}, default=str)

    @property
    def files(self) -> dict[str, str]:
        """Where each of the user's files is, by its hash."""
        return {known: file.path for known, file in self.user_files.items()}
