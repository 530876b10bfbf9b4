"""Lays comparisons out as text."""

from itertools import zip_longest
from statistics import median

from comparison import Comparison, middle
from measure import Benchmark
from rows import Line, Unit

HEADINGS = ["Row", "Gyre [CPU]", "Peers [CPU]", "Ratio (range)", "Target"]
LEGEND = """Figures are medians, for one operation. CPU is that of all threads; for HTTP, of the server alone.
A ratio is the median over rounds of Gyre's speed over that of the peer marked *: above 1, Gyre is ahead.
By default Gyre may spin briefly before it sleeps, and peers only sleep. `with block` is like for like."""

SCALES = {
    Unit.DURATION: [(1e9, " s"), (1e6, " ms"), (1e3, " µs"), (1, " ns")],
    Unit.RATE: [(1e6, "M/s"), (1e3, "k/s"), (1, "/s")],
    Unit.BYTES: [(1, " B")],
}


def digits(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def quantity(value: float, unit: Unit) -> str:
    if unit is Unit.RATE:
        value = 1e9 / value
    scale, suffix = next((step for step in SCALES[unit] if value >= step[0]), SCALES[unit][-1])
    return digits(value / scale) + suffix


def figure(benchmark: Benchmark, line: Line) -> str:
    text = quantity(middle(benchmark, line.metric), line.unit)
    return f"{text} [{quantity(middle(benchmark, 'cpu'), Unit.DURATION)}]" if line.shows_cpu else text


def ratio(ratios: list[float]) -> str:
    return f"{digits(median(ratios))}× ({digits(min(ratios))}–{digits(max(ratios))})" if ratios else ""


def standing(comparison: Comparison) -> str:
    overheads = comparison.overheads
    if comparison.line.most_overhead is None or not overheads:
        return ratio(comparison.ratios)
    return f"{median(overheads):+.0f} ns ({min(overheads):.0f}–{max(overheads):.0f})"


def target(comparison: Comparison) -> str:
    line = comparison.line
    verdict = {True: " met", False: " MISSED", None: ""}[comparison.target_met]
    if line.most_overhead is not None:
        return f"≤ +{line.most_overhead:g} ns{verdict}"
    if line.at_most is not None:
        return f"≤ {quantity(line.at_most, line.unit)}{verdict}"
    return "" if line.must_reach is None else f"{line.must_reach:g}×{verdict}"


def cells(comparison: Comparison) -> list[tuple[str, ...]]:
    """One line of text for each peer."""
    line = comparison.line
    peers = [f"{'*' if peer is comparison.best_peer else ' '}{peer.contender} {figure(peer, line)}"
             for peer in comparison.others]
    return list(zip_longest([line.title], [figure(comparison.subject, line)], peers, [standing(comparison)],
                            [target(comparison)], fillvalue=""))


def render(comparisons: list[Comparison]) -> str:
    body = [row for comparison in comparisons for row in cells(comparison)]
    widths = [max(map(len, column)) for column in zip(HEADINGS, *body)]
    rows = [HEADINGS, ["-" * width for width in widths], *body]
    return "\n".join(["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows] + ["", LEGEND])
