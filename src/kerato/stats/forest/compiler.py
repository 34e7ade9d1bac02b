"""Compiling the forest's loops once, and the machine operations that they need."""

import hashlib
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils, event
from numba.extending import intrinsic

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
_INLINE: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
_SOURCES = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(function: Callable[..., Any]) -> Any:
    """A loop that Python calls. Numba caches it beside the source, or else in the user's cache folder."""
    # Numba watches the kernel's own file only. The name, which the cache goes by, must change with its helpers too.
    function.__qualname__ += f"_{_SOURCES.hexdigest()[:8]}"
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither place can be written
        return njit(**_OPTIONS)(function)


def helper(function: Callable[..., Any]) -> Any:
    """A loop that only kernels call. It takes `bare` arrays."""
    return njit(**_INLINE, **_OPTIONS)(function)


def operation(function: Callable[..., Any]) -> Any:
    """A machine operation, written as LLVM instructions. Its callers leave out the first parameter."""
    return intrinsic(function)


@operation
def bare(typing_context: Any, arrays: Any) -> Any:
    """A named tuple with each array, which must be contiguous, as a pointer to its flat values.

    Numba would count references to every array at every call of a helper, which takes longer than a small node does.
    """
    kinds = [types.CPointer(kind.dtype) if isinstance(kind, types.Array) else kind for kind in arrays]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fields = [
            context.make_array(kind)(context, builder, field).data if isinstance(kind, types.Array) else field
            for kind, field in zip(arrays, cgutils.unpack_tuple(builder, arguments[0]), strict=True)
        ]
        return context.make_tuple(builder, signature.return_type, fields)

    if all(getattr(kind, "layout", "C") == "C" for kind in arrays):
        return types.BaseTuple.from_types(kinds, arrays.instance_class)(arrays), generate
    return None


@operation
def count_bits(typing_context: Any, word: Any) -> Any:
    """The number of set bits in a word."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@operation
def seldom(typing_context: Any, condition: Any) -> Any:
    """The condition, marked as rare, so that what it guards is jumped over and not worked out in case."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bit = ir.IntType(1)
        expect = builder.module.declare_intrinsic("llvm.expect", [bit], ir.FunctionType(bit, [bit, bit]))
        return builder.call(expect, [arguments[0], bit(0)])

    return types.boolean(types.boolean), generate


class _Announcer(event.Listener):
    """Explains the pause on first use. Loading from the cache raises no event."""

    def __init__(self) -> None:
        self._unsaid = threading.Lock()

    def on_start(self, compiling: event.Event) -> None:
        loop = compiling.data["dispatcher"]
        if loop.py_func.__module__.startswith(str(__package__)) and self._unsaid.acquire(blocking=False):
            uncached = "in every process, until NUMBA_CACHE_DIR names a folder that can be written"
            when = "once" if loop.stats.cache_path else uncached
            print(f"Compiling the random forest for this machine. This takes a few seconds, {when}.", file=sys.stderr)

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
