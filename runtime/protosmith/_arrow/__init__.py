"""Arrow tables from wire bytes, and messages from tables. This needs pyarrow."""

from .batches import Builder, Exported, Unfit, batch_of
from .columns import TimeUnit
from .files import Files
from .layout import Layout, layout_of
from .metadata import Metadata
from .nesting import ENCODINGS, children_of, decoded, value_type, with_children
from .rows import BATCH_BYTES, BATCH_SIZE, Locate, Rows, Run
from .tables import TableReader, messages_from, records_of

__all__ = [
    "BATCH_BYTES",
    "BATCH_SIZE",
    "ENCODINGS",
    "Builder",
    "Exported",
    "Files",
    "Layout",
    "Locate",
    "Metadata",
    "Rows",
    "Run",
    "TableReader",
    "TimeUnit",
    "Unfit",
    "batch_of",
    "children_of",
    "decoded",
    "layout_of",
    "messages_from",
    "records_of",
    "value_type",
    "with_children",
]
