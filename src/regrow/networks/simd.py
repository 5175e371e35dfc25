"""A numba type for a block of 64 floats that stays in vector registers.

numba vectorises a loop over an array, but stores the array after every pass, which takes longer than the
sums themselves. LLVM maps these operations to whatever vectors the processor has. Arrays must be
C-contiguous, and no bounds are checked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

LANES = 64

Typed = tuple[Any, Callable[..., Any]]  # a signature, and what generates its code
intrinsic: Callable[[Callable[..., Typed]], Any] = extending.intrinsic


class Block(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Block({dtype})")


@extending.register_model(Block)
class _BlockModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, block: Block) -> None:
        super().__init__(manager, block, ir.VectorType(manager.lookup(block.dtype).get_value_type(), LANES))


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, context.get_value_type(Block(array_type.dtype)).as_pointer()), [index])


def _filled(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Typed:
    """Block number `index` of the flattened array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *arguments), align=1)

    return Block(array.dtype)(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, block: Any) -> Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, array, *arguments[:2]), align=1)

    return types.none(array, types.intp, Block(array.dtype)), generate


@intrinsic
def full_like(_: Any, block: Any, value: Any) -> Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _filled(builder, arguments[1])

    return block(block, block.dtype), generate


@intrinsic
def broadcast(_: Any, array: Any, index: Any) -> Typed:
    """Number `index` of the flattened array, in every lane.

    It goes by way of an integer register, since the vector unit's loads are what limits a sparse product.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        word = ir.IntType(array.dtype.bitwidth)
        bits = builder.load(builder.bitcast(builder.gep(data, [arguments[1]]), word.as_pointer()))
        bits = builder.asm(ir.FunctionType(word, [word]), "", "=r,0", [bits], side_effect=False)
        return _filled(builder, builder.bitcast(bits, data.type.pointee))

    return Block(array.dtype)(array, types.intp), generate


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, total: Any) -> Typed:
    """left × right + total."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(builder.fmul(*arguments[:2], flags=["contract"]), arguments[2], flags=["contract"])

    return total(total, total, total), generate


@intrinsic
def where_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Typed:
    """np.where(left > right, then, otherwise)."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return left(left, left, left, left), generate


@intrinsic
def nonzero_bits(_: Any, block: Any) -> Typed:
    """An integer whose bit i is set unless lane i is zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        nonzero = builder.fcmp_unordered("!=", arguments[0], ir.Constant(arguments[0].type, None))
        return builder.bitcast(nonzero, ir.IntType(LANES))

    return types.int64(block), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Typed:
    """The position of the lowest set bit. There must be one."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate
