"""Sphinx's settings. The source folder is the repository, so links work on the site too."""

from typing import Any

from sphinx.addnodes import document, pending_xref
from sphinx.application import Sphinx

import protosmith

project = "protosmith"
release = protosmith.__version__
html_title = f"{project} {release}"
html_theme = "furo"
html_show_copyright = False

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
]
root_doc = "docs/index"
include_patterns = ["*.md", "docs/*.md", "docs/api/*.rst"]
myst_heading_anchors = 3

# Docstrings put code between single backticks.
default_role = "literal"
autosummary_ignore_module_all = False
autodoc_default_options = {
    "members": True,
    "member-order": "bysource",
    # What comes from these is told once, or is Python's or confluent-kafka's own.
    "inherited-members": "Message,View,Enum,int,list,tuple,BaseException,BaseSerde",
}
# PyTorch is too large to install for one class.
autodoc_mock_imports = ["torch"]
autodoc_preserve_defaults = True
# Options that share a line in a docstring share it on the page.
napoleon_use_param = False
napoleon_use_ivar = True
add_module_names = False
python_maximum_signature_line_length = 88


def _keep_builtin_type(app: Sphinx, page: document) -> None:
    """Sphinx would link the `type` of an annotation to any field of that name."""
    for reference in page.findall(pending_xref):
        if reference["reftarget"] == "type":
            reference.attributes.pop("refspecific", None)


def _hide_pytest_marker(app: Sphinx, *parts: Any) -> None:
    lines = parts[-1]
    lines[:] = [line for line in lines if "PYTEST_DONT_REWRITE" not in line]


def _skip_getter(app: Sphinx, kind: str, name: str, *_: Any) -> bool | None:
    """Sphinx would take this marker for a function."""
    return name == "GETTER" or None


def setup(app: Sphinx) -> None:
    app.connect("autodoc-skip-member", _skip_getter)
    app.connect("autodoc-process-docstring", _hide_pytest_marker)
    app.connect("doctree-read", _keep_builtin_type)
