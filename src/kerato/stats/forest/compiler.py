"""Compiling the forest's loops once, and the machine operation that they need."""

import hashlib
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit, types
from numba.core import event
from numba.extending import intrinsic

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
_INLINE: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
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
    """A loop that only kernels call. It allocates nothing, so it can skip counting references to its arrays."""
    return njit(**_INLINE, **_OPTIONS)(function)


def operation(function: Callable[..., Any]) -> Any:
    """A machine operation, written as LLVM instructions. Its callers leave out the first parameter."""
    return intrinsic(function)


@operation
def lowest_bit(typing_context: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return types.uint64(types.uint64), generate


class _Announcer(event.Listener):
    """Explains the pause on first use. Loading from the cache raises no event."""

    def __init__(self) -> None:
        self._unsaid = threading.Lock()

    def on_start(self, compiling: event.Event) -> None:
        ours = compiling.data["dispatcher"].py_func.__module__.startswith(str(__package__))
        if ours and self._unsaid.acquire(blocking=False):
            print("Compiling the random forest for this machine. This takes a few seconds, once.", file=sys.stderr)

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
