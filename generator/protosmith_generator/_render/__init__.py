"""The third stage: from the model to the text of modules."""

from .escape import literal
from .grpc import method_name, stems_of
from .header import (
    HEADER_CHARACTERS,
    PACKAGE_HEADER,
    TEMPLATE_SUFFIX,
    origin_of,
    output_path,
    source_of,
    split_preamble,
)
from .modules import KINDS, all_modules, files_to_generate, modules_of, packages_of
from .templates import render_template
from .user_templates import Output, Templates, check_template_folders, with_outputs

__all__ = [
    "HEADER_CHARACTERS",
    "KINDS",
    "Output",
    "PACKAGE_HEADER",
    "TEMPLATE_SUFFIX",
    "Templates",
    "all_modules",
    "check_template_folders",
    "files_to_generate",
    "literal",
    "method_name",
    "modules_of",
    "origin_of",
    "output_path",
    "packages_of",
    "render_template",
    "source_of",
    "split_preamble",
    "stems_of",
    "with_outputs",
]
