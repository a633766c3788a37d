"""The files that a user's script needs only as it runs. No plan sees those, so jobs note them."""

import os
import stat
import time
from dataclasses import dataclass
from pathlib import Path

from basis_mismatch.atomic import atomic, checksum
from basis_mismatch.fingerprint import digest
from basis_mismatch.studies.trials.watching import Use, content_hash, scripts_at_work

ABSENT = "absent"


def present_hash(path: Path) -> str:
    """`content_hash`, or `ABSENT` if there is no such file to read."""
    try:
        return content_hash(path) if _state(path) else ABSENT
    except ValueError:  # It is no valid Python, which the job that runs it will report.
        return checksum(path)[:20]
    except OSError:
        return ABSENT


@dataclass(frozen=True)
class LateFiles:
    """The notes in `folder` on the late files of `script`, for jobs that start in `working`.

    A note holds the file's path from the script, or after `./` from the working folder. Its name
    holds the hash that the file had at first. Only a change from that hash counts, so that taking
    the note is no reason to run again.
    """

    script: Path
    folder: Path
    working: Path

    def read(self) -> tuple[dict[Path, str], list[str]]:
        """The hash of each noted file, and a text for each that has changed, come or gone."""
        hashes, edits = {}, []
        for note in sorted(self.folder.glob("[!.]*")):
            text = os.fsdecode(note.read_bytes())
            path = _normal((self.working if text.startswith("./") else self.script.parent) / text)
            hashes[path] = present_hash(path)
            if hashes[path] != note.suffix[1:]:
                edits.append(f"{note.stem} {hashes[path]}")
        return hashes, edits

    def note(self, path: Path, known: str, from_working: bool = False) -> bool:
        """Note a file with the hash `known`. False if another job saw it different."""
        start = self.working if from_working else self.script.parent
        text = "./" * from_working + os.path.relpath(path, start)
        name = digest(ascii(text))
        note = next(self.folder.glob(f"{name}.*"), self.folder / f"{name}.{known}")
        if note.exists() and note.read_bytes() == os.fsencode(text):
            return note.suffix[1:] == known
        with atomic(note) as (temporary,):
            temporary.write_bytes(os.fsencode(text))
        return True


class _Version:
    """A file as it was at one time."""

    def __init__(self, path: Path) -> None:
        self.path, self.state, self.hash = path, _state(path), present_hash(path)

    def hash_now(self) -> str:
        """The hash that the file has by now."""
        return self.hash if _state(self.path) == self.state else present_hash(self.path)


@dataclass
class _Seen:
    """A file at its first use.

    Attributes:
        first: What it held.
        anchor: The file, or if it was absent the nearest folder on its path that was there.
        from_working: Whether its path started from the working folder.
        scripts: Those that used it.
        opened: Whether it was opened, and not only named.
        state: Its state when it was last opened.
        varies: Whether it changed between two openings.
    """

    first: _Version
    anchor: Path
    from_working: bool
    scripts: list[LateFiles]
    opened: bool = False
    state: tuple[int, ...] | None = None
    varies: bool = False


class Reads:
    """What the user's code reads in one job.

    Args:
        working: The folder in which the job started.
        fixed: The planned hashes of the files that the config names, and of their modules.
        scripts: For each Python file that the config names, those of its late files.
    """

    def __init__(
        self, working: Path, fixed: dict[Path, str], scripts: dict[LateFiles, dict[Path, str]]
    ) -> None:
        self._working, self._scripts = working, scripts
        self._fixed = {path: _Version(path) for path in fixed}
        self._seen: dict[Path, _Seen] = {}
        self._written: set[Path] = set()
        self._has_children, self._start = False, time.time_ns()
        for path, known in fixed.items():
            if self._fixed[path].hash != known:
                raise _changed(path)

    def listen(self, use: Use, given: Path) -> None:
        """A listener for `watching`."""
        if use is Use.SPAWN:
            self._has_children = True
        elif use is Use.WRITE:
            self._written.add(_normal(given))
        elif use is Use.NAME:
            places = (given, *(late.script.parent / given for late in self._scripts))
            for place in filter(_state, places):
                self._see(place)
        elif (state := _state(given)) or not os.path.exists(given):  # noqa: PTH110
            seen = self._see(given)
            if not seen.opened and state != seen.first.state:
                seen.first = _Version(seen.first.path)
            seen.varies |= seen.state not in (None, state)
            seen.opened, seen.state = True, state

    def _see(self, given: Path) -> _Seen:
        if (path := _normal(given)) not in self._seen:
            users = [late for late in self._scripts if str(late.script) in scripts_at_work()]
            self._seen[path] = _Seen(
                self._fixed.get(path) or _Version(path),
                next(filter(os.path.exists, (path, *path.parents))),
                not given.is_absolute() and Path.cwd() == self._working,
                users or list(self._scripts),
            )
        return self._seen[path]

    def settle(self) -> dict[str, str]:
        """Note the late files, and return their hashes by their paths from the working folder.

        A file that was opened and then changed is an error, unless the job may have changed it.
        """
        for path, version in self._fixed.items():
            if version.hash_now() != version.hash:
                raise _changed(path)
        hashes = {}
        for path, seen in self._seen.items():
            if path in self._fixed or self._is_scratch(path, seen):
                continue
            is_product, now = self._is_product(path, seen), seen.first.hash_now()
            # One that the job looked for and then made is a cache, which later jobs will read.
            known = now if is_product and seen.first.hash == ABSENT else seen.first.hash
            if is_product and known != now:
                continue
            noted = [self._noted(late, path, known, seen) for late in seen.scripts]
            if seen.opened and not is_product and not (known == now and all(noted)):
                raise _changed(path)
            if known != ABSENT:
                hashes[os.path.relpath(path, self._working)] = known
        return hashes

    def _noted(self, late: LateFiles, path: Path, known: str, seen: _Seen) -> bool:
        """Whether a file is as planned or, if it is new to the plan, as other jobs saw it."""
        if path in self._scripts[late]:
            return self._scripts[late][path] == known
        return late.note(path, known, seen.from_working)

    def _is_product(self, path: Path, seen: _Seen) -> bool:
        """Whether the job wrote a file, or it is new and may be a child's or a temporary one."""
        is_new = not seen.first.state or seen.first.state[0] > self._start
        has_other_writer = self._has_children or not seen.anchor.exists()
        return path in self._written or (is_new and has_other_writer)

    def _is_scratch(self, path: Path, seen: _Seen) -> bool:
        """Whether a file is an output of the user's code, or serves it for one call at a time."""
        if seen.opened:
            return self._is_product(path, seen) and (seen.varies or not seen.anchor.exists())
        return (path in self._written or self._has_children) and _state(path) != seen.first.state


def _state(path: Path) -> tuple[int, ...] | None:
    """What any change to a regular file alters, the time of that change first."""
    try:
        status = path.stat()
    except OSError:
        return None
    regular = stat.S_ISREG(status.st_mode)
    return (status.st_ctime_ns, status.st_size, status.st_ino) if regular else None


def _normal(path: Path) -> Path:
    """An absolute path that keeps its links, so that one which is pointed elsewhere shows."""
    if ".." in path.parts:
        return path.parent.resolve() / path.name
    return path.absolute()


def _changed(path: Path) -> ValueError:
    return ValueError(f"{path} changed during the run; start it again")
