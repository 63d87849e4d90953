"""Adds the modules that are imported by name, which PyInstaller cannot see.

It does see the `import` statements that are in functions or for type checkers, and those
of `_upward` lead it to the formats.
"""

import ast
import contextlib
import importlib.util
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_ENGINE = ["_native", "_engine.called_from_c", "_engine.python"]
_NAMED_BY_PICKLES = [
    "_difference",
    "_errors",
    "_file",
    "_in_memory",
    "_message",
    "_registry",
    "_view",
    "_view_fields",
    "_wkt_methods",
]

hiddenimports = [f"protosmith.{name}" for name in (*_ENGINE, *_NAMED_BY_PICKLES)]
# Left to the program to import. pydantic calls us, so a program that needs it already has.
# fsspec would bring every store that is installed, with pyarrow, pandas and Dask.
excludedimports = ["fsspec", "pydantic", "pydantic_core"]


def hook(api: Any) -> None:
    """Follow each generated message module of the program, and those that it adds."""
    graph, done = api.module_graph, set[str]()
    while found := [
        module
        for module in graph.incoming(api.module)
        if module and module.identifier.endswith("_pb")
        if module.identifier not in done
    ]:
        for module in found:
            done.add(module.identifier)
            for name in _imported_by_name(module.identifier, Path(module.filename)):
                # It may be excluded, or needed only by code that the program never runs.
                with contextlib.suppress(ImportError):
                    graph.import_hook(name, module)


def _imported_by_name(module: str, path: Path) -> Iterator[str]:
    """The module's views, its converters, and the `imports` that its foot names."""
    if path.with_stem(path.stem.removesuffix("_pb") + "_view").exists():
        yield module.removesuffix("_pb") + "_view"
    if path.suffix != ".py":
        return
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        match node:
            case ast.keyword("as_type" | "read" | "write", ast.Constant(str(dotted))):
                yield dotted.rpartition(":" if ":" in dotted else ".")[0] or "builtins"
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name("_FILE")], ast.Call(keywords=keywords)):
                given = {keyword.arg: keyword.value for keyword in keywords}
                for name in ast.literal_eval(given.get("imports", "[]")):
                    yield importlib.util.resolve_name(name, module.rpartition(".")[0])
