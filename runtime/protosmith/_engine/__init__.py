"""The engine in use, which stores fields and decodes, encodes, clones and compares.

`python` lists what both engines offer. `native` is the C module when that is the engine,
and otherwise None: its other functions speed up jobs that higher layers also do in Python.
"""

from .arguments import refuse_keyword, refuse_rival_members
from .choice import ENGINE, engine, native, note_state
from .equality import same_floats, same_unknown, unknown_by_number
from .extension_records import (
    ExtensionRecords,
    in_extension_ranges,
    known_records,
    numbered_records,
)
from .extensions import Reach, note_extension, reach_of
from .live_extensions import LiveRecords, LiveValue, from_holder, live_records
from .required_fields import Place, missing_required

__all__ = [
    "ENGINE",
    "ExtensionRecords",
    "LiveRecords",
    "LiveValue",
    "Place",
    "Reach",
    "engine",
    "from_holder",
    "in_extension_ranges",
    "known_records",
    "live_records",
    "missing_required",
    "native",
    "note_extension",
    "note_state",
    "numbered_records",
    "reach_of",
    "refuse_keyword",
    "refuse_rival_members",
    "same_floats",
    "same_unknown",
    "unknown_by_number",
]
