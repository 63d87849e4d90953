"""Every job on every payload, beside upb and protobuf-py."""

from __future__ import annotations

from pathlib import Path

import click

import protosmith

from .chart import chart
from .contenders import contenders
from .jobs import JOBS
from .payloads import has_corpus, payloads
from .timing import duration, geometric_mean, race, ratio, table


@click.command()
@click.option("--job", "jobs", multiple=True, type=click.Choice(list(JOBS)))
@click.option("--payload", "wanted", default="", help="Only names that contain this.")
@click.option("--every", is_flag=True, help="All the corpus's binary payloads.")
@click.option("--chart", "svg", type=Path, help="Draw the results into this file.")
def main(jobs: tuple[str, ...], wanted: str, every: bool, svg: Path | None) -> None:
    """Print each time, and the faster peer's over ours."""
    fields = [contenders(p) for p in payloads(every) if wanted in p.name]
    print(f"On the {protosmith.ENGINE} engine.\n")
    results: dict[str, dict[str, float]] = {}
    for job in jobs or JOBS:
        ratios, rows = results.setdefault(job, {}), []
        for field in fields:
            seconds = race({c.name: JOBS[job](c) for c in field})
            name = field[0].payload.name
            ratios[name] = ratio(seconds)
            rows.append(
                [name, *map(duration, seconds.values()), f"{ratios[name]:.2f}x"]
            )
        print(table([job, *(c.name for c in fields[0]), "ratio"], rows), end="\n\n")
    print(
        table(
            ["Job", "Geometric mean", "Worst payload"], map(_summary, results.items())
        )
    )
    # A published chart must be of the published payloads.
    if svg and has_corpus():
        svg.write_text(chart(results), "utf-8")


def _summary(result: tuple[str, dict[str, float]]) -> list[str]:
    job, ratios = result
    worst = min(ratios, key=ratios.__getitem__)
    return [
        job,
        f"{geometric_mean(ratios.values()):.1f}x",
        f"{ratios[worst]:.1f}x ({worst})",
    ]


if __name__ == "__main__":
    main()
