"""What the fuzzers feed to each parser, and what they check.

An input's first byte picks the message type, and the rest is parsed. Whatever parses also
goes through every writer. For dicts, the rest is a message whose dicts are changed and then
read. tests/differential/readers.py has the parsers of files and tables, and calls.py
has constructors, merges and reflection.

Every input runs on the native engine, against upb. The Python engine is far slower, so it
is compared on a sample.
"""

import random
import zlib

from ..differential import calls, checks, readers
from ..differential.engines import TYPES, google, native_class, on_both
from ..differential.inputs import Writer

CALLS = {"construct": calls.observe_construct, "edit": calls.observe_edit}
PARSERS = [
    *"binary json text dict zero_copy records sizes table columns examples".split(),
    *CALLS,
]
NAMES = list(TYPES)
_ONE_COMPARED_IN = 50


def seeds(parser, count):
    """Inputs that are sound, or nearly so."""
    rng, sample = random.Random(0), getattr(readers, f"sample_{parser}", None)
    for index in range(count):
        kind = index % len(NAMES)
        writer = Writer(
            rng, rng.choice([0, 0.2]) if parser in ("binary", "edit") else 0
        )
        seed = writer.message(google(NAMES[kind]).DESCRIPTOR, depth=2)
        if sample:
            seed = sample(rng, [seed, b"", seed])
        elif parser == "dict" or parser in CALLS:
            seed = rng.randbytes(4) + seed
        elif parser != "binary":
            message = native_class(NAMES[kind]).decode(seed)
            text = checks.outcome(getattr(message, f"to_{parser}"))
            seed = text.encode() if isinstance(text, str) else b""
        yield bytes([kind]) + seed


def check(parser, data, always_compare=False):
    if not data:
        return
    name = NAMES[data[0] % len(NAMES)]
    compare = always_compare or zlib.crc32(data) % _ONE_COMPARED_IN == 0
    observe = getattr(readers, f"observe_{parser}", CALLS.get(parser))
    if observe and compare:
        on_both(observe, name, data[1:])
    elif observe:
        observe(native_class(name), data[1:])
    else:
        checks.check_native(parser, name, data[1:])
        if compare:
            getattr(checks, f"check_{parser}")(name, data[1:])
