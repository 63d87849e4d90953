"""Deep input in every format, and every walk over a message."""

import copy
import pickle

from protosmith.wkt import DescriptorProto

from ..messages.schemas import All, Empty, Modern, Two, tag, varint


def nested(number, depth):
    """Length-delimited records of one field, each inside the last, in linear time."""
    heads, size = [], 0
    for _ in range(depth):
        heads.append(tag(number, 2) + varint(size))
        size += len(heads[-1])
    return b"".join(reversed(heads))


def groups(number, depth):
    return tag(number, 3) * depth + tag(number, 4) * depth


def nested_dict(depth):
    data = {}
    for _ in range(depth):
        data = {"one_all": data}
    return data


def merged(data, **options):
    message = All()
    message.merge(data, **options)
    return message


# A parser, and its input with so many levels below the root.
PARSERS = {
    "child": (All.decode, lambda n: nested(18, n)),
    "list": (All.decode, lambda n: nested(38, n)),
    "oneof": (All.decode, lambda n: nested(108, n)),
    "group": (Modern.decode, lambda n: groups(5, n)),
    "unknown group": (Empty.decode, lambda n: groups(1, n)),
    "extension group": (Two.decode, lambda n: groups(1005, n)),
    "out of order": (All.decode, lambda n: nested(18, n) * 2),
    "merge": (merged, lambda n: nested(18, n)),
    "delimited": (All.decode_length_delimited, lambda n: nested(18, n + 1)[2:]),
    "json": (All.from_json, lambda n: '{"oneAll":' * n + "{}" + "}" * n),
    "json list": (All.from_json, lambda n: '{"manyAll":[' * n + "{}" + "]}" * n),
    "text": (All.from_text, lambda n: "one_all {" * n + "}" * n),
    "text list": (All.from_text, lambda n: "many_all: [<" * n + ">]" * n),
    "dict": (All.from_dict, nested_dict),
}

WRITERS = {
    "encode": lambda m, **options: m.encode(**options),
    "deterministic": lambda m, **options: m.encode(deterministic=True, **options),
    "encode_into": lambda m, **options: m.encode_into(bytearray(), **options),
    "delimited": lambda m, **options: m.encode_length_delimited(**options),
    "encoded_len": lambda m, **options: m.encoded_len(**options),
    "merge": lambda m, **options: type(m)().merge(m, **options),
    "json": lambda m, **options: m.to_json(**options),
    "indented json": lambda m, **options: m.to_json(indent=0, **options),
    "text": lambda m, **options: m.to_text(one_line=True, **options),
    "dict": lambda m, **options: m.to_dict(**options),
}
COPIERS = {
    "clone": lambda m: m.clone(),
    "clone_from": lambda m: type(m)().clone_from(m),
    "deepcopy": copy.deepcopy,
    "pickle": pickle.dumps,
}


def chain(depth):
    """A message of a small class that pickles, with so many levels below it."""
    message = DescriptorProto()
    for _ in range(depth):
        message = DescriptorProto(nested_type=[message])
    return message
