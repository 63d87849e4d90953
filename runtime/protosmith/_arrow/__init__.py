"""Arrow tables from wire bytes, and messages from tables. This needs pyarrow."""

from .batches import Builder, Exported, Unfit, batch_of
from .columns import TimeUnit
from .files import Files
from .layout import Layout, layout_of
from .nesting import children_of, with_children
from .rows import BATCH_BYTES, BATCH_SIZE, Locate, Run
from .tables import TableReader, messages_from, records_of

__all__ = [
    "BATCH_BYTES",
    "BATCH_SIZE",
    "Builder",
    "Exported",
    "Files",
    "Layout",
    "Locate",
    "Run",
    "TableReader",
    "TimeUnit",
    "Unfit",
    "batch_of",
    "children_of",
    "layout_of",
    "messages_from",
    "records_of",
    "with_children",
]
