"""A table as other tools might hold it: in other types, sliced, and with stray values."""

import contextlib

import pyarrow as pa

_NUMBERS = [pa.int8(), pa.int64(), pa.uint16(), pa.uint64(), pa.float32(), pa.float64()]
_TEXTS = [pa.string(), pa.large_string(), pa.string_view()]
_BINARIES = [pa.binary(), pa.large_binary(), pa.binary_view()]


def varied(rng, table, damage):
    """`damage` is the chance, for each array, of a change that may make it unfit."""
    names = rng.sample(table.column_names, rng.randint(1, table.num_columns))
    arrays = [_varied(rng, table[name].combine_chunks(), damage) for name in names]
    return pa.record_batch(arrays, names=names)


def _varied(rng, array, damage):
    if rng.random() < damage and len(array):
        # Moved values make rivals meet, keys repeat and items null.
        places = [None, *range(len(array))]
        array = array.take(pa.array(rng.choices(places, k=len(array)), pa.int64()))
    if pa.types.is_struct(array.type):
        array = _struct(rng, array, damage)
    elif pa.types.is_nested(array.type):
        array = _lists(rng, array, damage)
    elif rng.random() < 0.5:
        with contextlib.suppress(pa.ArrowException):
            array = _retyped(rng, array, damage)
    if rng.random() < 0.5 and not pa.types.is_run_end_encoded(array.type):
        array = pa.concat_arrays([array[-3:], array, array[:2]])[len(array[-3:]) :][
            : len(array)
        ]
    return array


def _struct(rng, array, damage):
    members = list(zip(array.type.names, array.flatten()))
    rng.shuffle(members)
    if rng.random() < damage:
        members.append((rng.choice([members[0][0], "other"]), members[0][1]))
    children = [_varied(rng, child, damage) for _, child in members]
    names = [name for name, _ in members]
    return pa.StructArray.from_arrays(children, names, mask=array.is_null())


def _lists(rng, array, damage):
    array = pa.concat_arrays([array])
    items = _varied(rng, array.values, damage)
    cls = rng.choice([pa.ListArray, pa.LargeListArray])
    lists = cls.from_arrays(array.offsets.to_pylist(), items, mask=array.is_null())
    with contextlib.suppress(pa.ArrowException):
        if rng.random() < 0.3:
            return lists.cast(pa.list_(items.type, 2))
    return lists


def _retyped(rng, array, damage):
    held = array.type
    if rng.random() < 0.2:
        return array.dictionary_encode()
    if rng.random() < damage:
        return array.cast(rng.choice([*_NUMBERS, *_TEXTS, *_BINARIES]), safe=False)
    if pa.types.is_temporal(held):
        make = pa.timestamp if pa.types.is_timestamp(held) else pa.duration
        unit = make(rng.choice(["s", "ms", "us"]))
        return array.view(unit) if rng.random() < damage else array.cast(unit)
    if held in (pa.string(), pa.binary()):
        return array.cast(rng.choice(_BINARIES if held == pa.binary() else _TEXTS))
    return array if held == pa.bool_() else array.cast(rng.choice(_NUMBERS))
