"""Each measured ratio beside its target, as SVG."""

import math
from collections.abc import Sequence
from html import escape

from bench.report import Ratio, number

WIDTH, LEFT, RIGHT = 900, 400, 810
TOP, ROW_HEIGHT, BOTTOM = 76, 32, 14
# It has a background of its own, because a page's theme need not be the browser's.
STYLE = """
svg { --paper: #ffffff; --ink: #1f2328; --faint: #59636e; --grid: #d8dee4;
      --met: #0969da; --missed: #bc4c00; font: 13px system-ui, sans-serif }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #e6edf3; --faint: #9198a1; --grid: #30363d;
        --met: #58a6ff; --missed: #f0883e }
}
rect { fill: var(--paper) }
text { fill: var(--ink) }
.note { fill: var(--faint); font-size: 11px }
.grid { stroke: var(--grid) }
.even { stroke: var(--faint) }
.target { stroke: var(--ink); stroke-width: 2 }
.met { stroke: var(--met); fill: var(--met); stroke-width: 2 }
.missed { stroke: var(--missed); fill: var(--paper); stroke-width: 2 }
"""


def _ticks(values: Sequence[float]) -> list[float]:
    """Round numbers, from one below all the values to one above them."""
    low, high = min(values), max(values)
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 1)
    ticks = [digit * 10.0**power for power in powers for digit in (1, 2, 5)]
    first, last = max(it for it in ticks if it < low), min(it for it in ticks if it > high)
    return [tick for tick in ticks if first <= tick <= last]


def _text(x: float, y: float, words: str, style: str = "", anchor: str = "start") -> str:
    return (
        f'<text x="{x:.1f}" y="{y}" class="{style}" text-anchor="{anchor}">{escape(words)}</text>'
    )


def _line(x1: float, y1: float, x2: float, y2: float, style: str) -> str:
    return f'<line x1="{x1:.1f}" y1="{y1}" x2="{x2:.1f}" y2="{y2}" class="{style}"/>'


def _dot(x: float, y: float, style: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y}" r="5" class="{style}"/>'


def draw(ratios: Sequence[Ratio]) -> str:
    ticks = _ticks([1, *(value for it in ratios for value in (it.figure, it.target.bound))])
    height = TOP + ROW_HEIGHT * len(ratios) + BOTTOM

    def place(value: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(value / ticks[0], ticks[-1] / ticks[0])

    title = f"Sheaf meets {sum(it.is_met for it in ratios)} of {len(ratios)} targets"
    parts = [
        f"<title>{title}</title><style>{STYLE}</style>",
        f'<rect width="{WIDTH}" height="{height}" rx="6"/>',
        _text(16, 28, title),
        _text(16, 44, "Ratios to the baseline under each name, on a log axis", "note"),
        *(_dot(LEFT + 6, 24, "met"), _text(LEFT + 18, 28, "met")),
        *(_dot(LEFT + 76, 24, "missed"), _text(LEFT + 88, 28, "missed")),
        *(_line(LEFT + 164, 16, LEFT + 164, 32, "target"), _text(LEFT + 174, 28, "target")),
    ]
    for tick in ticks:
        x = place(tick)
        parts.append(_line(x, TOP - 4, x, height - BOTTOM, "even" if tick == 1 else "grid"))
        parts.append(_text(x, TOP - 10, f"{tick:g} x", "note", "middle"))
    for row, ratio in enumerate(ratios):
        y, style = TOP + ROW_HEIGHT * (row + 0.5), "met" if ratio.is_met else "missed"
        measured, target = place(ratio.figure), place(ratio.target.bound)
        sense = "" if ratio.target.relation == "at least" else "; lower is better"
        parts += [
            _text(16, y - 1, ratio.work),
            _text(16, y + 11, ratio.baseline + sense, "note"),
            _line(target, y, measured, y, style),
            _line(target, y - 9, target, y + 9, "target"),
            _dot(measured, y, style),
            _text(WIDTH - 16, y + 4, f"{number(ratio.figure)} x", anchor="end"),
        ]
    size = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
