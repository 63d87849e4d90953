"""Every job on every payload, beside upb and protobuf-py."""

from __future__ import annotations

import functools
from pathlib import Path

import click

import protosmith

from .chart import chart
from .contenders import contenders
from .jobs import JOBS, race_of
from .payloads import Payload, has_corpus, payloads
from .timing import Jobs, duration, geometric_mean, races, ratio, table


@click.command()
@click.option("--job", "jobs", multiple=True, type=click.Choice(list(JOBS)))
@click.option("--payload", "wanted", default="", help="Only names that contain this.")
@click.option("--every", is_flag=True, help="All the corpus's binary payloads.")
@click.option("--chart", "svg", type=Path, help="Draw the results into this file.")
@click.option("--turns", default=5, help="How many turns each contender takes.")
def main(
    jobs: tuple[str, ...], wanted: str, every: bool, turns: int, svg: Path | None
) -> None:
    """Print each time, and the faster peer's over ours."""
    names = jobs or tuple(JOBS)
    chosen = [payload for payload in payloads(every) if wanted in payload.name]
    if not chosen:
        raise click.UsageError(f"no payload's name contains {wanted!r}")
    print(f"On the {protosmith.ENGINE} engine.\n")
    times = {p.name: races(functools.partial(_groups, p, names), turns) for p in chosen}
    results: dict[str, dict[str, float]] = {}
    for job, column in zip(names, zip(*times.values())):
        results[job] = dict(zip(times, map(ratio, column)))
        rows = [
            [name, *map(duration, seconds.values()), f"{ratio(seconds):.2f}x"]
            for name, seconds in zip(times, column)
        ]
        print(table([job, *column[0], "ratio"], rows), end="\n\n")
    print(
        table(
            ["Job", "Geometric mean", "Worst payload"], map(_summary, results.items())
        )
    )
    # A published chart must be of the published payloads.
    if svg and has_corpus():
        svg.write_text(chart(results), "utf-8")


def _groups(payload: Payload, names: tuple[str, ...]) -> list[Jobs]:
    field = contenders(payload)
    return [race_of(name, field) for name in names]


def _summary(result: tuple[str, dict[str, float]]) -> list[str]:
    job, ratios = result
    worst = min(ratios, key=ratios.__getitem__)
    return [
        job,
        f"{geometric_mean(ratios.values()):.2f}x",
        f"{ratios[worst]:.2f}x ({worst})",
    ]


if __name__ == "__main__":
    main()
