"""One fuzzer. With --replay, it compares the engines on every input that it has kept."""

import functools
import sys
from pathlib import Path

import atheris

FORMAT, FOLDER = sys.argv[1], Path(sys.argv[2])

if FORMAT == "text":
    # This parser is all Python, so that is where coverage has to come from.
    with atheris.instrument_imports(include=["protosmith"]):
        import protosmith._formats.text  # noqa: F401

from .parsers import check, seeds  # noqa: E402


def write_seeds():
    for index, seed in enumerate(seeds(FORMAT, 300)):
        (FOLDER / f"seed-{index}").write_bytes(seed)


def replay():
    paths = sorted(FOLDER.iterdir())
    for path in paths:
        try:
            check(FORMAT, path.read_bytes(), always_compare=True)
        except Exception as error:
            error.add_note(f"The input is {path}")
            raise
    print(f"{FORMAT}: the engines agree on all {len(paths)} kept inputs")


if __name__ == "__main__":
    if "--replay" in sys.argv:
        replay()
    else:
        write_seeds()
        atheris.Setup([sys.argv[0], *sys.argv[2:]], functools.partial(check, FORMAT))
        atheris.Fuzz()
