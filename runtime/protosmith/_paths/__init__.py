"""Paths to fields: their spellings, and the one `Path` that a schema makes of them."""

from . import mask_syntax, masks
from .masks import mask_tree, respelled_path
from .path import EVERY, Feature, Path, Step, resolve, step_named
from .syntax import Part, parse, parse_typed

__all__ = [
    "EVERY",
    "Feature",
    "Part",
    "Path",
    "Step",
    "mask_syntax",
    "mask_tree",
    "masks",
    "parse",
    "parse_typed",
    "resolve",
    "respelled_path",
    "step_named",
]
