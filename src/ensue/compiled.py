"""How ensue uses Numba: `kernel` for what Python calls, `helper` for what kernels call.

Kernels check no bounds, so their callers validate. They write into the caller's arrays and
return scalars, which keeps Ctrl-C clean. Only `allocating_kernel` may create arrays: the others
run without reference counting, which would otherwise dominate their short inner calls.
"""

import functools
import inspect
import logging
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}

# Casts for kernels. Indexing by an unsigned number skips the check for a negative one.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint64)
single = cast(Callable[[Any], float], np.float32)


def helper(function: Function) -> Function:
    """Let kernels call a function. Python can still call it too, uncompiled."""
    return register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function)


def shared_helper(function: Function) -> Function:
    """A helper so large that its callers share one copy, which saves time in compiling."""
    return kernel(function, no_cpython_wrapper=True)


def view_helper(function: Function) -> Function:
    """A helper that returns a view of an array, which Numba allows only if it is inlined."""
    return numba.njit(inline="always")(function)


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function at its first call, and keep the result on disk where possible."""
    # Numba watches only the function's own file, and names its cache after the function.
    function.__qualname__ += f"_{_fingerprint(function):08x}"
    options = {"nogil": True, "_nrt": False, **_OPTIONS, **options}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no cache folder is writable
        return numba.njit(**options)(function)


def allocating_kernel(function: Function) -> Function:
    """A kernel that may create arrays."""
    return kernel(function, _nrt=True)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they use vector instructions."""
    return kernel(function, fastmath={"reassoc"})


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, row: Any) -> Any:
    """In a kernel, start loading `array[row]` into the cache. A row out of range is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts = context.make_array(array)(context, builder, arguments[0])
        index = context.cast(builder, arguments[1], row, numba.intp)
        offset = builder.mul(index, builder.extract_value(parts.strides, 0))
        address = cgutils.pointer_add(builder, parts.data, offset, cgutils.voidptr_t)
        for_reading, keep_close, is_data = map(cgutils.int32_t, (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        instruction = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(instruction, [address, for_reading, keep_close, is_data])
        return context.get_dummy_value()

    return numba.void(array, row), generate


def on_stack(fields: np.dtype[Any]) -> Callable[[], Any]:
    """A function that gives a kernel or helper one uncleared record, until that one returns."""
    kind = numba.from_dtype(fields)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        with builder.goto_entry_block():  # Numba's own `alloca_once` would clear it
            space = builder.alloca(ir.ArrayType(ir.IntType(8), fields.itemsize))
        space.align = 64
        return builder.bitcast(space, context.get_value_type(kind))

    return intrinsic(lambda _: (kind(), generate))


def entry_point(compiled: Function, *arguments: Any) -> Function:
    """A kernel's machine code for arguments of these types, without the type check per call."""
    return cast(Any, compiled).compile(tuple(numba.typeof(value) for value in arguments))


@functools.cache
def _fingerprint(function: Callable[..., Any]) -> int:
    """A checksum of the files that hold a function and all of ours that it calls."""
    checksum = _file_checksum(function.__code__.co_filename)
    names = inspect.getclosurevars(function)
    for _, value in sorted({**names.globals, **names.nonlocals}.items()):
        callee = getattr(value, "py_func", value)
        if inspect.isfunction(callee) and callee.__module__.startswith("ensue."):
            checksum = zlib.crc32(_fingerprint(callee).to_bytes(4), checksum)
        elif inspect.ismodule(value) and value.__name__.startswith("ensue."):
            for name in function.__code__.co_names:  # as in `module.helper(...)`
                member = getattr(value, name, None)
                if inspect.isfunction(member := getattr(member, "py_func", member)):
                    checksum = zlib.crc32(_fingerprint(member).to_bytes(4), checksum)
            checksum = zlib.crc32(_file_checksum(value.__file__).to_bytes(4), checksum)
        elif isinstance(value, int | float):  # Numba freezes constants too
            checksum = zlib.crc32(repr(value).encode(), checksum)
    return checksum


@functools.cache
def _file_checksum(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says, once, why the first use is slow."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("ensue."):
            self.said = True
            logging.getLogger("ensue").warning(
                "ensue is compiling for this machine. It takes some seconds, on first use only."
            )

    def on_end(self, ended: Any) -> None:
        """Numba requires this method."""


event.register("numba:compile", _CompileNotice())
