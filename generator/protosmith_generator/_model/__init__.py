"""The second stage: linking, features and names, which give an immutable model."""

from .bases import bases_of
from .canonical import Canonicaliser, protoc_descriptors
from .comments import ascii_escaped, comments_by_name
from .conversions import Miss
from .customs import (
    BasesTable,
    TypeEntry,
    TypesTable,
    parse_bases,
    parse_types,
    split_name,
)
from .elements import (
    Enum,
    EnumValue,
    Extension,
    Field,
    File,
    Message,
    Method,
    Oneof,
    Service,
    Symbol,
    all_messages,
    symbols_in,
)
from .features import NEWEST_EDITION, OLDEST_EDITION
from .keys import Key, missed_keys
from .naming import KEYWORDS, is_package_name, module_parts, module_path, python_name
from .options import (
    SWITCHES,
    WELL_KNOWN_FILES,
    WELL_KNOWN_PACKAGE,
    Options,
    as_prefix,
    has_prefix,
    parse_extern,
    parse_options,
)
from .resolver import resolve
from .schema import Declaration, Schema

__all__ = [
    "BasesTable",
    "Canonicaliser",
    "Declaration",
    "Enum",
    "EnumValue",
    "Extension",
    "Field",
    "File",
    "KEYWORDS",
    "Key",
    "Message",
    "Method",
    "Miss",
    "NEWEST_EDITION",
    "OLDEST_EDITION",
    "Oneof",
    "Options",
    "SWITCHES",
    "Schema",
    "Service",
    "Symbol",
    "TypeEntry",
    "TypesTable",
    "WELL_KNOWN_FILES",
    "WELL_KNOWN_PACKAGE",
    "all_messages",
    "as_prefix",
    "ascii_escaped",
    "bases_of",
    "comments_by_name",
    "has_prefix",
    "is_package_name",
    "missed_keys",
    "module_parts",
    "module_path",
    "parse_bases",
    "parse_extern",
    "parse_options",
    "parse_types",
    "protoc_descriptors",
    "python_name",
    "resolve",
    "split_name",
    "symbols_in",
]
