"""Everyday calls, spelt the convenient way, beside upb and protobuf-py.

A ratio is the faster peer's time over ours. The jobs without a target are those in
which a peer wins or comes close.
"""

from __future__ import annotations

import argparse
import copy
import datetime
import importlib
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import protosmith
from protosmith.generator import generate

from .contenders import buf_package, run_protoc
from .timing import OURS, Jobs, duration, races, ratio, table

_SCHEMA = """syntax = "proto3";
package shop;
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
enum State { STATE_UNSPECIFIED = 0; STATE_NEW = 1; STATE_PAID = 2; }
message Address { string city = 1; string street = 2; int32 zip = 3; }
message Customer { int64 id = 1; string name = 2; Address address = 3; }
message Item { string sku = 1; int32 count = 2; double price = 3; }
message Order {
  string id = 1; Customer customer = 2; repeated Item items = 3; State state = 4;
  google.protobuf.Timestamp at = 5; map<string, string> labels = 6; repeated string tags = 7;
  int64 total = 8; google.protobuf.Struct extra = 9; repeated float vector = 10;
}
message Ledger { repeated Order orders = 1; }
"""

# P is protosmith's module, U Google's and B Buf's; p, u and b are one order in each.
_SET_UP = """
import pickle, numpy, protobuf.wkt as buf_wkt
from google.protobuf import duration_pb2, field_mask_pb2, json_format, struct_pb2, timestamp_pb2
from google.protobuf.message import DecodeError as UpbError
from protosmith import DecodeError, reflect, wkt

values = dict(
    id="ord-123456789", state=2, total=123456, tags=["a1", "gift"], labels={"env": "prod", "region": "eu"},
    customer=dict(id=99881122, name="North Stores", address=dict(city="Oslo", street="12 Harbour Road", zip=10115)),
    items=[dict(sku=f"sku-{n}000", count=n + 1, price=9.5 * n + 1) for n in range(3)],
)
data = {"name": "x", "n": 3, "ok": True, "tags": ["a", "b"], "more": {"k": 1.5, "z": None, "deep": [{"a": 1}, {"b": "2"}]}}
now, span = datetime.datetime(2026, 5, 1, 12, 0, 1, 5000, datetime.UTC), datetime.timedelta(seconds=1.5)
p, u = P.Order(**values), U.Order(**values)
wire, vector = p.encode(), numpy.arange(1536, dtype="f4") / 7
b, buffer = B.Order.from_binary(wire), bytearray(wire)
p_time, u_time, b_time = wkt.Timestamp.from_datetime(now), U.Order(at=now).at, buf_wkt.Timestamp.from_datetime(now)
p_span, u_span = wkt.Duration(seconds=1), duration_pb2.Duration(seconds=1)
struct_wire = wkt.Struct.from_python(data).encode()
p_mask, u_mask = (mask(paths=["id", "customer.name"]) for mask in (wkt.FieldMask, field_mask_pb2.FieldMask))
p_spare, u_spare = P.Customer(id=1), U.Customer(id=1)
p_many = P.Ledger(orders=[P.Order(**values) for _ in range(2000)])
many_wire = p_many.encode()
u_many = U.Ledger.FromString(many_wire)
p_floats, u_floats = P.Order(vector=vector.tolist()), U.Order(vector=vector.tolist())
cut = wire[:-1]

def refuse(decode, error):
    try:
        decode(cut)
    except error:
        return
    raise AssertionError("the bytes were taken")
"""
# A call of a function takes as long as the quickest statements, and would hide their
# ratio. So one call runs a statement many times.
_REPEATS = 50


class Job(NamedTuple):
    target: float | None
    ours: str
    upb: str
    buf: str | None = None
    repeats: int = _REPEATS


JOBS = {
    "constructor, nested dicts": Job(3, "P.Order(**values)", "U.Order(**values)"),
    "constructor, enum name": Job(
        2, "P.Order(state='STATE_PAID')", "U.Order(state='STATE_PAID')"
    ),
    "constructor, tuple": Job(
        2, "P.Order(tags=('a', 'b', 'c'))", "U.Order(tags=('a', 'b', 'c'))"
    ),
    "constructor, datetime": Job(
        2,
        "P.Order(at=now)",
        "U.Order(at=now)",
        "B.Order(at=buf_wkt.Timestamp.from_datetime(now))",
    ),
    "constructor, numpy array": Job(
        8,
        "P.Order(vector=vector).encode()",
        "U.Order(vector=vector).SerializeToString()",
    ),
    "from_datetime": Job(
        2,
        "wkt.Timestamp.from_datetime(now)",
        "timestamp_pb2.Timestamp().FromDatetime(now)",
        "buf_wkt.Timestamp.from_datetime(now)",
    ),
    "to_datetime": Job(
        1.5,
        "p_time.to_datetime()",
        "u_time.ToDatetime(datetime.UTC)",
        "b_time.to_datetime()",
    ),
    "from_timedelta": Job(
        1.5,
        "wkt.Duration.from_timedelta(span)",
        "duration_pb2.Duration().FromTimedelta(span)",
    ),
    "to_timedelta": Job(1.5, "p_span.to_timedelta()", "u_span.ToTimedelta()"),
    "Struct from Python": Job(
        3,
        "wkt.Struct.from_python(data).encode()",
        "s = struct_pb2.Struct(); s.update(data); s.SerializeToString()",
    ),
    "Struct to Python": Job(
        8,
        "wkt.Struct.decode(struct_wire).to_python()",
        "json_format.MessageToDict(struct_pb2.Struct.FromString(struct_wire))",
    ),
    "Struct subscript": Job(
        1, "wkt.Struct()['a'] = 1.5", "struct_pb2.Struct()['a'] = 1.5"
    ),
    "decode a bytearray": Job(
        2, "P.Order.decode(buffer)", "U.Order.FromString(buffer)"
    ),
    "merge a message": Job(1, "P.Order().merge(p)", "U.Order().MergeFrom(u)"),
    "merge bytes": Job(1, "P.Order().merge(wire)", "U.Order().MergeFromString(wire)"),
    "clear": Job(1, "p_spare.clear()", "u_spare.Clear()"),
    "copy.copy": Job(1, "copy.copy(p)", "copy.copy(u)", "copy.copy(b)"),
    "FieldMask.apply": Job(
        1, "p_mask.apply(p, P.Order())", "u_mask.MergeMessage(u, U.Order())"
    ),
    "all_fields": Job(1, "reflect.all_fields(p)", "u.ListFields()"),
    "has_field": Job(1, "reflect.has_field(p, 'customer')", "u.HasField('customer')"),
    "get_field": Job(0.7, "reflect.get_field(p, 'total')", "getattr(u, 'total')"),
    "set_field": Job(
        0.7, "reflect.set_field(p, 'total', 123456)", "setattr(u, 'total', 123456)"
    ),
    "is_initialized": Job(
        1, "reflect.is_initialized(p_many)", "u_many.IsInitialized()", repeats=1
    ),
    "discard_unknown_fields": Job(
        1,
        "reflect.discard_unknown_fields(P.Ledger.decode(many_wire))",
        "U.Ledger.FromString(many_wire).DiscardUnknownFields()",
        repeats=1,
    ),
    "clone, large and built": Job(
        0.7, "p_many.clone()", "U.Ledger().CopyFrom(u_many)", repeats=1
    ),
    "repr": Job(None, "repr(p)", "repr(u)", "repr(b)"),
    "refuse bad bytes": Job(
        None,
        "refuse(P.Order.decode, DecodeError)",
        "refuse(U.Order.FromString, UpbError)",
    ),
    "numpy's view of a list": Job(
        None,
        "numpy.asarray(p_floats.vector, 'f4')",
        "numpy.asarray(u_floats.vector, 'f4')",
    ),
    "encode a list of floats": Job(
        None, "p_floats.encode()", "u_floats.SerializeToString()"
    ),
    "encode, large and built": Job(
        None, "p_many.encode()", "u_many.SerializeToString()", repeats=1
    ),
    "copy.deepcopy": Job(None, "copy.deepcopy(p)", "copy.deepcopy(u)"),
    "pickle and unpickle": Job(
        None, "pickle.loads(pickle.dumps(p))", "pickle.loads(pickle.dumps(u))"
    ),
}


def _modules(folder: Path) -> dict[str, Any]:
    """Each library's generated module, imported as a program would."""
    schema = folder / "proto"
    schema.mkdir()
    (schema / "shop.proto").write_text(_SCHEMA, "utf-8")
    generate(schema, out=folder / "everyday_shop")
    run_protoc(schema, f"--python_out={folder}")
    sys.path.append(str(folder))
    buf = f"{buf_package(schema)}.shop_pb"
    names = {"P": "everyday_shop.shop_pb", "U": "shop_pb2", "B": buf}
    return {letter: importlib.import_module(name) for letter, name in names.items()}


def _loop(statement: str, repeats: int, names: dict[str, Any]) -> Callable[[], object]:
    exec(f"def loop():\n for _ in range({repeats}): {statement}", names)
    loop: Callable[[], object] = names.pop("loop")
    return loop


def _row(title: str, modules: dict[str, Any]) -> list[str]:
    """Each job has fresh data, so that no other job changes what it measures."""
    job = JOBS[title]

    def prepare() -> list[Jobs]:
        names = {"copy": copy, "datetime": datetime, **modules}
        exec(_SET_UP, names)
        statements = {OURS: job.ours, "upb": job.upb, "protobuf-py": job.buf}
        return [{n: _loop(s, job.repeats, names) for n, s in statements.items() if s}]

    [times] = races(prepare)
    peer = min(seconds for name, seconds in times.items() if name != OURS)
    cells = (duration(seconds / job.repeats) for seconds in (times[OURS], peer))
    target = f"{job.target}x" if job.target else ""
    return [title, *cells, f"{ratio(times):.2f}x", target]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="time only the jobs with one of these")
    words = parser.parse_args().words
    titles = [t for t in JOBS if not words or any(word in t for word in words)]
    if not titles:
        parser.error(f"no job has such a word; the jobs are: {'; '.join(JOBS)}")
    with tempfile.TemporaryDirectory() as folder:
        modules = _modules(Path(folder))
        rows = [_row(title, modules) for title in titles]
    print(f"On the {protosmith.ENGINE} engine.\n")
    print(table(["Call", OURS, "Faster peer", "Ratio", "Target"], rows))


if __name__ == "__main__":
    main()
