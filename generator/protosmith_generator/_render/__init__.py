"""The third stage: from the model to the text of modules."""

from .header import PACKAGE_HEADER, source_of, split_preamble
from .modules import KINDS, all_modules, files_to_generate, modules_of, packages_of
from .templates import render_template

__all__ = [
    "KINDS",
    "PACKAGE_HEADER",
    "all_modules",
    "files_to_generate",
    "modules_of",
    "packages_of",
    "render_template",
    "source_of",
    "split_preamble",
]
