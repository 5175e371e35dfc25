"""Ask the processor for a node's edges before they are needed.

A scene's edges outgrow the near caches, and a kernel that hops between nodes would mostly wait for memory.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _prefetch_row(typing_context: Any, array: Any, start: Any) -> Any:
    """In a kernel, hint that the 60 bytes from `array.flat[start]` on will be read. Any address is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        word = cgutils.int32_t
        hint = builder.module.declare_intrinsic(
            "llvm.prefetch", [address.type], ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        )
        for offset in (0, 59):
            builder.call(hint, [builder.gep(address, [word(offset)]), word(0), word(3), word(1)])  # read, keep, data

    return types.void(array, start), emit


prefetch_row: Any = intrinsic(_prefetch_row)
