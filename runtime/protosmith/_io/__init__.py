"""Files of many messages: finding and opening them, compression and framings."""

from .blocks import Block, Damage, content_error, framing_error, in_record
from .compression import (
    COMPRESSIONS,
    Compression,
    announced,
    bare_name,
    surely_announced,
    wrong_compression,
)
from .counting import CountedFile
from .files import Path, Target, is_stream, read_some
from .framings import (
    DEFAULT_MAX_SIZE,
    DELIMITED,
    FRAMINGS,
    TFRECORD,
    Framing,
    check_size,
    cut_short,
    framing_of,
    size_limit,
)
from .index import indexed_frame, record_starts
from .opening import Input, opened
from .patterns import WILDCARD, Disk, matches, tree_of
from .picking import picked
from .reading import Decoder, OnDamage, Reading, read_blocks
from .remote import Remote, StorageOptions, is_url
from .replacing import is_leftover, replace_tree, sweep
from .scanner import Scanner
from .shards import OneWrite, Shard, Sources, shards_of
from .url_secrets import without_secrets
from .writing import Encodable, EncodeOptions, outputs, write_records

__all__ = [
    "COMPRESSIONS",
    "DEFAULT_MAX_SIZE",
    "DELIMITED",
    "FRAMINGS",
    "TFRECORD",
    "WILDCARD",
    "Block",
    "Compression",
    "CountedFile",
    "Damage",
    "Decoder",
    "Disk",
    "Encodable",
    "EncodeOptions",
    "Framing",
    "Input",
    "OnDamage",
    "OneWrite",
    "Path",
    "Reading",
    "Remote",
    "Scanner",
    "Shard",
    "Sources",
    "StorageOptions",
    "Target",
    "announced",
    "bare_name",
    "check_size",
    "content_error",
    "cut_short",
    "framing_error",
    "framing_of",
    "in_record",
    "indexed_frame",
    "is_leftover",
    "is_stream",
    "is_url",
    "matches",
    "opened",
    "outputs",
    "read_blocks",
    "read_some",
    "picked",
    "record_starts",
    "replace_tree",
    "shards_of",
    "size_limit",
    "surely_announced",
    "sweep",
    "tree_of",
    "without_secrets",
    "write_records",
    "wrong_compression",
]
