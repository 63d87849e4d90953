"""Runs the templates, which only lay out what was decided before."""

import functools

import jinja2

from .._locations import TEMPLATES
from .._model import Options
from .escape import docstring, literal
from .header import header
from .layout import Layout


def render_template(template: str, options: Options, **values: object) -> str:
    """Templates also get `layout`, `header` and the filters `docstring` and `literal`."""
    layout = Layout(options.formatted)
    return _environment().get_template(template).render(layout=layout, **values)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(docstring=docstring, literal=literal)
    environment.globals.update(header=header)
    return environment
