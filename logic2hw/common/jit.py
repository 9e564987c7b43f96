"""How kernels are compiled: once, without the GIL, and cached on disk."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., object])
_first_call = Lock()

# Numba compiles a helper anew for each literal or integer type that it is passed. This gives them all one type.
int64 = cast(Callable[[Any], int], np.int64)


def kernel(function: Function, **options: bool) -> Function:
    """Compile a function that Python calls, when it first does."""
    # Numba watches only the function's own file. The stamp retires the cached code when a neighbour changes too.
    function.__qualname__ += f"_{_stamp(Path(function.__code__.co_filename).parent):08x}"
    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
        compiled.enable_caching()
        with suppress(ImportError, AttributeError, TypeError):  # Numba's private parts moved, so its own cache stays
            from logic2hw.common.kernel_cache import KernelCache

            compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def lean_kernel(function: Function) -> Function:
    """Compile a kernel that may not allocate, and in return counts no references."""
    return kernel(function, _nrt=False)


def fixed(compiled: Function, *types: numba.types.Type) -> Function:
    """Compile a kernel now, for just these types. A read-only array type then serves writable arrays."""
    dispatcher = cast(Any, compiled)
    with _first_call:
        if types not in dispatcher.signatures:
            dispatcher.disable_compile(False)
            dispatcher.compile(types)
            dispatcher.disable_compile()
    return compiled


def helper(function: Function, inline: bool = False) -> Function:
    """Compile a function that only kernels call. It may not allocate, and in return counts no references."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False, "forceinline": inline}
    return cast(Function, numba.njit(function, error_model="numpy", **options))


def inline_helper(function: Function) -> Function:
    """Compile a helper into each of its callers, where a call would cost more than its work."""
    return helper(function, inline=True)


@cache
def _stamp(folder: Path) -> int:
    package = Path(__file__).parents[1]
    sources = [*sorted(folder.glob("*.py")), package / "netlist" / "ir.py", package / "simulate" / "llvm.py"]
    return zlib.crc32(b"".join(path.read_bytes() for path in sources))
