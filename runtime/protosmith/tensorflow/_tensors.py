"""`TensorProto` to and from numpy."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import arrays
from .._array_input import MOST_DIMENSIONS, as_array, objects
from .._core import (
    LENGTH,
    MAX_SIZE,
    DecodeError,
    Error,
    needs_extra,
    read_varint,
    wire,
    within,
)
from .._engine import engine
from .._messages import Message
from .._views import View
from ._classes import as_given, class_named, member_class, message_named

if TYPE_CHECKING:
    from .._tensorflow_classes.tensorflow.core.framework.tensor_pb import TensorProto

_M = TypeVar("_M", bound=Message)


class _Type(NamedTuple):
    dtype: str
    # Where its elements are when `tensor_content` is empty.
    field: str
    # Whether TensorFlow writes several of them as `tensor_content`.
    as_content: bool = True
    # Whether the dtype is one of ml_dtypes.
    is_extra: bool = False


_SMALL_FLOAT = "float8_val", True, True
_SMALL_INT = "int_val", False, True
# By number, since a schema may be older than the dtype.
_TYPES = {
    1: _Type("float32", "float_val"),
    2: _Type("float64", "double_val"),
    3: _Type("int32", "int_val"),
    4: _Type("uint8", "int_val"),
    5: _Type("int16", "int_val"),
    6: _Type("int8", "int_val"),
    7: _Type("object", "string_val", as_content=False),
    8: _Type("complex64", "scomplex_val", as_content=False),
    9: _Type("int64", "int64_val"),
    10: _Type("bool", "bool_val", as_content=False),
    14: _Type("bfloat16", "half_val", is_extra=True),
    17: _Type("uint16", "int_val", as_content=False),
    18: _Type("complex128", "dcomplex_val", as_content=False),
    19: _Type("float16", "half_val"),
    22: _Type("uint32", "uint32_val"),
    23: _Type("uint64", "uint64_val"),
    24: _Type("float8_e5m2", *_SMALL_FLOAT),
    25: _Type("float8_e4m3fn", *_SMALL_FLOAT),
    26: _Type("float8_e4m3fnuz", *_SMALL_FLOAT),
    27: _Type("float8_e4m3b11fnuz", *_SMALL_FLOAT),
    28: _Type("float8_e5m2fnuz", *_SMALL_FLOAT),
    29: _Type("int4", *_SMALL_INT),
    30: _Type("uint4", *_SMALL_INT),
    31: _Type("int2", *_SMALL_INT),
    32: _Type("uint2", *_SMALL_INT),
    33: _Type("float4_e2m1fn", *_SMALL_FLOAT),
}
_NUMBERS = {found.dtype: number for number, found in _TYPES.items()}
# A quantized type holds the integers of a plain one.
_QUANTIZED = {11: "int8", 12: "uint8", 13: "int32", 15: "int16", 16: "uint16"}
_TYPES |= {number: _TYPES[_NUMBERS[name]] for number, name in _QUANTIZED.items()}
_REFERENCE = 100
_FLOAT8_VAL = 18
_FIELDS = sorted({found.field for found in _TYPES.values()})


def to_numpy(
    tensor: Message | View[Any], /, *, max_size: int = MAX_SIZE
) -> NDArray[Any]:
    """A `TensorProto` as a new array. Strings come as `bytes`, in an array of objects.

    Args:
        tensor: If it has fewer values than its shape needs, the last is repeated.
        max_size: The most bytes that such repeating may ask for. Without a limit, a
            tiny tensor could take any amount of memory.

    Raises:
        Error: The array would pass `max_size`, or the data and the shape disagree.
    """
    proto = message_named(tensor, "TensorProto")
    try:
        return _to_numpy(proto, max_size)
    except Error as error:
        raise within(error, "TensorProto") from None


def _to_numpy(tensor: Any, max_size: int) -> NDArray[Any]:
    number = int(tensor.dtype)
    found = _TYPES.get(number - _REFERENCE if number > _REFERENCE else number)
    if found is None:
        raise within(
            Error(f"numpy has no dtype for {tensor.dtype.proto_name}"), "dtype"
        )
    dtype, shape = _dtype(found), _shape(tensor.tensor_shape)
    count, content = math.prod(shape), tensor.tensor_content
    try:
        values = (
            _of_content(content, dtype, count) if content else _typed(tensor, found)
        )
        if len(values) > count:
            raise Error(f"has {len(values)} values, but the shape holds {count}")
    except Error as error:
        raise within(error, "tensor_content" if content else found.field) from None
    if count and not len(values):
        _refuse_other_fields(tensor, found)
    size = f"the shape {shape} needs {count * dtype.itemsize} bytes"
    if len(values) < count and count * dtype.itemsize > max_size:
        raise within(Error(f"{size}, above max_size ({max_size})"), "tensor_shape")
    try:
        return _padded(values, count).reshape(shape)
    except (MemoryError, ValueError, OverflowError):
        reason = f"{size}, and is too large for an array in memory"
        raise within(Error(reason), "tensor_shape") from None


def _refuse_other_fields(tensor: Any, found: _Type) -> None:
    """Zeros would otherwise stand in for values that were put in the wrong place."""
    for field in _FIELDS:
        if getattr(tensor, field, None):
            reason = f"has values, but those of {found.dtype} belong in {found.field}"
            raise within(Error(reason), field)


def _dtype(found: _Type) -> np.dtype[Any]:
    if not found.is_extra:
        return np.dtype(found.dtype)
    with needs_extra("tensorflow", f"a tensor of {found.dtype}"):
        import ml_dtypes
    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, found.dtype))
    return dtype


def _shape(proto: Any) -> tuple[int, ...]:
    shape = tuple(dim.size for dim in proto.dim) if proto else ()
    if len(shape) > MOST_DIMENSIONS:
        raise within(Error(f"has {len(shape)} dimensions"), "tensor_shape")
    if (proto and proto.unknown_rank) or any(size < 0 for size in shape):
        raise within(Error("is not fully known"), "tensor_shape")
    return shape


def _of_content(content: bytes, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    if dtype.hasobject:
        return objects(_strings(content, count))
    if len(content) != (size := count * dtype.itemsize):
        raise Error(f"has {len(content)} bytes, but the shape needs {size}")
    if dtype.kind == "b":
        return np.frombuffer(content, np.uint8).astype(dtype)
    return _little_endian(np.frombuffer(content, dtype)).copy()


def _little_endian(values: NDArray[Any]) -> NDArray[Any]:
    """From the machine's byte order to the wire's, or back."""
    return values if np.little_endian else values.byteswap()


def _strings(content: bytes, count: int) -> list[bytes]:
    """All the lengths come first, as varints."""
    sizes, position = [], 0
    try:
        for _ in range(count):
            size, position = read_varint(content, position, len(content))
            sizes.append(size)
    except DecodeError:
        position = -1
    if position < 0 or position + sum(sizes) != len(content):
        raise Error(f"does not hold the {count} strings that the shape needs")
    return [content[position : (position := position + size)] for size in sizes]


def _typed(tensor: Any, found: _Type) -> NDArray[Any]:
    dtype = _dtype(found)
    if dtype.hasobject:
        return objects(tensor.string_val)
    if found.field == "float8_val":
        return np.frombuffer(_float8_val(tensor), dtype).copy()
    values = arrays.get(tensor, found.field)
    if found.field == "half_val":
        return _narrowed(values, np.dtype(np.uint16)).view(dtype)
    if dtype.kind != "c":
        return _narrowed(values, dtype)
    if len(values) % 2:
        raise Error(f"has {len(values)} numbers, which do not make pairs")
    return values.view(dtype)


def _float8_val(tensor: Any) -> bytes:
    """To a schema from before this field, it is an unknown one."""
    value, data = getattr(tensor, "float8_val", b""), engine.get_unknown(tensor)
    for record in wire.records(data):
        if record[:2] == (_FLOAT8_VAL, LENGTH):
            value = data[slice(*wire.content(data, record))]
    return value


def _narrowed(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if values.dtype == dtype:
        return values
    narrow = values.astype(dtype)
    if (wrong := np.flatnonzero(narrow.astype(values.dtype) != values)).size:
        error = Error(f"{values[wrong[0]]} is out of range for {dtype.name}")
        raise within(error, int(wrong[0]))
    return narrow


def _padded(values: NDArray[Any], count: int) -> NDArray[Any]:
    if len(values) == count:
        return values
    if not len(values):
        values = objects([b""]) if values.dtype.hasobject else np.zeros(1, values.dtype)
    padded = np.empty(count, values.dtype)
    padded[: len(values)], padded[len(values) :] = values, values[-1:]
    return padded


@overload
def from_numpy(array: ArrayLike, /) -> TensorProto: ...
@overload
def from_numpy(array: ArrayLike, /, *, cls: type[_M]) -> _M: ...
def from_numpy(array: ArrayLike, /, *, cls: type[Message] | None = None) -> Message:
    """Build a `TensorProto` from an array.

    Args:
        array: An array or a list. Text is stored as UTF-8.
        cls: Your own generated `TensorProto`, in place of the bundled one.

    Raises:
        TypeError: TensorFlow has no such dtype.
        ValueError: No one dtype holds all the numbers of a list exactly.

    Example:
        >>> from protosmith.tensorflow import from_numpy, to_numpy
        >>> to_numpy(from_numpy([[1, 2], [3, 4]])).shape
        (2, 2)
    """
    tensor_class, values = class_named(cls, "TensorProto"), as_array(array)
    number = _NUMBERS.get(values.dtype.name)
    if number is None:
        raise TypeError(f"TensorFlow has no dtype for {values.dtype}")
    shape_class = member_class(tensor_class, "tensor_shape")
    dims = [member_class(shape_class, "dim")(size=size) for size in values.shape]
    tensor: Any = tensor_class(dtype=number, tensor_shape=shape_class(dim=dims))
    if values.dtype.hasobject:
        tensor.string_val = values.ravel().tolist()
    else:
        _store(tensor, _TYPES[number], values)
    return as_given(cls, tensor)


def _store(tensor: Any, found: _Type, array: NDArray[Any]) -> None:
    values = array.astype(_dtype(found), copy=False).ravel()
    if found.field == "float8_val" or (found.as_content and len(values) > 1):
        tensor.tensor_content = _little_endian(values).tobytes()
    elif found.field == "half_val":
        arrays.set(tensor, found.field, values.view(np.uint16))
    elif values.dtype.kind == "c":
        arrays.set(tensor, found.field, values.view(values.real.dtype))
    else:
        arrays.set(tensor, found.field, values)
