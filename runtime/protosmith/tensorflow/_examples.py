"""One `Example` to and from a dict."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from .. import arrays
from .._array_input import as_array, is_whole, objects, said_of
from .._core import brief, table_of
from .._messages import Message
from .._user_types import has_user_types
from .._views import View
from ._classes import as_given, class_named, member_class, message_named

if TYPE_CHECKING:
    from .._tensorflow_classes.tensorflow.core.example.example_pb import Example

_M = TypeVar("_M", bound=Message)

# A few of Python's own numbers are stored quicker as a list.
_SHORT, _PLAIN = 100, (np.dtype(np.int64), np.dtype(np.float64))


@overload
def to_example(mapping: Mapping[str, Any], /) -> Example: ...
@overload
def to_example(mapping: Mapping[str, Any], /, *, cls: type[_M]) -> _M: ...
def to_example(
    mapping: Mapping[str, Any], /, *, cls: type[Message] | None = None
) -> Message:
    """Build an `Example` from a dict of features.

    Args:
        mapping: Each value is a number, text or bytes, or a list or array of them,
            which is flattened. Floats are rounded to 32 bits. None and `[]` give a
            feature with no kind.
        cls: Your own generated `Example`, in place of the bundled one.

    Raises:
        TypeError: A value is of another type, such as a null in a list.
        ValueError: An integer is out of range, or would be rounded.

    Example:
        >>> from protosmith.tensorflow import from_example, to_example
        >>> from_example(to_example({"ids": [1, 2]}))["ids"].tolist()
        [1, 2]
    """
    example_class = class_named(cls, "Example")
    features_class = member_class(example_class, "features")
    feature_class, features = member_class(features_class, "feature"), {}
    for name, value in mapping.items():
        try:
            features[name] = _feature(feature_class, value)
        except (TypeError, ValueError) as error:
            raise said_of(f"feature {brief(name)}", error) from None
    return as_given(cls, example_class(features=features_class(feature=features)))


def _feature(cls: Any, value: Any) -> Any:
    if isinstance(value, cls):
        return value
    if value is None:
        return cls()
    if isinstance(value, Message) and has_user_types(table := table_of(type(value))):
        if table.full_name == "tensorflow.Feature":
            return as_given(cls, value)
    array = as_array(value, for_float32=True).ravel()
    if not len(array) and array.dtype == np.float64:
        return cls()
    member = member_for(array.dtype)
    values = member_class(cls, member)()
    if member == "bytes_list" or (len(array) <= _SHORT and array.dtype in _PLAIN):
        values.value = array.tolist()
    else:
        arrays.set(values, "value", rounded(array) if member == "float_list" else array)
    return cls(**{member: values})


def member_for(dtype: np.dtype[Any]) -> str:
    if dtype.kind == "O":
        return "bytes_list"
    if is_whole(dtype):
        return "int64_list"
    if np.can_cast(dtype, np.longdouble):
        return "float_list"
    raise TypeError(f"expected real numbers, text or bytes, got dtype {dtype}")


def rounded(array: NDArray[Any]) -> NDArray[Any]:
    try:
        with np.errstate(over="raise"):
            return array.astype(np.float32, copy=False)
    except FloatingPointError:
        raise ValueError("a value is out of range for a 32-bit float") from None


def from_example(example: Message | View[Any], /) -> dict[str, NDArray[Any]]:
    """An `Example`'s features as new arrays of `int64`, `float32` or `bytes` objects.

    A feature with no kind gives an empty array of `float64`, as `np.array([])` is.

    Raises:
        TypeError: The argument is not an `Example` or a view of one.
    """
    features = message_named(example, "Example").features
    return {k: _array(v) for k, v in features.feature.items()} if features else {}


def _array(feature: Any) -> NDArray[Any]:
    if feature.kind is None:
        return np.empty(0)
    member, values = feature.kind
    return (
        objects(values.value) if member == "bytes_list" else arrays.get(values, "value")
    )
