"""Text format parsing and printing, beside the peers' text format modules.

All three parse the same text: what Google's `text_format` prints for each payload.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import click
from google.protobuf import text_format
from protobuf import txtpb

import protosmith

from .contenders import Buf, Contender, Google, Protosmith, contenders
from .payloads import payloads
from .timing import duration, geometric_mean, race, ratio, table

PRINTERS: dict[str, Callable[[Any], str]] = {
    Protosmith.name: protosmith.Message.to_text,
    Google.name: text_format.MessageToString,
    Buf.name: txtpb.message_to_text,
}
PARSERS: dict[str, Callable[[Any, str], Any]] = {
    Protosmith.name: lambda cls, text: cls.from_text(text),
    Google.name: lambda cls, text: text_format.Parse(text, cls()),
    Buf.name: txtpb.message_from_text,
}


def _printing(contender: Contender) -> Callable[[], object]:
    messages = [contender.decode(record) for record in contender.payload.records]
    return lambda: list(map(PRINTERS[contender.name], messages))


def _parsing(contender: Contender) -> Callable[[], object]:
    google = Google(contender.payload)
    texts = [PRINTERS[google.name](google.decode(r)) for r in google.payload.records]
    parse = functools.partial(PARSERS[contender.name], contender.cls)
    return lambda: list(map(parse, texts))


@click.command()
@click.option("--payload", "wanted", default="", help="Only names that contain this.")
def main(wanted: str) -> None:
    """Print each time, and the faster peer's over ours."""
    fields = [contenders(p) for p in payloads() if wanted in p.name]
    if not fields:
        raise click.UsageError(f"no payload's name contains {wanted!r}")
    print(f"On the {protosmith.ENGINE} engine.\n")
    for title, job in (("from_text", _parsing), ("to_text", _printing)):
        times = [race({c.name: job(c) for c in field}, turns=5) for field in fields]
        rows = [
            [field[0].payload.name, *map(duration, t.values()), f"{ratio(t):.2f}x"]
            for field, t in zip(fields, times)
        ]
        mean = geometric_mean(map(ratio, times))
        rows.append(["geometric mean", *("" for _ in PRINTERS), f"{mean:.2f}x"])
        print(table([title, *PRINTERS, "ratio"], rows), end="\n\n")


if __name__ == "__main__":
    main()
