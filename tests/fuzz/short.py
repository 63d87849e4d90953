"""A short fuzz run that needs no clang, and tries the same inputs every time.

    python -m tests.sanitized -m tests.fuzz.short INPUTS [PARSER...]

It damages and splices the seeds at random, with no coverage to guide it. An input that
fails or crashes stays in build/fuzz/.
"""

import random
import sys

from ..differential.inputs import damaged
from ..support import ROOT
from .parsers import PARSERS, check, seeds


def mutated(rng, pool):
    """The first byte stays, so that the input still suits its message type."""
    seed = rng.choice(pool)
    data = seed[1:]
    if rng.random() < 0.2:
        other = rng.choice(pool)
        data = data[: rng.randint(0, len(data))] + other[rng.randint(1, len(other)) :]
    for _ in range(rng.choice([1, 1, 2, 4])):
        # Bytes that the input already has keep text close to its grammar.
        data = damaged(rng, data, rng.choice([seed, bytes(range(256))]))
    return seed[:1] + data


def main(count, *parsers):
    folder = ROOT / "build" / "fuzz"
    folder.mkdir(parents=True, exist_ok=True)
    for parser in parsers or PARSERS:
        rng, pool = random.Random(0), list(seeds(parser, 60))
        # Saved first, since a sanitizer ends the process at once.
        last = folder / f"{parser}-last"
        print(f"{parser}: {count} inputs; one that fails stays in {last}", flush=True)
        for _ in range(int(count)):
            last.write_bytes(data := mutated(rng, pool))
            check(parser, data)
        last.unlink()


if __name__ == "__main__":
    main(*sys.argv[1:])
