"""The user's own templates: which there are, and the files that they give."""

from __future__ import annotations

import contextlib
import os
import posixpath
import re
import traceback
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import jinja2
import jinja2.meta

from protosmith import Error
from protosmith._for_generator import suggestion

from .._model import Options, Schema
from .._paths import display_path, files_under, name_under
from .header import HEADER_LINES, TEMPLATE_SUFFIX, origin_of, output_path
from .template_engine import LINE_MARK, TemplateFolders

if TYPE_CHECKING:
    from .template_names import LoadedSchema

_PYTHON = (".py", ".pyi")
_HAS_EXTENSION = re.compile(r"[^.]+(\.[^.]+)+")


class Template(NamedTuple):
    """`folders` is where its includes are looked up, with its own first."""

    path: Path
    folders: TemplateFolders

    def output_for(self, schema: str) -> str:
        return output_path(schema, self.path.name)

    def error(self, problem: str, line: int = 1) -> Error:
        return Error(f"{display_path(self.path)}:{line}: {problem}")


class Output(NamedTuple):
    template: Template
    schema: str
    text: str

    @property
    def path(self) -> str:
        return self.template.output_for(self.schema)


class Templates:
    """The templates of some folders, parsed, with all that they include."""

    def __init__(self, folders: Sequence[Path]) -> None:
        check_template_folders(folders)
        folders = list({folder.resolve(): folder for folder in folders}.values())
        self.rendered: list[Template] = []
        # What decides the output, beside the schemas.
        self.stamps: list[bytes] = [jinja2.__version__.encode()]
        self._reached: set[Path] = set()
        self._is_dynamic = False
        for folder in folders:
            search = TemplateFolders([folder, *(f for f in folders if f != folder)])
            for path in sorted(folder.iterdir()):
                if path.suffix == TEMPLATE_SUFFIX and path.name[0] not in "_.":
                    self._add(Template(path, search))
        if self._is_dynamic:
            # Nobody can tell what it will include, so no output is ever reused.
            self.stamps.append(os.urandom(16))
        self.warnings = [f"warning: {w}" for f in folders for w in self._doubts(f)]

    def _add(self, template: Template) -> None:
        name = template.path.name
        if template.path.is_dir():
            return
        if not _HAS_EXTENSION.fullmatch(template.path.stem):
            raise Error(
                f"{display_path(template.path)}: a template is named NAME.EXT.jinja, "
                "such as tables.sql.jinja, or starts with _ if it is only for including"
            )
        self.rendered.append(template)
        self.stamps.append(b"rendered")
        names = [name]
        with _located(template):
            for name in names:
                names += (n for n in self._follow(template, name) if n not in names)

    def _follow(self, template: Template, name: str) -> Iterator[str]:
        """Take note of one file, and yield the names of those that it uses."""
        try:
            text, path = template.folders.source(name)
        except jinja2.TemplateNotFound:
            # Rendering will tell whether it is needed.
            return
        self.stamps += [os.fsencode(name), text.encode()]
        self._reached.add(Path(path))
        tree = template.folders.environment().parse(text, name, path)
        for used in jinja2.meta.find_referenced_templates(tree):
            if used is None:
                self._is_dynamic = True
            else:
                yield used

    def _doubts(self, folder: Path) -> Iterator[str]:
        if not any(template.path.parent == folder for template in self.rendered):
            yield f"{display_path(folder)} has no template named NAME.EXT.jinja"
        for path in files_under(folder, TEMPLATE_SUFFIX):
            parts = name_under(path, folder).split("/")
            if path in self._reached or self._is_dynamic:
                continue
            if path.name.startswith("__"):
                reason = "a name that starts with _ is only for including"
            elif not any(part[0] in "_." for part in parts):
                reason = "a subfolder is only for including, unless templates lists it"
            else:
                continue
            yield f"{display_path(path)} is not rendered: {reason}"

    def render(
        self, schema: Schema, options: Options, names: Sequence[str]
    ) -> Iterator[Output]:
        """What the templates give for these files of a schema."""
        if not (names and self.rendered):
            return
        # It brings in reflection, which a run without templates need not wait for.
        from .template_names import LoadedSchema

        loaded = LoadedSchema(schema, options, names)
        for name in names:
            for template in self.rendered:
                if text := _finished(template, loaded, name):
                    yield Output(template, name, text)


def check_template_folders(folders: Iterable[Path]) -> None:
    for folder in folders:
        if folder.is_file():
            raise Error(
                f"templates lists folders, and {display_path(folder)} is a file"
            )
        if not folder.is_dir():
            hint = suggestion(folder.name, [p.name for p in folder.parent.glob("*")])
            raise Error(
                f"the templates folder {display_path(folder)} does not exist{hint}"
            )


def with_outputs(
    modules: Mapping[str, str], outputs: Iterable[Output]
) -> dict[str, str]:
    """Both by path. Case does not count, since it does not on every system."""
    owners = {path.casefold(): f"the module {path}" for path in modules}
    for path in modules:
        while path := posixpath.dirname(path):
            for taken in (path, f"{path}.py"):
                owners.setdefault(taken.casefold(), f"the package {path}")
    files = dict(modules)
    for output in outputs:
        template, path = output.template, output.path
        if owner := owners.get(path.casefold()):
            raise template.error(
                f"for {output.schema} it gives {path}, which collides with {owner}; "
                "rename the template"
            )
        place = display_path(template.path)
        owners[path.casefold()] = f"the output of {place} for {output.schema}"
        files[path] = output.text
    return files


def _finished(template: Template, loaded: LoadedSchema, name: str) -> str:
    """The text of the file, or "" for none."""
    with _located(template, name):
        text = _rendered(template, loaded, name)
        if not text.strip():
            return ""
        text.encode()
    if template.path.stem.endswith(_PYTHON):
        text = _formatted(template, loaded, name, text)
    if origin_of(text) != (name, template.path.name):
        raise template.error(
            f"its output for {name} has no header; put {{{{ header }}}} in a comment "
            f"in the first {HEADER_LINES} lines, so that the file is known as generated"
        )
    return text


def _rendered(
    template: Template, loaded: LoadedSchema, name: str, marked: bool = False
) -> str:
    environment = template.folders.environment(marked)
    loaded.equip(environment, name, template.path.name)
    if template.path.stem.endswith(_PYTHON):
        environment.keep_text_as_text()
    return environment.get_template(template.path.name).render()


def _formatted(template: Template, loaded: LoadedSchema, name: str, text: str) -> str:
    import black

    path = template.output_for(name)
    try:
        with warnings.catch_warnings(action="ignore"):
            # Black accepts some code that Python does not.
            compile(text, f"<{path}>", "exec", dont_inherit=True)
        return black.format_str(text, mode=black.Mode(is_pyi=path.endswith(".pyi")))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        number = getattr(error, "lineno", None) or 1
        reason = getattr(error, "msg", error)
    lines = text.split("\n")
    shown = lines[min(number, len(lines)) - 1].strip()
    problem = (
        f"its output for {name} is not valid Python: {reason}\n"
        f"  line {number} of {path}: {shown}"
    )
    place = f"{display_path(template.path)}:1"
    # The marks can upset a template that works on its own output.
    with contextlib.suppress(Exception):
        marked = _rendered(template, loaded, name, marked=True).split("\n")
        after = LINE_MARK.findall("\n".join(marked[number - 1 :]))
        place = after[0] if after else LINE_MARK.findall("\n".join(marked))[-1]
    raise Error(f"{place}: {problem}")


@contextlib.contextmanager
def _located(template: Template, schema: str = "") -> Iterator[None]:
    """Give any exception the place of the innermost template that was running."""
    try:
        yield
    except jinja2.TemplateSyntaxError as error:
        place = display_path(Path(error.filename or template.path))
        raise Error(f"{place}:{error.lineno}: {error.message}") from None
    except Exception as error:
        places = [(str(template.path), 1)] + [
            (frame.f_code.co_filename, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if template.folders.has_read(frame.f_code.co_filename)
        ]
        path, line = places[-1]
        during = f" (while rendering {schema})" if schema else ""
        raise Error(
            f"{display_path(Path(path))}:{line}: {_reason(error)}{during}"
        ) from None


def _reason(error: Exception) -> str:
    if isinstance(error, jinja2.TemplateNotFound):
        names = " or ".join(map(str, error.templates))
        return f"there is no {names} in the templates folders"
    if isinstance(error, (Error, jinja2.TemplateError)):
        return str(error)
    return f"{type(error).__name__}: {error}"
