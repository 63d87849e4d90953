"""One fuzzer. An input's first byte picks the message type, and the rest is parsed.

Whatever parses also goes through every writer. For dicts, the rest is a message whose dicts
are changed and then read. tests/differential/readers.py has the parsers of files and tables.

Every input runs on the native engine, against upb. The Python engine is far slower, so it
is compared on a sample, and then, with --replay, on every input that reached new code.
"""

import random
import sys
import zlib
from pathlib import Path

import atheris

FORMAT, FOLDER = sys.argv[1], Path(sys.argv[2])

if FORMAT == "text":
    # This parser is all Python, so that is where coverage has to come from.
    with atheris.instrument_imports(include=["protosmith"]):
        import protosmith._formats.text  # noqa: F401

from ..differential import checks, readers  # noqa: E402
from ..differential.engines import TYPES, google, native_class, on_both  # noqa: E402
from ..differential.inputs import Writer  # noqa: E402

NAMES = list(TYPES)
OBSERVE = getattr(readers, f"observe_{FORMAT}", None)
_ONE_COMPARED_IN = 50


def write_seeds():
    rng = random.Random(0)
    for count in range(300):
        kind = count % len(NAMES)
        writer = Writer(rng, rng.choice([0, 0.2]) if FORMAT == "binary" else 0)
        seed = writer.message(google(NAMES[kind]).DESCRIPTOR, depth=2)
        if OBSERVE:
            seed = getattr(readers, f"sample_{FORMAT}")(rng, [seed, b"", seed])
        elif FORMAT == "dict":
            seed = rng.randbytes(4) + seed
        elif FORMAT != "binary":
            message = native_class(NAMES[kind]).decode(seed)
            text = checks.outcome(getattr(message, f"to_{FORMAT}"))
            seed = text.encode() if isinstance(text, str) else b""
        (FOLDER / f"seed-{count}").write_bytes(bytes([kind]) + seed)


def check(data, always_compare=False):
    if not data:
        return
    name = NAMES[data[0] % len(NAMES)]
    compare = always_compare or zlib.crc32(data) % _ONE_COMPARED_IN == 0
    if OBSERVE and compare:
        on_both(OBSERVE, name, data[1:])
    elif OBSERVE:
        OBSERVE(native_class(name), data[1:])
    else:
        checks.check_native(FORMAT, name, data[1:])
        if compare:
            getattr(checks, f"check_{FORMAT}")(name, data[1:])


def replay():
    paths = sorted(FOLDER.iterdir())
    for path in paths:
        try:
            check(path.read_bytes(), always_compare=True)
        except Exception as error:
            error.add_note(f"The input is {path}")
            raise
    print(f"{FORMAT}: the engines agree on all {len(paths)} kept inputs")


if __name__ == "__main__":
    if "--replay" in sys.argv:
        replay()
    else:
        write_seeds()
        atheris.Setup([sys.argv[0], *sys.argv[2:]], check)
        atheris.Fuzz()
