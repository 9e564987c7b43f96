"""Numba's cache of compiled code, made quicker to open and safe against damage. It builds on Numba's private parts."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps


class _Checksummed(CompileResultCacheImpl):  # type: ignore[misc]
    """Damaged machine code would crash the process or give wrong results, so each entry carries a checksum."""

    def reduce(self, compiled: object) -> tuple[int, bytes]:
        content = dumps(super().reduce(compiled))
        return zlib.crc32(content), content

    def rebuild(self, target_context: object, entry: tuple[int, bytes]) -> object:
        checksum, content = entry
        if zlib.crc32(content) != checksum:
            raise ValueError("the cached code is damaged")
        return super().rebuild(target_context, pickle.loads(content))

    def get_filename_base(self, *parts: str) -> str:
        """Return a name that Numba's own cache, which stores no checksum, does not use."""
        return f"{super().get_filename_base(*parts)}.checked"


class KernelCache(FunctionCache):  # type: ignore[misc]
    """A hit does not import the whole compiler, which takes longer than most commands. A damaged entry is a miss."""

    _impl_class = _Checksummed

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        self._start_runtime = rtsys.initialize
        self._load_quickly = self._load_overload

    def load_overload(self, signature: object, target_context: object) -> Any:
        try:
            self._start_runtime(target_context)
            return self._load_quickly(signature, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):  # a full disk costs only the next process's time
            super().save_overload(signature, compiled)
