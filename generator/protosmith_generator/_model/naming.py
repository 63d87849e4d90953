"""Python names for schema names.

A name never depends on its neighbours, so adding a field renames nothing, and
distinct names stay distinct. The lists are written out so that the result does not
vary with the Python that generates.
"""

import re
import unicodedata
from collections.abc import Container

from protosmith import Error

KEYWORDS = frozenset("""
    False None True and as assert async await break class continue def del elif else
    except finally for from global if import in is lambda nonlocal not or pass raise
    return try while with yield
    """.split())
MESSAGE_METHODS = frozenset("""
    clear clone clone_from decode decode_length_delimited encode encode_into
    encode_length_delimited encoded_len from_dict from_json from_text merge merge_field
    merge_length_delimited to_dict to_json to_text
    """.split())
ENUM_ATTRIBUTES = frozenset("""
    as_integer_ratio bit_count bit_length conjugate denominator from_bytes imag
    is_integer is_known mro name numerator proto_name real to_bytes value
    """.split())

_RESERVED = KEYWORDS | MESSAGE_METHODS
_RESERVED_IN_ENUMS = _RESERVED | ENUM_ATTRIBUTES
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_PRIVATE = re.compile(r"(pb)*_")
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def check_name(name: str | bytes) -> None:
    """protoc checks names too, but a descriptor set can hold anything."""
    if not isinstance(name, str) or not _IDENTIFIER.fullmatch(name):
        raise Error(f"{name!r} is not a valid protobuf name")


def python_name(name: str, reserved: Container[str] = _RESERVED) -> str:
    """The name of a type, field, oneof or extension. It never starts with `_`."""
    check_name(name)
    if _PRIVATE.match(name):
        return "pb" + name
    return name + "_" if name.rstrip("_") in reserved else name


def enum_prefix(enum_name: str) -> str:
    """`HTTPMethod` as `HTTP_METHOD_`."""
    return _WORD_START.sub("_", enum_name).upper() + "_"


def member_name(name: str, prefix: str, declared: Container[str]) -> str:
    """The name of an enum value, given the names that its enum declares."""
    escaped = python_name(name, _RESERVED_IN_ENUMS)
    rest = name.removeprefix(prefix)
    legal = rest.isidentifier() and python_name(rest, _RESERVED_IN_ENUMS) == rest
    return rest if legal and rest not in declared else escaped


def module_parts(file: str, suffix: str = "pb") -> tuple[str, ...]:
    """`a/b.proto` as `("a", "b_pb")`."""
    *folders, base = file.split("/")
    if not base or not all(folders):
        raise Error(f"{file!r} is not a relative path to a .proto file")
    packages = [_path_part(folder) for folder in folders]
    return (
        *(name + "_" if name in KEYWORDS else name for name in packages),
        f"{_path_part(base.removesuffix('.proto'))}_{suffix}",
    )


def module_path(file: str, suffix: str = "pb") -> str:
    """`a/b.proto` as `a/b_pb.py`."""
    return "/".join(module_parts(file, suffix)) + ".py"


def _path_part(text: str) -> str:
    if _IDENTIFIER.fullmatch(text):
        return text
    # Python normalises the names in an import statement, so the file must match.
    letters = unicodedata.normalize("NFKC", text)
    name = "".join(
        c if c.isalnum() and f"_{c}".isidentifier() else "_" for c in letters
    )
    return name if name.isidentifier() else "pb_" + name


def is_package_name(name: str) -> bool:
    parts = name.split(".")
    return all(part.isidentifier() and part not in KEYWORDS for part in parts)
