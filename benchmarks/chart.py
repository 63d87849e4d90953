"""The speed results as an SVG: a row for each job, with a dot for each payload."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from html import escape

from .timing import geometric_mean

_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 760, 210, 690, 64, 32
_TICKS = (0.5, 1, 2, 5, 10, 20, 50)


def _x(ratio: float) -> int:
    low, high = _TICKS[0], _TICKS[-1]
    share = math.log(min(max(ratio, low), high) / low) / math.log(high / low)
    return round(_LEFT + share * (_RIGHT - _LEFT))


def _text(x: int, y: int, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def _shapes(results: Mapping[str, Mapping[str, float]], bottom: int) -> Iterator[str]:
    yield _text(
        16, 24, "The faster peer's time over ours: to the right, we are faster."
    )
    yield _text(16, 42, "A bar ends at the geometric mean. A dot is one payload.")
    for tick in _TICKS:
        colour = "#444" if tick == 1 else "#ddd"
        yield f'<path d="M{_x(tick)} {_TOP - 8}V{bottom}" stroke="{colour}"/>'
        label = f"{tick}x or more" if tick == _TICKS[-1] else f"{tick}x"
        yield _text(_x(tick), bottom + 18, label, "middle")
    for row, (job, ratios) in enumerate(results.items()):
        y, mean = _TOP + row * _ROW + 10, geometric_mean(ratios.values())
        yield _text(_LEFT - 12, y + 4, job, "end")
        yield f'<path d="M{_x(1)} {y}H{_x(mean)}" stroke="#9cc3e6" stroke-width="18"/>'
        for ratio in ratios.values():
            yield f'<circle cx="{_x(ratio)}" cy="{y}" r="3" fill="#1f4e79"/>'
        yield _text(_WIDTH - 12, y + 4, f"{mean:.1f}x", "end")


def chart(results: Mapping[str, Mapping[str, float]]) -> str:
    bottom = _TOP + len(results) * _ROW
    size = f'width="{_WIDTH}" height="{bottom + 30}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" '
        'font-size="13">',
        f'<rect {size} fill="white"/>',
        *_shapes(results, bottom),
        "</svg>\n",
    ]
    return "\n".join(lines)
