"""Files of many messages: opening them, compression and framings."""

from .compression import (
    Compression,
    advice,
    announced,
    chosen,
    compressing,
    decompressing,
)
from .files import Path, Source, Target
from .framings import (
    DEFAULT_MAX_SIZE,
    Decoder,
    Delimited,
    Encodable,
    Framing,
    TFRecord,
    cut_short,
    frames,
    framing_error,
    in_record,
    read_records,
    size_limit,
    write_records,
)

__all__ = [
    "DEFAULT_MAX_SIZE",
    "Compression",
    "Decoder",
    "Delimited",
    "Encodable",
    "Framing",
    "Path",
    "Source",
    "TFRecord",
    "Target",
    "advice",
    "announced",
    "chosen",
    "compressing",
    "cut_short",
    "decompressing",
    "frames",
    "framing_error",
    "in_record",
    "read_records",
    "size_limit",
    "write_records",
]
