"""A user's function in an `.m` file, called as if it were Python's. One Octave serves all calls."""

import inspect
import os
import re
import shutil
import subprocess
import tempfile
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
import scipy

from basis_mismatch.kernels.base import Kernel

_OUTPUTS = ("positions", "amplitudes", "coefficients")
_COMMENTS = re.compile(
    r"^\s*[%#]\{\s*$.*?^\s*[%#]\}\s*$|^\s*[%#][^\n]*|\.\.\.[^\n]*\n", re.M | re.S
)
_HEADER = re.compile(r"\s*function\b([^=\n]*)=\s*\w+\s*\(([^)]*)\)")
_STRINGS = re.compile(r"""(?=['"]([^'"\n]{1,250})['"])""")
# Each request is a MAT file and a byte on a pipe. A reply has a message, empty if all went well,
# and the outputs, each as its shape, real parts and imaginary parts. The pipes are opened each
# time, since the user's function may close all files.
_SERVER = """
crash_dumps_octave_core(false); sigterm_dumps_octave_core(false); sighup_dumps_octave_core(false);
warning("off", "Octave:data-file-in-path");
addpath(getenv("FUNCTION_FOLDER"));
while true
  pipe = fopen(getenv("REQUESTS"), "r"); asked = fread(pipe, 1); fclose(pipe);
  if isempty(asked), break; end
  request = load("-mat", getenv("ARGUMENTS"));
  rand("state", request.seed); randn("state", request.seed + 1);
  outputs = cell(1, numel(request.used)); parts = {[]};
  try
    [outputs{:}] = feval(request.name, request.values{:});
    parts = [parts, cellfun(@(x) full(double(x)), outputs(request.used), "UniformOutput", false)];
  catch problem
    place = problem.stack(arrayfun(@(frame) !isempty(frame.file), problem.stack));
    text = problem.message;
    if !isempty(place), text = sprintf("%s, line %d: %s", place(1).name, place(1).line, text); end
    parts = {double(text)};
  end
  fflush(stdout);
  pipe = fopen(getenv("REPLIES"), "w");
  for part = parts
    fwrite(pipe, [size(part{1}(:, :))'; real(part{1}(:)); imag(part{1}(:))], "double");
  end
  fclose(pipe);
end
"""


class OctaveError(Exception):
    """Its text says what the function did, and where."""


class OctaveFunction:
    """The function that a file starts with."""

    def __init__(self, path: Path) -> None:
        self._path, header = path, _HEADER.match(_code(path))
        self._outputs = re.findall(r"\w+", header[1]) if header else []
        if not header or ("positions" in self._outputs) == ("coefficients" in self._outputs):
            raise ValueError(
                f"{path.name} must start with a function that has parameters, and an output called "
                "either positions or coefficients"
            )
        if not shutil.which("octave-cli"):
            raise ValueError(f"{path.name} needs Octave, but octave-cli is not on the PATH")
        names = [name for name in re.findall(r"\w+", header[2]) if name != "varargin"]
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        # MATLAB's usual name for a penalty is a keyword of Python.
        names = ["lambda_" if name == "lambda" else name for name in names]
        self.__signature__ = inspect.Signature([inspect.Parameter(name, kind) for name in names])

    def __call__(self, *first: Any, **named: Any) -> Any:
        given = self.__signature__.bind(*first, **named).args
        values = np.empty(len(given), object)
        for place, value in enumerate(given):
            values[place] = _for_octave(value)
        arguments, requests, replies = self._server
        used = np.isin(self._outputs, _OUTPUTS)
        seed = float(np.random.randint(2**31))  # noqa: NPY002
        arguments.seek(0)
        request = {"name": self._path.stem, "values": values, "used": used, "seed": seed}
        scipy.io.savemat(arguments, request, oned_as="column")
        arguments.truncate()
        arguments.seek(0)
        requests.write(b"?")
        if (message := _matrix(replies)).size:
            raise OctaveError(message.astype(np.uint8).tobytes().decode(errors="replace"))
        found = {name: _matrix(replies) for name in self._outputs if name in _OUTPUTS}
        if (coefficients := found.get("coefficients")) is not None:
            return coefficients.T if len(coefficients) == 1 else coefficients
        positions, amplitudes = found["positions"].squeeze(), found.get("amplitudes")
        if amplitudes is not None and amplitudes.size == positions.size:
            amplitudes = amplitudes.ravel()
        return SimpleNamespace(positions=positions, amplitudes=amplitudes)

    @cached_property
    def _server(self) -> tuple[IO[bytes], IO[bytes], IO[bytes]]:
        """Start Octave. It ends when this process closes the pipe of requests."""
        arguments = tempfile.TemporaryFile()  # noqa: SIM115
        (asked, ask), (answered, answer) = os.pipe(), os.pipe()
        theirs = {"ARGUMENTS": arguments.fileno(), "REQUESTS": asked, "REPLIES": answer}
        places = {name: f"/dev/fd/{number}" for name, number in theirs.items()}
        self._process = subprocess.Popen(
            ["octave-cli", "--no-init-file", "--no-history", "--quiet", "--eval", _SERVER],
            stdin=subprocess.DEVNULL,
            pass_fds=list(theirs.values()),
            env=os.environ | places | {"FUNCTION_FOLDER": str(self._path.parent)},
        )
        os.close(asked)
        os.close(answer)
        return arguments, os.fdopen(ask, "wb", 0), os.fdopen(answered, "rb")


def _for_octave(value: Any) -> Any:
    """Numbers are doubles, since Octave's integers round whatever they meet."""
    if isinstance(value, Kernel):
        value = {"name": type(value).__name__, "samples": value.samples}
    if isinstance(value, dict):
        return {name: _for_octave(each) for name, each in value.items()}
    if value is None:
        return np.empty((0, 0))
    array = np.asarray(value)
    return array.astype(float) if array.dtype.kind in "iu" else value


def _matrix(replies: IO[bytes]) -> np.ndarray:
    if not (head := replies.read(16)):
        raise OctaveError("Octave has ended; the job's log has what it printed")
    rows, columns = np.frombuffer(head).astype(int)
    real, imaginary = np.frombuffer(replies.read(16 * rows * columns)).reshape(2, columns, rows).mT
    return real + 1j * imaginary if imaginary.any() else real


def _code(path: Path) -> str:
    return _COMMENTS.sub("", path.read_text("utf-8-sig", "replace"))


def files_behind(script: Path) -> set[Path]:
    """It, the `.m` files whose names occur in any of them, and the files that they name in quotes.

    Names are looked up beside the script, in the working folder, and in folders given to `addpath`.
    """
    roots = script.parent, Path.cwd()
    folders = [*roots, script.parent / "private"]
    functions = {file for folder in folders for file in folder.glob("*.m")}
    found, new, words = {script}, {script}, set()
    data, written = set[Path](), set[Path]()
    while new:
        for line in (line for file in new for line in _code(file).splitlines()):
            words.update(re.findall(r"\w+", line))
            named = {root / text for root in roots for text in _STRINGS.findall(line)}
            if "addpath" in line:
                folders = [place for place in named if place.is_dir() and place != Path("/")]
                functions.update(file for folder in folders for file in folder.rglob("*.m"))
            (
                written if re.search(r"\bsave\b|write|fopen.*['\"][wa][bt]?['\"]", line) else data
            ).update(named)
        new = {file for file in functions if file.stem in words} - found
        found |= new
    return {file.resolve() for file in found | set(filter(Path.is_file, data - written))}
