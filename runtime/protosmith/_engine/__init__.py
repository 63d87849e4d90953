"""The engine in use, which stores fields and decodes, encodes, clones and compares.

`python` lists what both engines offer. `native` is the C module when that is the engine,
and otherwise None: its other functions speed up jobs that higher layers also do in Python.
"""

from .choice import ENGINE, engine, native, note_state
from .extensions import Reach, note_extension, reach_of

__all__ = [
    "ENGINE",
    "Reach",
    "engine",
    "native",
    "note_extension",
    "note_state",
    "reach_of",
]
