"""Projects on PyPI that use Google's classes, and how their marked lines are settled.

A fix is a pattern and its replacement. It is tried only on lines that have a mark.
"""

from typing import NamedTuple


class Project(NamedTuple):
    requirement: str
    out: str
    needs: str
    tests: list[str]
    passes: int
    fixes: list[tuple[str, str]] = []
    # The distribution that has its `_pb2` modules, if that is another.
    schemas: str = ""


READ_BY_NAME = (r"\bgetattr\(", "by_hand.read(")
WRITE_BY_NAME = (r"\bgetattr\(", "by_hand.child(")
MAKE_CHILD = (
    r"(?<=[ (])(\w+(?:\.\w+|\[[^]]*\]|\([^()]*\))*)\.(\w+) or [\w.]+\(\)",
    r'by_hand.child(\1, "\2")',
)
# What a person would write for fields whose names are known only at run time.
BY_HAND = """
from protosmith import Message, reflect
from protosmith.wkt import Empty

read = reflect.get_field


def is_message(value):
    return isinstance(value, Message)


def as_dict(message):
    return message.to_dict(json=True) if is_message(message) else {}


def child(message, name):
    if not is_message(message):
        return getattr(message, name)
    value = read(message, name)
    if isinstance(value, Message):
        reflect.set_field(message, name, value)
    return value


def nested(cls):
    return {each.name: each.cls for each in reflect.descriptor(cls).messages}


def number(enum, name):
    for member in enum:
        if member.proto_name == name:
            return member
    raise ValueError(name)
"""

PROJECTS = {
    "opentelemetry": Project(
        "opentelemetry-exporter-otlp-proto-common==1.45.2",
        out="src/generated",
        needs="opentelemetry-sdk==1.45.2 opentelemetry-test-utils==0.66b2",
        tests=["tests"],
        passes=20,
        schemas="opentelemetry-proto==1.45.2",
    ),
    "mapbox": Project(
        "mapbox-vector-tile==1.2.1",
        out="mapbox_vector_tile/generated",
        needs="future==1.0.0 pyclipper==1.4.0 shapely==1.8.5.post1",
        # The sdist lacks the files that these two read.
        tests=["tests", "-k", "not can_return_multipolygon and not dev_errors"],
        passes=82,
        fixes=[READ_BY_NAME],
    ),
    "geobuf": Project(
        "geobuf==2.0.1",
        out="geobuf/generated",
        needs="click six",
        tests=["test"],
        passes=23,
        fixes=[MAKE_CHILD],
    ),
    "meshtastic": Project(
        "meshtastic==2.7.11",
        out="meshtastic/generated",
        needs="argcomplete==3.9.3 bleak==3.1.0 dotmap==1.3.30 packaging "
        "print-color==0.4.8 pypubsub==4.0.7 pyqrcode==1.2.1 pyserial==3.5 pytap2==2.3.0 "
        "protobuf pyyaml requests tabulate==0.10.0 wcwidth",
        # The others need a radio, a network, pandas, or a script that the sdist lacks.
        tests=[
            *("-m", "not int and not examples", "meshtastic/tests"),
            *("-k", "not smoke and not TCPInterface and not non_linux"),
            "--ignore=meshtastic/tests/test_analysis.py",
            "--ignore=meshtastic/tests/test_inject_nanopb_options.py",
        ],
        passes=355,
        fixes=[
            (r'getattr\((\w+), "SerializeToString", None\)', r"by_hand.is_message(\1)"),
            (r"SerializeToString", "encode"),
            (r"([\w.]+)\.Value\(", r"by_hand.number(\1, "),
            (r"(\w+)\.index$", r"\1.containing_type.fields.index(\1)"),
            (r"_pb2\b", "_pb"),
            (r"([\w.]+)\.to_dict\(json=True\)", r"by_hand.as_dict(\1)"),
            # Tests whose mocks stood for a message, and for a class with a nested one.
            (r"(\w+)\.DESCRIPTOR\..*", r"\1 = by_hand.Empty()"),
            (r'(patch\("[\w.]+\.(\w+_pb\.\w+)".*)\):', r"\1, **by_hand.nested(\2)):"),
            MAKE_CHILD,
            WRITE_BY_NAME,
        ],
    ),
}
