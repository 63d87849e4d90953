"""The parsers of record files, tables and zero-copy buffers, for the tests and the fuzzers.

Each `observe_` function takes a class and any bytes, and gives what must not depend on the
engine. Each `sample_` function wraps some messages' bytes as input that is nearly all sound.
"""

import contextlib
import copy
import importlib
import io
import random
from unittest import mock

from protosmith import stream, tfrecord

from ..io.helpers import framed
from .checks import contents, outcome


def _module(name):
    """That of the engine in use."""
    return importlib.import_module(f"protosmith.{name}")


def sample_records(rng, messages):
    return framed(rng.choice([stream, tfrecord]), messages)


def _read(module, source, cls):
    errors = []
    records = module.read(source, cls, on_damage=errors.append, max_size=1 << 16)
    found = outcome(list, records)
    return contents(found), list(map(str, errors))


def observe_records(cls, data):
    seen = {}
    for name in ("stream", "tfrecord"):
        module = _module(name)
        seen[name] = _read(module, data, bytes), _read(module, data, cls)
        file = io.BytesIO(data)
        seen[f"{name}, from a file"] = _read(module, file, bytes), file.tell()
    return seen


def sample_sizes(rng, messages):
    return messages[0]


def observe_sizes(cls, data):
    from click.testing import CliRunner

    inspect = importlib.import_module("protosmith_generator._cli.data.inspect")
    schema = importlib.import_module("protosmith_generator._cli.data.schema")
    typed, seen = schema.Typed(cls, _module("_messages").Registry([cls])), {}
    with mock.patch.object(inspect, "load_type", lambda *_: typed):
        for more in ((), ("--type", "any")):
            arguments = ["-", "--sizes", "--full", *more]
            result = CliRunner().invoke(inspect.command, arguments, input=data)
            assert result.exit_code == 0 or _is_reported(result.exception), result
            seen[more] = result.stdout, str(result.exception)
    return seen


def _is_reported(error):
    return isinstance(error, (SystemExit, _module("_core").Error))


sample_table = sample_sizes


def _rows(make, *arguments, **options):
    from ..arrow.samples import rows_of

    table = outcome(make, *arguments, **options)
    return table if isinstance(table, tuple) else rows_of(table)


def observe_table(cls, data):
    arrow, arrays = _module("arrow"), _module("arrays")
    seen = {"rows": _rows(arrow.to_table, [b"", data, data], cls)}
    message = outcome(cls.decode, data)
    for field in (
        () if isinstance(message, tuple) else _module("_core").table_of(cls).fields
    ):
        if field.repeated and field.kind not in ("string", "bytes", "message"):
            seen[field.name] = arrays.get(message, field.attribute).tobytes()
    if isinstance(seen["rows"], list):
        again = outcome(list, arrow.from_table(arrow.to_table([data], cls), cls))
        seen["again"] = contents(again)
    return seen


def sample_columns(rng, messages):
    return rng.randbytes(4) + messages[0]


def observe_columns(cls, data):
    """`data` is four bytes that choose how a table's columns change, and then a row."""
    from ..arrow.variants import varied

    rng, arrow = random.Random(data[:4]), _module("arrow")
    table = outcome(arrow.to_table, [data[4:], b"", data[4:]], cls)
    if isinstance(table, tuple) or not table.num_columns:
        return {}
    batch = varied(rng, table, rng.choice([0, 0.02]))
    return {
        "messages": contents(outcome(lambda: list(arrow.from_table(batch, cls)))),
        "records": outcome(_module("_arrow").records_of, batch, cls),
    }


def sample_examples(rng, messages):
    tensorflow = _module("tensorflow")
    values = [[1, -2, 300], [0.5], [b"a", b""], "text", [2**40] * 9]
    features = {name: rng.choice(values) for name in rng.sample("abcdef", 3)}
    example = tensorflow.to_example(features)
    steps = {"feature": list(example.features.feature.values())[:1] * 2}
    sequence = tensorflow.SequenceExample(
        context=example.features, feature_lists={"feature_list": {"s": steps}}
    )
    return rng.choice([example, sequence]).encode()


def observe_examples(cls, data):
    tensorflow, seen = _module("tensorflow"), {}
    source = framed(tfrecord, [data, b"", data])

    def read(**options):
        return tensorflow.read_examples(source, **options).read_all()

    for kind in ("Example", "SequenceExample"):
        seen[kind] = _rows(read, cls=getattr(tensorflow, kind))
    seen["chosen"] = _rows(read, features={"a": "string", "b": "int64"})
    rng = random.Random(data)
    for kind in ("int64", "float", "bytes", "string"):
        default = "?" if kind in ("bytes", "string") else 7
        dense = tensorflow.Dense(kind, rng.randrange(4), default)
        for feature in (tensorflow.Ragged(kind), dense):
            name = rng.choice("abcdef")
            seen[repr(feature)] = _parsed([data, b"", data], name, feature)
    return seen


def _parsed(records, name, feature):
    found = outcome(_module("tensorflow").parse_examples, records, {name: feature})
    if isinstance(found, tuple):
        return found
    arrays = found[name] if isinstance(found[name], tuple) else [found[name]]
    return [
        (a.shape, a.dtype.str, a.tolist() if a.dtype == object else a.tobytes())
        for a in arrays
    ]


def sample_zero_copy(rng, messages):
    return rng.randbytes(4) + b"".join(messages)


USES = (
    contents,
    copy.copy,
    lambda m: contents(m.clone()),
    lambda m: m.encode(partial=True, deterministic=True),
    lambda m: m.merge(m),
    lambda m: m == type(m)(),
    lambda m: m.to_json(),
    lambda m: m.to_text(),
    lambda m: m.to_dict(),
    repr,
)


def observe_zero_copy(cls, data):
    """`data` is four bytes that choose how the buffer changes, and then a message."""
    rng, buffer = random.Random(data[:4]), bytearray(data[4:])
    messages = [outcome(cls.decode, buffer, copy=False) for _ in USES]
    if not buffer or isinstance(messages[0], tuple):
        return {}
    seen = {"sound": contents(cls.decode(buffer, copy=False))}
    for _ in range(rng.randrange(1, 5)):
        buffer[rng.randrange(len(buffer))] = rng.choice([0xFF, rng.randrange(256)])
    for use, message in zip(USES, messages):
        with contextlib.suppress(BufferError):
            outcome(use, message)
    return seen
