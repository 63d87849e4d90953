"""Arrow tables from wire bytes, and messages from tables. This needs pyarrow."""

from .batches import Builder, Exported, Unfit, batch_of
from .files import Files
from .layout import Layout, layout_of
from .rows import BATCH_BYTES, BATCH_SIZE, Locate, Run
from .to_messages import messages_from

__all__ = [
    "BATCH_BYTES",
    "BATCH_SIZE",
    "Builder",
    "Exported",
    "Files",
    "Layout",
    "Locate",
    "Run",
    "Unfit",
    "batch_of",
    "layout_of",
    "messages_from",
]
