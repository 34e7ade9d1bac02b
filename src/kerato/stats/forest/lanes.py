"""Sixteen float32 numbers as one Numba value, so that a small node can try sixteen columns at once.

Numba vectorises only long loops. LLVM turns these operations into whatever vector instructions the processor has.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from kerato.stats.forest.compiler import operation

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _Lanes()
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda context: lambda a, b: _LANES if a == b == _LANES else None)
    lower_builtin(symbol, _Lanes, _Lanes)(
        lambda context, builder, signature, pair: getattr(builder, instruction)(*pair)
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@operation
def spread(typing_context: Any, number: Any) -> Any:
    """One number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return _LANES(types.float32), generate


@operation
def load(typing_context: Any, block: Any, row: Any) -> Any:
    """A row of a bare array of ranks that has WIDTH to a row."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = builder.bitcast(arguments[0], ir.VectorType(ir.IntType(32), WIDTH).as_pointer())
        return builder.sitofp(builder.load(builder.gep(rows, [arguments[1]]), align=4), _VECTOR)

    return _LANES(types.CPointer(types.int32), types.int64), generate


@operation
def lane(typing_context: Any, lanes: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return types.float32(_LANES, types.int64), generate


@operation
def where_less(typing_context: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if a < b else otherwise`. NaN is never less or more."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), generate
