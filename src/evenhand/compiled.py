"""Decorators for numba kernels. Importing this costs half a second, so import it late."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from evenhand import progress

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough freedom to vectorise, while NaN and infinity keep their meaning.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile a function that releases the GIL, cached on disk wherever that is possible."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # numba found no writable cache folder
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a small helper into the kernels that call it."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


class _AnnounceCompiling(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("evenhand."):
            progress.notice("Compiling for this machine. Later runs skip this step.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _AnnounceCompiling())
