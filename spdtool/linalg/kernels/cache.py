"""Where compiled kernels are kept, and how they get there. LLVM loads only when there are any."""

# The numerical core does not import pathlib.
# ruff: noqa: PTH100, PTH110, PTH111, PTH118, PTH120, PTH123, PTH208
import gzip
import hashlib
import os
import subprocess
import sys
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress

from spdtool.linalg.kernels.stacks import Kernels

_SOURCES = os.path.dirname(os.path.abspath(__file__))


def stored_kernels() -> Kernels | None:
    """The kernels, if the cache holds them undamaged."""
    if os.path.exists(_folder()):
        with suppress(OSError, EOFError, zlib.error), gzip.open(cache_file()) as file:
            return _link(code) if (code := file.read()) else None
    return None


def compile_now() -> Kernels | None:
    """Compile and wait. It fails where Numba lags behind NumPy, for one."""
    with suppress(OSError):
        builder = _start_builder(subprocess.PIPE)
        code, _ = builder.communicate()
        return None if builder.returncode else _link(code)
    return None


def compile_when_idle(then: Callable[[], None]) -> None:
    """Fill the cache in the background, with processor time that nothing else wants."""

    def watch(builder: subprocess.Popen[bytes]) -> None:
        builder.wait()
        then()

    with suppress(OSError):
        builder = _start_builder(subprocess.DEVNULL, "--idle")
        threading.Thread(target=watch, args=[builder], daemon=True).start()


def cache_file() -> str:
    """Each version of the sources has its own, and so has each kind of node in a cluster."""
    from spdtool.linalg.kernels.native import llvm, processor

    version = hashlib.sha256(repr([llvm.llvm_version_info, processor()]).encode())
    for name in sorted(name for name in os.listdir(_SOURCES) if name.endswith(".py")):
        with open(os.path.join(_SOURCES, name), "rb") as source:
            version.update(source.read())
    return os.path.join(_folder(), f"kernels-{version.hexdigest()[:16]}.gz")


def _folder() -> str:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.abspath(os.path.join(os.environ.get("NUMBA_CACHE_DIR") or home, "spdtool"))


def _link(code: bytes) -> Kernels:
    from spdtool.linalg.kernels.native import link

    return link(code)


def _start_builder(output: int, *flags: str) -> subprocess.Popen[bytes]:
    # Starting beside the package finds this copy of it, and none of the user's own files.
    command = [sys.executable, "-m", f"{__package__}.build", cache_file(), *flags]
    root, silent = os.path.join(_SOURCES, "..", "..", ".."), subprocess.DEVNULL
    return subprocess.Popen(command, cwd=root, stdin=silent, stdout=output, stderr=silent)
