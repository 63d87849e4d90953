"""The examples in public docstrings run, and print what they show."""

import doctest
import inspect

import pytest

from ..release.test_public_names import MODULES, is_public


def examples():
    """Each docstring that has one. doctest's own search misses what is re-exported."""
    found = {}
    for module in MODULES:
        for name in module.__all__:
            value = getattr(module, name)
            named = {name: value}
            if inspect.isclass(value):
                members = filter(is_public, dir(value))
                named |= {f"{name}.{m}": getattr(value, m, None) for m in members}
            for title, each in named.items():
                text = each.__doc__
                if isinstance(text, str) and ">>> from protosmith" in text:
                    found.setdefault(text, f"{module.__name__}.{title}")
    return {title: text for text, title in found.items()}


EXAMPLES = examples()


def test_functions_and_methods_are_found():
    assert {"protosmith.diff", "protosmith.wkt.Any.pack"} <= set(EXAMPLES)


@pytest.mark.parametrize("title", EXAMPLES)
def test_example(title, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(EXAMPLES[title], {}, title, None, 0)
    result = doctest.DocTestRunner(verbose=False).run(test)
    assert result.attempted and not result.failed
