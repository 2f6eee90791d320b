"""Decorators for numba kernels. Importing this costs half a second, so do it lazily."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic
from numpy.typing import NDArray

from evenhand import progress

# Enough freedom to vectorise, while NaN and infinity keep their meaning.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}
_AHEAD = 32


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Before it loads a cached kernel, numba imports its whole compiler and part of SciPy. That
    takes a third of a small run, and the kernel needs only the runtime."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that releases the GIL, cached on disk wherever that is possible."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # numba found no writable cache folder
        compiled._cache = _QuickCache(function)
    return cast(Function, compiled)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a small helper into the kernels that call it."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(context: Any, table: Any, row: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(table)(context, builder, arguments[0])
        place = builder.mul(arguments[1], builder.extract_value(array.strides, 0))
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.gep(builder.bitcast(array.data, pointer), [place])
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, word(0), word(3), word(1)])  # to read, keep close, data

    return numba.void(table, numba.int64), build


@inline
def fetch_ahead(table: NDArray[Any], rows: NDArray[Any], now: int) -> None:
    """In a loop that visits `table[rows[now]]`, start loading a row that it will soon need.
    Such loops otherwise spend most of their time waiting for memory."""
    _prefetch(table, rows[np.uint64(min(now + _AHEAD, len(rows) - 1))])


class _AnnounceCompiling(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("evenhand."):
            progress.notice("Compiling for this machine. Later runs skip this step.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _AnnounceCompiling())
