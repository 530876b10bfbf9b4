"""Draws comparisons as an SVG picture: one panel of bars for each, in operations a second."""

from html import escape
from statistics import median

from comparison import Comparison
from line import Unit
from rows import NAMES
from table import digits, quantity

MARGIN, PANEL_WIDTH, GAP, COLUMNS = 20, 410, 30, 2
LABEL_WIDTH, LONGEST_BAR, BAR_HEIGHT, BAR_STEP, HEADING_HEIGHT = 100, 240, 15, 21, 44
INK, FAINT_INK = "#1f2328", "#59636e"
NOTES = ["Operations a second: longer is better, and each panel has its own scale.",
         "Gyre spins briefly before it sleeps; with block it only sleeps, as its peers do. "
         "The floor is an epoll server that parses nothing."]


def colour_of(contender: str) -> str:
    if contender.startswith("gyre"):
        return "#0b66c3" if contender == "gyre" else "#7db4ea"
    return "#dde1e6" if contender.startswith("floor") else "#98a2ad"


def text(x: float, y: float, content: str, style: str = "", fill: str = INK) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{fill}" {style}>{escape(content)}</text>'


def summary(comparison: Comparison) -> str:
    if not comparison.ratios:
        return ""
    best = comparison.peers[0]
    by_spinning = ", spinning" if "gyre_block" in comparison.line.beside else ""
    return f"Gyre{by_spinning}: {digits(median(comparison.ratios))}× {NAMES.get(best, best)}"


def panel(comparison: Comparison, left: float, top: float) -> list[str]:
    contenders = sorted([comparison.line.subject, *comparison.others], key=comparison.middle)
    shapes = [text(left, top + 14, comparison.line.title, 'font-size="14" font-weight="bold"'),
              text(left, top + 32, summary(comparison), fill=FAINT_INK)]
    for index, name in enumerate(contenders):
        y = top + HEADING_HEIGHT + index * BAR_STEP
        width = max(1.0, LONGEST_BAR * comparison.middle(contenders[0]) / comparison.middle(name))
        shapes += [text(left + LABEL_WIDTH - 8, y + 12, NAMES.get(name, name), 'text-anchor="end"'),
                   f'<rect x="{left + LABEL_WIDTH}" y="{y}" width="{width:.1f}" height="{BAR_HEIGHT}" '
                   f'fill="{colour_of(name)}"/>',
                   text(left + LABEL_WIDTH + width + 6, y + 12, quantity(comparison.middle(name), Unit.RATE))]
    return shapes


def draw(comparisons: list[Comparison]) -> str:
    shapes = []
    top = MARGIN
    for first in range(0, len(comparisons), COLUMNS):
        side_by_side = comparisons[first:first + COLUMNS]
        for column, comparison in enumerate(side_by_side):
            shapes += panel(comparison, MARGIN + column * (PANEL_WIDTH + GAP), top)
        top += HEADING_HEIGHT + BAR_STEP * (2 + max(len(each.others) for each in side_by_side))
    for note in NOTES:
        shapes.append(text(MARGIN, top + 8, note, fill=FAINT_INK))
        top += 18
    width, height = 2 * MARGIN + COLUMNS * (PANEL_WIDTH + GAP) - GAP, top + MARGIN // 2
    # The background is its own, so that it reads on a dark page too.
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
                      'font-family="Helvetica, Arial, sans-serif" font-size="12">',
                      f'<rect width="{width}" height="{height}" rx="8" fill="#fff"/>', *shapes, "</svg>\n"])
