"""Machine code for this processor, called without importing Numba, which takes ten times longer."""

import ctypes
from array import array
from typing import Any

import numpy as np
from llvmlite import binding as llvm
from numpy.typing import NDArray

from spdtool.linalg.kernels.stacks import Kernels

SYMBOL = "spdtool_kernels"
_HEADER = object.__basicsize__
"""Bytes from the address of an array to its own fields."""
# Numba's convention: places for the result and an exception come first, and a status is returned.
_PROTOTYPE = ctypes.CFUNCTYPE(
    ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_void_p
)


def processor() -> tuple[str, str, str]:
    """The platform, the processor's name, and its features."""
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, name, features = processor()
    return llvm.Target.from_triple(triple).create_target_machine(name, features, opt=3, jit=True)


def link(code: bytes) -> Kernels:
    """Load an object file that `build` wrote."""
    # Having freed one large block, glibc stops unmapping smaller ones, like the kernels' scratch.
    np.empty(2**21)
    llvm.check_jit_execution()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    function = _PROTOTYPE(engine.get_function_address(SYMBOL))
    engine.detach()  # or the code would be freed with this object

    def run(kernel: int, *arguments: NDArray[Any] | int) -> bool:
        words = [value if isinstance(value, int) else id(value) + _HEADER for value in arguments]
        table = array("q", [0, 0, *words])
        result = table.buffer_info()[0]
        if function(result, result + 8, kernel, result + 16):
            raise RuntimeError(f"kernel {kernel} raised an exception")
        return bool(table[0])

    return Kernels(run)
