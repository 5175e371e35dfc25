"""The inner step of a radius search, for eight points at once.

numba cannot vectorise a loop that keeps only some of its items. This spells the step out in LLVM's portable vector
operations, which map to whatever the processor has. Arrays must be C-contiguous, and no bounds are checked.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

LANES = 8
# For each pattern of kept lanes, the order that moves them to the front.
PACKING = np.argsort(1 - (np.arange(2**LANES)[:, None] >> np.arange(LANES) & 1), kind="stable").astype(np.int32)

intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic


@intrinsic
def append_near(_: Any, points: Any, rows: Any, span: Any, sphere: Any, out: Any, count: Any) -> Any:
    """Append to `out[:count]` the `rows` of those next eight `points` that lie in the sphere, but off its centre.

    `points` is (3, n) float32, `span` a (start, stop) of its columns, and `sphere` float32 (x, y, z, radius²).
    Eight items are always read and written, so the arrays need that much room to spare. Return the new count.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def address(array_type: Any, array: Any, *index: Any) -> Any:
            view = context.make_array(array_type)(context, builder, array)
            pointer = cgutils.get_item_pointer(context, builder, array_type, view, index)
            return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, LANES).as_pointer())

        def load(array_type: Any, array: Any, *index: Any) -> Any:
            return builder.load(address(array_type, array, *index), align=1)

        def repeat(value: Any) -> Any:
            first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, cgutils.int32_t(0))
            return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))

        start, stop = cgutils.unpack_tuple(builder, arguments[2])
        *centre, limit = map(repeat, cgutils.unpack_tuple(builder, arguments[3]))
        offsets = [builder.fsub(load(points, arguments[0], start.type(axis), start), centre[axis]) for axis in range(3)]
        x, y, z = (builder.fmul(offset, offset) for offset in offsets)
        squared = builder.fadd(builder.fadd(x, y), z)
        left = repeat(builder.trunc(builder.sub(stop, start), cgutils.int32_t))
        kept = builder.icmp_signed("<", left.type(list(range(LANES))), left)
        kept = builder.and_(kept, builder.fcmp_ordered("<", squared, limit))
        kept = builder.and_(kept, builder.fcmp_ordered(">", squared, limit.type(None)))
        pattern = builder.zext(builder.bitcast(kept, ir.IntType(LANES)), start.type)

        table_type = types.Array(types.int32, 2, "C")
        order = load(table_type, context.make_constant_array(builder, table_type, PACKING), pattern, start.type(0))
        packed = found = load(rows, arguments[1], start)
        for lane in map(cgutils.int32_t, range(LANES)):
            item = builder.extract_element(found, builder.extract_element(order, lane))
            packed = builder.insert_element(packed, item, lane)
        builder.store(packed, address(out, arguments[4], arguments[5]), align=1)
        return builder.add(arguments[5], builder.ctpop(pattern))

    return types.intp(points, rows, types.UniTuple(types.intp, 2), sphere, out, types.intp), generate
