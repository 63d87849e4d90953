"""The names, signatures and flags that a manual has shown keep working.

`python -m tests.release.test_public_names` adds to public_names.txt what the manual now shows.
"""

import importlib.util
import inspect
import pkgutil
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from unittest.mock import Mock

import pytest

import protosmith
from protosmith_generator._cli.main import main

from ..support import ROOT

LISTED = Path(__file__).with_name("public_names.txt")


def is_public(name):
    return not name.startswith("_")


def public_modules():
    found = (module.name for module in pkgutil.iter_modules(protosmith.__path__))
    names = sorted({"generator", *filter(is_public, found)} - {"templates"})
    return [protosmith, *(imported(f"protosmith.{n}") for n in names)]


def imported(name):
    """Only `make test-torch` installs PyTorch, and a list of names needs none of it."""
    if name != "protosmith.torch" or importlib.util.find_spec("torch"):
        return importlib.import_module(name)
    torch = Mock()
    torch.utils.data.IterableDataset = Iterable
    sys.modules["torch"] = torch
    try:
        return importlib.import_module(name)
    finally:
        del sys.modules["torch"]


def signature(function):
    """Without annotations, whose text depends on the version of Python."""
    found = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in found.parameters.values()]
    return str(inspect.Signature(bare))


def class_lines(title, cls):
    yield f"class {title}"
    if not cls.__module__.startswith("protosmith"):
        return
    # Exported bases have their own lines.
    owners = [cls, *(base for base in cls.__mro__[1:] if is_private_base(base))]
    for name in sorted({name for owner in owners for name in vars(owner)}):
        value = getattr(cls, name, None)
        if name == "__init__" and has_public_constructor(cls):
            yield title + signature(value)
        elif is_public(name) and not is_from_schema(cls, name):
            is_method = callable(value) and not inspect.isclass(value)
            yield f"{title}.{name}{signature(value) if is_method else ''}"


def is_from_schema(cls, name):
    """The schema keeps the names of fields and enum values, so the list need not."""
    is_generated = cls.__module__.endswith("_pb")
    return is_generated and name in vars(cls)


def has_public_constructor(cls):
    """A message takes its fields. Only the library makes the others."""
    others = protosmith.Message, protosmith.Extension, protosmith.Difference
    return not issubclass(cls, others) and not cls.__name__.endswith("Descriptor")


def is_private_base(cls):
    module = cls.__module__
    return module.startswith("protosmith.") and "._" in module and cls not in exported()


def exported():
    return [getattr(m, name) for m in MODULES for name in m.__all__]


def module_lines(module):
    for name in sorted(module.__all__):
        title, value = f"{module.__name__}.{name}", getattr(module, name)
        if inspect.isclass(value):
            yield from class_lines(title, value)
        else:
            yield title + (signature(value) if inspect.isfunction(value) else "")


def command_lines():
    commands = {
        f"protosmith {n}": main.get_command(None, n) for n in main.list_commands(None)
    }
    for title, command in {"protosmith": main, **commands}.items():
        for parameter in command.params:
            # Users never type an argument's name, and the list has the first that it had.
            names = [{"files": "file"}.get(name, name) for name in parameter.opts]
            choices = "|".join(getattr(parameter.type, "choices", ()))
            yield " ".join(filter(None, ["$", title, *names, choices]))


def listing():
    return [*(line for m in MODULES for line in module_lines(m)), *command_lines()]


MODULES = public_modules()


def shown(pages):
    """The words in these pages' examples and code spans."""
    text = "\n".join(page.read_text("utf-8") for page in pages)
    code = re.findall(r"(?ms)^```.*?^```|`[^`\n]+`", text)
    return set(re.findall(r"--[\w-]+|\w+", " ".join(code)))


def is_shown(line, words):
    """Every flag is, by `--help`."""
    return line.startswith("$") or line.partition("(")[0].split(".")[-1] in words


def in_the_manual():
    words = shown([ROOT / "README.md", *ROOT.glob("docs/*.md")])
    return [line for line in listing() if is_shown(line, words)]


def listed():
    return LISTED.read_text("utf-8").splitlines()


def serves(today, promised):
    """Whether a line only adds to another: optional parameters, or choices."""
    if promised.startswith("$"):
        (old_flag, old), (flag, new) = promised.rsplit(" ", 1), today.rsplit(" ", 1)
        return flag == old_flag and set(old.split("|")) <= set(new.split("|"))
    (old_name, old), (name, new) = parameters(promised), parameters(today)
    by_position = old[: old.index("*")] if "*" in old else old
    return (
        name == old_name
        and new[: len(by_position)] == by_position
        and set(old) <= set(new)
        and all("=" in p or p.startswith("*") for p in set(new) - set(old))
    )


def parameters(line):
    name, bracket, inside = line.partition("(")
    return name + bracket, list(filter(None, inside[:-1].split(", ")))


def test_every_name_that_the_manual_shows_is_listed():
    names = {line.partition("(")[0] for line in listed()}
    new = [line for line in in_the_manual() if line.partition("(")[0] not in names]
    assert new == []


def test_every_listed_name_still_works():
    today = listing()
    commands = [line for line in today if line.startswith("$")]
    for promised in set(listed()) - set(today):
        candidates = commands if promised.startswith("$") else today
        assert any(serves(line, promised) for line in candidates), promised


@pytest.mark.parametrize(
    "today, promised, expected",
    [
        ("f(a, *, b=1)", "f(a)", True),
        ("f(a, b)", "f(a)", False),
        ("f(a, c=1, b=1)", "f(a, b=1)", False),
        ("f(a)", "f(a, b=1)", False),
        ("f(a, b=2)", "f(a, b=1)", False),
        ("$ p --to a|b|c", "$ p --to a|c", True),
        ("$ p --to a|b", "$ p --to a|c", False),
    ],
)
def test_only_additions_serve_an_old_line(today, promised, expected):
    assert serves(today, promised) == expected


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_a_module_defines_only_what_it_exports(module):
    own = {n for n, v in vars(module).items() if inspect.getmodule(v) is module}
    assert set(filter(is_public, own)) <= set(module.__all__)


def undocumented(module):
    for name in module.__all__:
        title, value = f"{module.__name__}.{name}", getattr(module, name)
        if (inspect.isclass(value) or inspect.isroutine(value)) and not value.__doc__:
            yield title
        if inspect.isclass(value) and value.__module__.startswith("protosmith"):
            for member in filter(is_public, dir(value)):
                found = inspect.getattr_static(value, member, None)
                is_code = inspect.isroutine(found) or isinstance(found, property)
                if is_code and not inspect.getdoc(getattr(value, member, found)):
                    yield f"{title}.{member}"


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_every_public_name_has_a_docstring(module):
    assert module.__doc__
    assert list(undocumented(module)) == []


def test_a_view_takes_no_name_that_a_message_leaves_to_fields():
    view, message = dir(protosmith.View), dir(protosmith.Message)
    assert set(filter(is_public, view)) < set(message)


if __name__ == "__main__":
    known = listed()
    new = [line for line in in_the_manual() if line not in known]
    LISTED.write_text("".join(f"{line}\n" for line in known + new), "utf-8")
