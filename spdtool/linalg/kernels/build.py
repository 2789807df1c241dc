"""Compile the kernels: python -m spdtool.linalg.kernels.build CACHE_FILE [--idle]

It runs in a process of its own, so that neither Numba nor a crash in new code reaches the caller.
"""

# The numerical core does not import pathlib.
# ruff: noqa: PTH103, PTH105, PTH120
import gzip
import os
import sys
from contextlib import suppress

import numpy as np
from filelock import FileLock
from llvmlite import binding as llvm

from spdtool.linalg.kernels.native import SYMBOL, link, target_machine


def machine_code() -> bytes:
    """An object file with all the kernels, tried on one stack."""
    from spdtool.linalg.kernels.entry import run

    [(signature, compiled)] = run.overloads.items()
    module = llvm.parse_assembly(run.inspect_llvm(signature))
    module.get_function(compiled.fndesc.mangled_name).name = SYMBOL
    code = target_machine().emit_object(module)
    logs = link(code).logm(np.array([[[5.0, 4.0], [4.0, 5.0]]]))
    if logs is None or not np.allclose(logs, np.log(3)):
        raise ArithmeticError("the compiled kernels give a wrong logarithm")
    return code


def keep(code: bytes, path: str) -> None:
    """Write the cache whole or not at all. The checksum of gzip shows later damage."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with gzip.open(unfinished := f"{path}.{os.getpid()}", "wb") as file:
        file.write(code)
    os.replace(unfinished, path)


def main(path: str, *flags: str) -> None:
    if "--idle" in flags:
        if hasattr(os, "nice"):
            os.nice(19)
        with FileLock(f"{path}.lock", blocking=False):  # of many jobs, one compiles
            keep(machine_code(), path)
    else:
        sys.stdout.buffer.write(code := machine_code())
        with suppress(OSError):
            keep(code, path)


if __name__ == "__main__":
    main(*sys.argv[1:])
