"""Sphinx's settings. The source folder is the repository, so links work on the site too."""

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
]
root_doc = "docs/index"
include_patterns = ["*.md", "docs/*.md", "docs/api/*.rst"]
templates_path = ["_templates"]
myst_heading_anchors = 3

# Docstrings put code between single backticks.
default_role = "literal"
autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_preserve_defaults = True
add_module_names = False
python_maximum_signature_line_length = 88
