"""Running a command inside bubblewrap, where it sees only what it is shown and leaves nothing."""

import importlib.util
import os
import select
import shutil
import stat
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tomori_env.errors import InfrastructureError
from tomori_env.storage import cache_folder

SEARCH_PATH = "/sandbox:/usr/local/bin:/usr/bin:/bin"

# Not all of /usr: containers keep applications and their data in /usr/src and /usr/share.
_SYSTEM = [
    f"{root}/{name}"
    for root in ("/usr", "/usr/local", "")
    for name in ("bin", "sbin", "lib", "lib64", "libexec")
] + ["/etc/alternatives", "/etc/ld.so.cache"]
_LIBRARIES = ("numpy", "scipy", "soundfile")
_THEIR_NEEDS = ("_soundfile", "_soundfile_data", "_cffi_backend", "typing_extensions")
_PACKAGE = Path(__file__).parents[1]
_HOME = "/episode"
_ENVIRONMENT = {
    "PATH": SEARCH_PATH,
    "HOME": _HOME,
    "LANG": "C.UTF-8",
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "2",
    "BASH_FUNC_ffmpeg%%": '() { command ffmpeg -hide_banner -nostats "$@"; }',
}
_STARTED = "started:"
_POLL_S = 0.05


@dataclass(frozen=True)
class Limits:
    """For a command and all that it starts."""

    seconds: float = 60.0
    memory_mb: int = 2048
    processes: int = 32
    disk_mb: int = 256
    """For the working folder, and again for /tmp. Both are held in memory."""
    output_mb: int = 4


class Finished(NamedTuple):
    """What came of a command."""

    output: str
    status: int
    limit_reached: str


@cache
def sandbox_problem() -> str | None:
    """Why commands cannot run on this machine, or None if they can."""
    if os.environ.get("TOMORI_SHELL") == "off":
        return "TOMORI_SHELL is off"
    if not shutil.which("bwrap"):
        return "bubblewrap (bwrap, Linux only) is not installed"
    try:
        output, status, _ = run("python -S -c ''", {}, Limits())
    except InfrastructureError as error:
        return str(error)
    return f"Python does not start in the sandbox: {output.strip()}" if status else None


def run(command: str, files: Mapping[str, Path], limits: Limits) -> Finished:
    """Run bash in a fresh working folder that shows `files`, read-only, under their keys.

    Raises:
        InfrastructureError: The sandbox did not start.
    """
    with ExitStack() as stack:
        try:
            mounts, descriptors = _file_mounts(files, stack)
            process = subprocess.Popen(
                _command_line(command, mounts, limits),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=descriptors,
                env={},  # bwrap's own environment shows in the sandbox's /proc.
            )
        except OSError as error:
            raise InfrastructureError(f"The sandbox did not start: {error}") from error
        stack.enter_context(process)
        stack.callback(process.kill)
        data, limit_reached = _watch(process, limits)
    before, started, output = data.decode(errors="replace").partition(_STARTED)
    if not started:
        raise InfrastructureError(f"The sandbox did not start: {before.strip() or limit_reached}")
    return Finished(output, process.returncode, limit_reached)


def _command_line(command: str, mounts: list[str], limits: Limits) -> list[str]:
    line = [shutil.which("bwrap") or "bwrap", "--die-with-parent", "--new-session"]
    line += ["--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts"]
    line += ["--hostname", "sandbox", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
    for folder in ("/tmp", _HOME):
        line += ["--perms", "1777", "--size", str(limits.disk_mb << 20), "--tmpfs", folder]
    for name, value in _ENVIRONMENT.items():
        line += ["--setenv", name, value]
    line += [*_programs(), *mounts, "--chdir", _HOME, "--remount-ro", "/dev", "--remount-ro", "/"]
    if os.geteuid() == 0:
        # Even in a user namespace, root would own the host's devices and escape `ulimit -u`.
        line += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "setpriv", "--inh-caps=-all"]
        line += ["--reuid=65534", "--regid=65534", "--clear-groups"]
    else:
        line += ["--unshare-user", "--disable-userns"]
    # These hold what could grow too far between two looks of `_watch`.
    ulimit = f"ulimit -c 0 -n 256 -u 2048 -d {limits.memory_mb << 10} -f {limits.disk_mb << 10}"
    script = f'{ulimit} && printf {_STARTED} && exec nice bash -c -- "$0"'
    return [*line, "bash", "-c", script, command]


def _file_mounts(files: Mapping[str, Path], stack: ExitStack) -> tuple[list[str], list[int]]:
    """Root's commands run as nobody, who gets a copy of any file that only its owner may read."""
    mounts, descriptors = [], []
    for name, path in files.items():
        mounts += ["--dir", str(Path(_HOME, name).parent)]
        if os.geteuid() != 0 or path.stat().st_mode & stat.S_IROTH:
            mounts += ["--ro-bind", str(path)]
        else:
            descriptors.append(stack.enter_context(path.open("rb")).fileno())
            mounts += ["--perms", "0444", "--ro-bind-data", str(descriptors[-1])]
        mounts.append(f"{_HOME}/{name}")
    return mounts, descriptors


@cache
def _programs() -> list[str]:
    """The mounts for the system's programs, and for Python with no package but the chosen ones."""
    python, standard_library = Path(sys.executable).resolve(), Path(os.__file__).resolve().parent
    system = [path for path in map(Path, _SYSTEM) if path.exists()]
    shown = [path.resolve() for path in (*system, standard_library.parent, python)]
    mounts = []
    for path in dict.fromkeys(shown):
        mounts += _show(path)
    for path in system:
        if path.is_symlink():
            mounts += ["--symlink", str(path.resolve()), str(path)]
    hidden, libraries = _private_folders(shown), _libraries()
    mounts += [word for path in hidden for word in ("--tmpfs", str(path))]
    mounts += [word for path in libraries for word in _show(path)]
    mounts += [word for path in hidden for word in ("--remount-ro", str(path))]
    for name in ("python", "python3"):
        mounts += ["--dir", "/sandbox", "--symlink", str(python), f"/sandbox/{name}"]
    search = dict.fromkeys(str(path.parent) for path in libraries)
    return [*mounts, "--setenv", "PYTHONPATH", ":".join(search)]


def _show(path: Path) -> list[str]:
    """Left to bwrap, the folders that lead to a mount would be closed to all but their owner."""
    return ["--dir", str(path.parent), "--ro-bind", str(path), str(path)]


def _private_folders(shown: list[Path]) -> list[Path]:
    """Where, inside what is shown, this package, another copy of it or its data may lie."""
    folders = [_PACKAGE, _PACKAGE.parent, Path(sys.prefix), cache_folder()]
    folders += [found for path in shown for found in path.glob("python*/*-packages")]
    resolved = {folder.resolve() for folder in folders if folder.is_dir()}
    inside = {path for path in resolved - set(shown) if set(path.parents) & set(shown)}
    return sorted(path for path in inside if not set(path.parents) & inside)


def _libraries() -> list[Path]:
    paths: list[Path] = []
    for name in (*_LIBRARIES, *_THEIR_NEEDS):
        if spec := importlib.util.find_spec(name):
            path = Path(next(iter(spec.submodule_search_locations or [str(spec.origin)])))
            path = path.parent.resolve() / path.name
            paths += filter(Path.exists, [path, path.with_name(f"{name}.libs")])
    return paths


def _watch(process: "subprocess.Popen[bytes]", limits: Limits) -> tuple[bytes, str]:
    """The output until the command ends or reaches a limit, and that limit in words."""
    assert process.stdout
    pipe, poller, data = process.stdout.fileno(), select.poll(), bytearray()
    os.fchmod(pipe, 0o666)  # So that another user may open /dev/stderr.
    poller.register(pipe)
    start = looked = time.monotonic()
    while True:
        if poller.poll(_POLL_S * 1000):
            if not (chunk := os.read(pipe, 1 << 16)):
                process.wait()  # bwrap holds the pipe too, so it is ending.
                return bytes(data), ""
            data += chunk
        if len(data) > limits.output_mb << 20:
            return bytes(data[: limits.output_mb << 20]), f"{limits.output_mb} MB of output"
        if (now := time.monotonic()) - start > limits.seconds:
            return bytes(data), f"{limits.seconds:g} s"
        if now - looked >= _POLL_S:
            looked = now
            if excess := _excess(process.pid, limits):
                return bytes(data), excess


def _excess(pid: int, limits: Limits) -> str:
    import psutil

    family, used = psutil.Process(pid).children(recursive=True), 0
    if len(family) > limits.processes:
        return f"{limits.processes} processes"
    for member in family:
        with suppress(psutil.Error):
            used += member.memory_info().rss
    return f"{limits.memory_mb} MB of memory" if used > limits.memory_mb << 20 else ""
