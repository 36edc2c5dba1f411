"""Short vectors of float32 that stay in registers inside a numba kernel.

Left to itself, the compiler keeps the sums of a matrix product in memory. These few operations
are generic LLVM, which it lowers to whatever vector instructions the CPU has. Indices count
elements from the start of a contiguous array and are not checked.
"""

import os
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

_FOR_THIS_CPU = "NUMBA_CPU_NAME" not in os.environ
# Two registers' worth, so that four such sums keep every multiplier busy and none is spilled.
WIDE = 32 if _FOR_THIS_CPU and binding.get_host_cpu_features().get("avx512f") else 16
NARROW = 16


class Lanes(types.Type):
    """The numba type of `width` float32 values."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes({width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.FloatType(), lanes.width))


def _operation(definition: Any) -> Any:
    """Make a function for kernels, which call it without its first argument."""
    return intrinsic(prefer_literal=True)(definition)


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    """Point at element ``args[1]`` of the array ``args[0]``."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), vector.as_pointer())


@_operation
def zeros(_: Any, width: Any) -> Any:
    """Return `width` (a constant) zeros."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_value_type(signature.return_type)(None)

    return Lanes(width.literal_value)(width), generate


@_operation
def load(_: Any, array: Any, index: Any, like: Any) -> Any:
    """Read as many values as `like` has, from `index` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, args[2].type), align=4)

    return like(array, types.intp, like), generate


@_operation
def store(_: Any, array: Any, index: Any, values: Any) -> Any:
    """Write `values` from `index` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, args[2].type), align=4)

    return types.none(array, types.intp, values), generate


@_operation
def add_product(_: Any, total: Any, array: Any, index: Any, values: Any) -> Any:
    """Return ``total + array[index] * values``."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, int32 = args[0].type, ir.IntType(32)
        data = context.make_array(array)(context, builder, args[1]).data
        first = builder.insert_element(
            vector(None), builder.load(builder.gep(data, [args[2]])), int32(0)
        )
        factor = builder.shuffle_vector(first, first, ir.VectorType(int32, vector.count)(None))
        multiply_add = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(vector, [vector] * 3),
            f"llvm.fmuladd.v{vector.count}f32",
        )
        return builder.call(multiply_add, [factor, args[3], args[0]])

    return total(total, array, types.intp, total), generate
