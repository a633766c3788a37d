"""Which files a user's code runs, reads and writes, and the hashes by which an edit shows."""

import os
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from basis_mismatch.atomic import checksum
from basis_mismatch.fingerprint import closure, syntax_hash


class Use(Enum):
    """What the user's code is about to do with a path."""

    RUN = auto()
    READ = auto()
    WRITE = auto()
    # It is a string in the code, its options or its command. A compiled library or a child
    # process may open it, which Python does not see.
    NAME = auto()
    # It starts another process. The path means nothing.
    SPAWN = auto()


Listener = Callable[[Use, Path], None]

_PYTHON = (sys.executable, sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"))
_INSTALLED = (Path(__file__).resolve().parents[2], *(Path(part).resolve() for part in _PYTHON))
_SYSTEM = ("/proc/", "/sys/", "/etc/", "/lib/", "/usr/lib/", "/usr/share/")
_CACHES = (".pyc", ".nbi", ".nbc")  # Python's and numba's
_SPAWNS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork", "os.spawn")
_OPENS = ("ctypes.dlopen", "sqlite3.connect")
_EVENTS = frozenset(("exec", "import", "open", "os.rename", *_OPENS, *_SPAWNS))
_listeners: list[Listener] = []
_at_work: list[str | None] = []
_telling = threading.local()


def content_hash(path: Path) -> str:
    """Hash a user's file. In Python files, comments and docstrings do not count."""
    if path.suffix == ".py":
        with _syntax_errors():
            return syntax_hash(path)
    return checksum(path)[:20]


def named_imports(script: Path) -> dict[Path, str]:
    """The hashes of a Python file, and of each module beside it that its imports name."""
    with _syntax_errors():
        return {file.resolve(): known for file, known in closure(script.parent, [script]).items()}


@contextmanager
def _syntax_errors() -> Iterator[None]:
    try:
        yield
    except SyntaxError as error:
        raise ValueError(f"{error.filename}, line {error.lineno}: {error.msg}") from None


@contextmanager
def watching(listener: Listener) -> Iterator[None]:
    """Call `listener` just before `users_code` uses a file outside the installed packages.

    The path is as the code gave it, so it may be relative, and there may be no such file.
    """
    _add_hook()
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()


@contextmanager
def users_code(script: str | None, options: Iterable[Any] = ()) -> Iterator[None]:
    """A context in which a user's code runs: its file if known, and the values of its options."""
    _at_work.append(script)
    try:
        if _listeners:
            _tell((Use.NAME, text) for text in _strings(options))
        yield
    finally:
        _at_work.pop()


def scripts_at_work() -> list[str | None]:
    """The files of the `users_code` that is running."""
    return list(_at_work)


@cache
def _add_hook() -> None:
    """Python's audit events show each way to run a file, or to open one."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS and _listeners and _at_work:
            _tell(_uses(event, arguments))

    sys.addaudithook(hook)


def _uses(event: str, arguments: tuple[Any, ...]) -> Iterator[tuple[Use, Any]]:
    if event == "import":  # It names the file of an extension module.
        yield Use.RUN, arguments[1]
    elif event == "exec":
        if _is_source(name := getattr(arguments[0], "co_filename", "")):
            yield Use.RUN, name
            yield from ((Use.NAME, text) for text in _strings([arguments[0]]))
    elif _is_for_an_import():
        return
    elif event in _SPAWNS:
        yield Use.SPAWN, "."
        yield from ((Use.NAME, word) for word in _words(arguments[:2]))
    elif event in _OPENS:
        yield Use.NAME, arguments[0]
    elif event == "os.rename":
        yield from ((Use.WRITE, name) for name in arguments[:2])
    else:
        name, _, flags = arguments
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            yield Use.READ, name
        if flags & (os.O_WRONLY | os.O_RDWR):
            yield Use.WRITE, name


def _tell(uses: Iterable[tuple[Use, Any]]) -> None:
    if getattr(_telling, "now", False):  # A listener opens files too.
        return
    _telling.now = True
    try:
        for use, name in uses:
            if isinstance(name, str | bytes | os.PathLike):
                path = Path(os.fsdecode(name))
                if use is Use.SPAWN or _is_own(str(path.absolute())):
                    for listener in _listeners:
                        listener(use, path)
    finally:
        _telling.now = False


def _is_for_an_import() -> bool:
    """Whether it is Python or a library that opens a file, while that library is imported."""
    frame: FrameType | None = sys._getframe()
    while frame and not _is_source(file := frame.f_code.co_filename):
        if file.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False


def _strings(values: Iterable[Any]) -> Iterator[str]:
    """Those among `values`, or in their containers and code, that could name a file."""
    for value in values:
        if isinstance(value, CodeType | dict):
            yield from _strings(value.values() if isinstance(value, dict) else value.co_consts)
        elif isinstance(value, list | tuple | frozenset):
            yield from _strings(value)
        elif isinstance(value, str) and "." in value and value.isprintable() and len(value) < 250:
            yield value


def _words(command: Iterable[Any]) -> Iterator[str]:
    """Those of a command, given as one text or as a list, that could name a file."""
    for part in command:
        if isinstance(part, list | tuple):
            yield from _words(part)
        elif isinstance(part, str | bytes | os.PathLike):
            text = os.fsdecode(part)
            yield from _strings([text, *(word.strip("'\"") for word in text.split())])


@cache
def _is_source(name: str) -> bool:
    return Path(name).is_file() and _is_own(str(Path(name).absolute()))


@lru_cache(maxsize=4096)
def _is_own(name: str) -> bool:
    path = Path(os.path.realpath(name))
    in_library = {"site-packages", "dist-packages", "__pycache__"} & set(path.parts)
    installed = any(map(path.is_relative_to, _INSTALLED))
    return not (in_library or name.startswith(_SYSTEM) or installed or path.suffix in _CACHES)
