"""Lays comparisons out as text and as Markdown."""

from itertools import zip_longest
from statistics import median

from comparison import Comparison
from line import Unit
from rows import NAMES

HEADINGS = ["Work", "Gyre [CPU]", "Peers, best first [CPU]", "Ratio (range)", "Target"]
LEGEND = """Figures are medians, for one operation; three are p50 / p99 / p99.9. CPU is of all threads but the load's.
A ratio is the median over rounds of Gyre's speed over that of the first peer: above 1, Gyre is ahead.
By default Gyre may spin briefly before it sleeps, and peers only sleep. `with block` is like for like."""

SCALES = {
    Unit.DURATION: [(1e9, " s"), (1e6, " ms"), (1e3, " µs"), (1, " ns")],
    Unit.RATE: [(1e6, "M/s"), (1e3, "k/s"), (1, "/s")],
    Unit.BYTES: [(1, " B")],
}


def digits(value: float) -> str:
    return f"{value:.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f}"


def quantity(value: float, unit: Unit) -> str:
    if unit is Unit.RATE:
        value = 1e9 / value
    scale, suffix = next((step for step in SCALES[unit] if value >= step[0]), SCALES[unit][-1])
    return digits(value / scale) + suffix


def figure(comparison: Comparison, contender: str) -> str:
    line = comparison.line
    if line.unit is Unit.PERCENTILES:
        text = " / ".join(digits(comparison.middle(contender, each) / 1e3) for each in ("p50", "p99", "p999")) + " µs"
    else:
        text = quantity(comparison.middle(contender), line.unit)
    return f"{text} [{quantity(comparison.middle(contender, 'cpu'), Unit.DURATION)}]" if line.shows_cpu else text


def peer_figures(comparison: Comparison, contenders: list[str]) -> list[str]:
    return [f"{NAMES.get(name, name)} {figure(comparison, name)}" for name in contenders]


def standing(comparison: Comparison) -> str:
    ratios, overheads = comparison.ratios, comparison.overheads
    if comparison.line.most_overhead is not None and overheads:
        return f"{median(overheads):+.0f} ns ({min(overheads):.0f} to {max(overheads):.0f})"
    return f"{digits(median(ratios))}× ({digits(min(ratios))}–{digits(max(ratios))})" if ratios else ""


def target(comparison: Comparison) -> str:
    line = comparison.line
    verdict = {True: " met", False: " MISSED", None: ""}[comparison.target_met]
    if line.most_overhead is not None:
        return f"≤ +{line.most_overhead:g} ns{verdict}"
    if line.at_most is not None:
        return f"≤ {quantity(line.at_most, line.unit)}{verdict}"
    return "" if line.must_reach is None else f"{line.must_reach:g}×{verdict}"


def cells(comparisons: list[Comparison]) -> list[list[list[str]]]:
    """For each comparison its cells, and for each cell its lines. A row shows each peer once, unless it is the best."""
    shown: set[tuple[str, str]] = set()
    rows = []
    for each in comparisons:
        line = each.line
        peers = [name for name in each.others if (line.row, name) not in shown or name in each.peers[:1]]
        shown |= {(line.row, name) for name in peers}
        rows.append([[line.title], [figure(each, line.subject)], peer_figures(each, peers), [standing(each)],
                     [target(each)]])
    return rows


def as_text(comparisons: list[Comparison]) -> str:
    body = [text for row in cells(comparisons) for text in zip_longest(*row, fillvalue="")]
    widths = [max(map(len, column)) for column in zip(HEADINGS, *body)]
    rows = [HEADINGS, ["-" * width for width in widths], *body]
    return "\n".join(["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows] + ["", LEGEND])


def markdown_table(rows: list[list[str]]) -> str:
    """The first row holds the headings. Columns with nothing in them are left out."""
    if len(rows) == 1:
        return ""
    columns = [[column[0], "---", *column[1:]] for column in zip(*rows) if any(column[1:])]
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns))


def as_markdown(comparisons: list[Comparison]) -> str:
    body = [["<br>".join(cell).replace("  ", "&emsp;") for cell in row] for row in cells(comparisons)]
    return markdown_table([HEADINGS, *body])
