"""A SIMD vector of sixteen doubles, as a Numba type.

The neighbour search runs sixteen queries at a time, one in each lane, and Numba does not vectorise that by
itself. LLVM maps these operations to the SIMD instructions that the processor has. The operations carry
their usual SIMD names, and can be called only from kernels.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from causal_core.compiled import inline_kernel

LANE_COUNT = 16
# Callers omit an intrinsic's first argument, the typing context, which mypy cannot know.
intrinsic: Callable[[Any], Any] = extending.intrinsic
_LLVM_VECTOR = ir.VectorType(ir.DoubleType(), LANE_COUNT)
_ROUNDING_OFFSET = 1.5 * 2**52 + 1023
# ln 2 in two parts, so that n × the first is exact (Cody and Waite's range reduction).
_LOG_2_HIGH, _LOG_2_LOW = 0.693145751953125, 1.4286068203094173e-06
_EXP_TAYLOR_COEFFICIENTS = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="SimdVector")


_VECTOR = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _LLVM_VECTOR)


def _emit_row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data_pointer = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data_pointer, _LLVM_VECTOR.as_pointer()), [arguments[1]])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Load one row of a C-ordered array of shape (rows, LANE_COUNT). Bounds are not checked."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_row_pointer(context, builder, signature, arguments), align=8)

    return _VECTOR(array, types.intp), codegen


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    """Store ``vector`` in one row of a C-ordered array of shape (rows, LANE_COUNT), unchecked."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _emit_row_pointer(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    return types.void(array, types.intp, _VECTOR), codegen


@intrinsic
def broadcast(_: Any, value: Any) -> Any:
    """Return a vector with ``value`` in every lane."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = builder.insert_element(_LLVM_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), LANE_COUNT)(None))

    return _VECTOR(types.float64), codegen


@intrinsic
def select_less(_: Any, left: Any, right: Any, if_true: Any, if_false: Any) -> Any:
    """Return ``if_true if left < right else if_false``, lane by lane."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return _VECTOR(_VECTOR, _VECTOR, _VECTOR, _VECTOR), codegen


@intrinsic
def any_less(_: Any, left: Any, right: Any) -> Any:
    """Return whether ``left < right`` in at least one lane."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        mask = builder.bitcast(builder.fcmp_ordered("<", *arguments), ir.IntType(LANE_COUNT))
        return builder.icmp_unsigned("!=", mask, mask.type(0))

    return types.boolean(_VECTOR, _VECTOR), codegen


def _make_llvm_codegen(name: str, *fastmath_flags: str) -> Callable[..., Any]:
    """Return a code generator that calls the LLVM intrinsic ``name`` on vectors."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = ir.FunctionType(_LLVM_VECTOR, [_LLVM_VECTOR] * len(arguments))
        symbol = f"llvm.{name}.v{LANE_COUNT}f64"
        function = cgutils.get_or_insert_function(builder.module, function_type, symbol)
        return builder.call(function, arguments, fastmath=fastmath_flags)

    return codegen


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    """Return the square root of each lane."""
    return _VECTOR(_VECTOR), _make_llvm_codegen("sqrt")


@intrinsic
def minimum(_: Any, left: Any, right: Any) -> Any:
    """Return the minimum of each lane. The arguments must not contain NaN.

    With :func:`select_less` instead, LLVM would emit a masked store, which is very slow on AMD processors.
    """
    return _VECTOR(_VECTOR, _VECTOR), _make_llvm_codegen("minnum", "nnan")


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    """Return the maximum of each lane. The arguments must not contain NaN."""
    return _VECTOR(_VECTOR, _VECTOR), _make_llvm_codegen("maxnum", "nnan")


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """Return ``left * right + addend``, fused where the processor supports it."""
    return _VECTOR(_VECTOR, _VECTOR, _VECTOR), _make_llvm_codegen("fmuladd")


@intrinsic
def _shift_into_exponent(_: Any, vector: Any) -> Any:
    """Shift each lane's low bits into its exponent field, which gives a power of two."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integer_vector = ir.VectorType(ir.IntType(64), LANE_COUNT)
        bits = builder.bitcast(arguments[0], integer_vector)
        return builder.bitcast(builder.shl(bits, integer_vector([52] * LANE_COUNT)), _LLVM_VECTOR)

    return _VECTOR(_VECTOR), codegen


@inline_kernel
def insert_sorted(table: Any, vector: Any) -> None:
    """Insert each lane of ``vector`` into its ascending column of ``table``, and drop the largest value."""
    for row in range(len(table)):
        current = load(table, row)
        store(table, row, minimum(vector, current))
        vector = maximum(vector, current)


@inline_kernel
def exp(x: Any) -> Any:
    """Return eˣ for x ≤ 0, to rounding error. The result is 0 for x ≤ −700 and for NaN."""
    # Adding the offset rounds x / ln 2 to an integer, and leaves it as a biased exponent in the low bits.
    shifted = x * broadcast(1 / math.log(2)) + broadcast(_ROUNDING_OFFSET)
    exponent = shifted - broadcast(_ROUNDING_OFFSET)
    remainder = x - exponent * broadcast(_LOG_2_HIGH) - exponent * broadcast(_LOG_2_LOW)
    polynomial = broadcast(0.0)
    for coefficient in _EXP_TAYLOR_COEFFICIENTS:
        polynomial = multiply_add(polynomial, remainder, broadcast(coefficient))
    return select_less(broadcast(-700.0), x, polynomial * _shift_into_exponent(shifted), broadcast(0.0))


def _register_operator(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    """Compile the binary ``operation`` on two vectors to the LLVM ``instruction``."""

    @type_callable(operation)
    def infer_type(_: Any) -> Any:
        return lambda left, right: _VECTOR if left == right == _VECTOR else None

    @lower_builtin(operation, _VectorType, _VectorType)
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)


_register_operator(operator.add, "fadd")
_register_operator(operator.sub, "fsub")
_register_operator(operator.mul, "fmul")
_register_operator(operator.truediv, "fdiv")
