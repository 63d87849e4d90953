"""Examples as a numpy array for each feature that is asked for."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._array_input import MOST_DIMENSIONS, as_array, is_exact, is_whole, said_of
from .._core import brief, cached, type_error
from .._messages import Message
from .._tensorflow_classes.tensorflow.core.example.example_pb import Example
from .._views import View
from ._classes import message_named
from ._wanted import DTYPES, Wanted, encoded_feature, read_wanted

Kind: TypeAlias = Literal["int64", "float", "bytes", "string"]


@dataclass(frozen=True, init=False)
class Dense:
    """A feature that has the same number of values in every record.

    It gives an array whose shape is `(rows, *shape)`.

    Args:
        kind: "int64" and "float" give arrays of `int64` and `float32`. "bytes" and
            "string" give arrays of `bytes` and `str` objects.
        shape: The shape of one record's values. That of a single value is `()`.
        default: What a record gets if it lacks the feature, or has it with no kind.
            It is one value to fill the shape with, or as many as the shape holds.
            With None, such a record is an error.

    Raises:
        TypeError: The shape is not of integers, or the default is of another kind.
        ValueError: The kind is unknown, a size is negative, or the default does not fit.

    Example:
        >>> from protosmith.tensorflow import Dense
        >>> Dense("float", shape=[2], default=0)
        Dense(kind='float', shape=(2,), default=0.0)
    """

    kind: Kind
    shape: tuple[int, ...]
    # One plain value or a flat tuple of them, so that it compares, hashes and pickles.
    default: Any

    def __init__(
        self, kind: Kind, shape: int | Iterable[int] = (), default: Any = None
    ) -> None:
        _check_kind(kind)
        shape = _shape(shape)
        try:
            default = None if default is None else _default(default, kind, shape)
        except (TypeError, ValueError) as error:
            raise said_of("default", error) from None
        vars(self).update(kind=kind, shape=shape, default=default)

    @cached
    def _encoded_default(self) -> bytes:
        if self.default is None:
            return b""
        if isinstance(self.default, tuple):
            return encoded_feature(self.kind, self.default)
        return encoded_feature(self.kind, [self.default], math.prod(self.shape))


@dataclass(frozen=True)
class Ragged:
    """A feature that has any number of values, and none in a record that lacks it.

    It gives a named tuple of two arrays, `values` and `row_splits`. The values of row
    `i` are `values[row_splits[i]:row_splits[i + 1]]`.

    Args:
        kind: As for `Dense`.

    Raises:
        ValueError: The kind is unknown.

    Example:
        >>> from protosmith.tensorflow import Ragged, parse_examples, to_example
        >>> records = [to_example({"ids": [7, 8]}), to_example({})]
        >>> parse_examples(records, {"ids": Ragged("int64")})["ids"].row_splits.tolist()
        [0, 2, 2]
    """

    kind: Kind

    def __post_init__(self) -> None:
        _check_kind(self.kind)


class RaggedArray(NamedTuple):
    """What a `Ragged` feature gives.

    Attributes:
        values: The values of all rows, one row after another.
        row_splits: Where each row starts in `values`, and then where the last one ends.
    """

    values: NDArray[Any]
    row_splits: NDArray[np.int64]


def parse_examples(
    records: Iterable[bytes | bytearray | memoryview | Message | View[Any]],
    features: Mapping[str, Dense | Ragged],
) -> dict[str, Any]:
    """Parse `Example`s into new numpy arrays, as `tf.io.parse_example` does.

    Wire bytes give what their decoded message gives.

    Args:
        records: The examples, as wire bytes or as messages.
        features: A `Dense` or a `Ragged` for each name. Other features are skipped.

    Returns:
        For each name, an array if it is `Dense`, and a `RaggedArray` if it is `Ragged`.

    Raises:
        DecodeError: A record is damaged, or lacks a feature that has no default. Or a
            feature has the wrong kind or length, or is a "string" that is not UTF-8.
        TypeError: A record is neither bytes nor an `Example`.

    Example:
        >>> from protosmith.tensorflow import Dense, parse_examples, to_example
        >>> records = [to_example({"fare": 7.5}).encode(), b""]
        >>> parse_examples(records, {"fare": Dense("float", default=0)})["fare"].tolist()
        [7.5, 0.0]
    """
    parser = ExampleParser(features)
    if isinstance(records, (str, bytes, bytearray, memoryview, Message, View)):
        raise type_error("a list of records", records)
    return parser.parse(
        [r if type(r) is bytes else _wire_bytes(r, i) for i, r in enumerate(records)]
    )


class ExampleParser:
    """`features`, checked once for many batches. Threads may share it."""

    def __init__(self, features: Mapping[str, Dense | Ragged]) -> None:
        if not isinstance(features, Mapping):
            raise type_error("a dict from names to Dense or Ragged", features)
        self.features = dict(features)
        self._wanted = tuple(_wanted(*item) for item in self.features.items())

    def parse(
        self,
        records: Sequence[bytes | memoryview],
        place: Callable[[int], str] | None = None,
    ) -> dict[str, Any]:
        """An error ends with ", in " and `place(row)`, such as "record 3 of a.tfrecord"."""
        columns = read_wanted(records, self._wanted, place or "record {}".format)
        return {
            name: (
                values.reshape(len(records), *feature.shape)
                if isinstance(feature, Dense)
                else RaggedArray(values, splits)
            )
            for (name, feature), (values, splits) in zip(self.features.items(), columns)
        }


def _wanted(name: object, feature: object) -> Wanted:
    if not isinstance(name, str):
        raise type_error("a feature's name", name)
    if isinstance(feature, Ragged):
        return Wanted.of(name, feature.kind, -1, b"")
    if isinstance(feature, Dense):
        length = math.prod(feature.shape)
        return Wanted.of(name, feature.kind, length, feature._encoded_default)
    raise said_of(f"feature {brief(name)}", type_error("a Dense or a Ragged", feature))


def _wire_bytes(record: object, row: int) -> bytes | memoryview:
    if isinstance(record, (bytes, bytearray, memoryview)):
        view = memoryview(record)
        return view.cast("B") if view.c_contiguous and view.nbytes else view.tobytes()
    if type(record) is Example:
        return record.encode()
    try:
        if not isinstance(record, (Message, View)):
            raise type_error("bytes or an Example", record)
        data: bytes = message_named(record, "Example").encode()
    except TypeError as error:
        raise said_of(f"record {row}", error) from None
    return data


def _check_kind(kind: object) -> None:
    if not (isinstance(kind, str) and kind in DTYPES):
        kinds = "'int64', 'float', 'bytes' or 'string'"
        raise ValueError(f"kind must be {kinds}, got {brief(kind)}")


def _shape(given: Any) -> tuple[int, ...]:
    try:
        shape = tuple(map(operator.index, given if np.iterable(given) else [given]))
    except TypeError:
        raise type_error("a shape of integers", given) from None
    if any(size < 0 for size in shape):
        advice = "use Ragged for a length that varies"
        raise ValueError(f"shape {brief(shape)} has a negative size; {advice}")
    if len(shape) >= MOST_DIMENSIONS or math.prod(filter(None, shape)) >= 2**31:
        raise ValueError(f"shape {brief(shape)} is more than a record can hold")
    return shape


def _default(given: Any, kind: Kind, shape: tuple[int, ...]) -> Any:
    array = as_array(given, for_float32=kind == "float")
    if array.ndim and array.size != math.prod(shape):
        raise ValueError(f"shape {array.shape} does not fit shape {shape}")
    if not array.size:
        return ()
    is_text = kind in ("bytes", "string")
    if is_text != (array.dtype.kind == "O") or not (is_text or _is_real(array)):
        raise type_error(f"{kind} values", given)
    values = (array.ravel() if is_text else _numbers(array.ravel(), kind)).tolist()
    if kind == "string":
        values = [value.decode() for value in values]
    return tuple(values) if array.ndim and shape else values[0]


def _is_real(array: NDArray[Any]) -> bool:
    return is_whole(array.dtype) or np.can_cast(array.dtype, np.longdouble)


def _numbers(array: NDArray[Any], kind: Kind) -> NDArray[Any]:
    with np.errstate(all="ignore"):
        cast = array.astype(DTYPES[kind])
        fits = (
            is_exact(array, cast)
            if kind == "int64"
            else np.isfinite(cast) == np.isfinite(array)
        )
    if not fits.all():
        raise ValueError(f"{brief(array[~fits].item(0))} does not fit {cast.dtype}")
    return cast
