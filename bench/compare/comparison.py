"""Turns the samples of a row into the figures of one line."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from statistics import median

from line import Line
from results import Figures, Results
from rows import OTHER, SECTIONS


def peers_of(line: Line, contenders: Collection[str]) -> list[str]:
    if line.against is not None:
        return [name for name in line.against if name in contenders]
    return [name for name in contenders if not name.startswith(("gyre", "floor")) and not name.endswith("_spin")]


@dataclass(frozen=True)
class Comparison:
    line: Line
    figures: Figures

    def middle(self, contender: str, metric: str | None = None) -> float:
        return median(self.figures[contender][metric or self.line.metric])

    @property
    def peers(self) -> list[str]:
        """The best first. It is one for all rounds: taking the best of each would count noise for the peers."""
        return sorted(peers_of(self.line, self.figures), key=self.middle)

    @property
    def others(self) -> list[str]:
        """All that the line shows beside its subject."""
        return self.peers + [name for name in self.line.beside if name in self.figures]

    @property
    def pairs(self) -> list[tuple[float, float]]:
        """For each round, Gyre's figure and the best peer's."""
        if not self.peers:
            return []
        return list(zip(*(self.figures[name][self.line.metric] for name in (self.line.subject, self.peers[0]))))

    @property
    def ratios(self) -> list[float]:
        """Above 1, Gyre is ahead."""
        return [theirs / ours for ours, theirs in self.pairs if ours > 0]

    @property
    def overheads(self) -> list[float]:
        return [ours - theirs for ours, theirs in self.pairs]

    @property
    def target_met(self) -> bool | None:
        if self.line.most_overhead is not None and self.overheads:
            return median(self.overheads) <= self.line.most_overhead
        if self.line.at_most is not None:
            return self.middle(self.line.subject) <= self.line.at_most
        if self.line.must_reach is not None and self.ratios:
            return median(self.ratios) >= self.line.must_reach
        return None

    @property
    def trails(self) -> bool:
        """Whether it misses its target, or is behind a peer. A floor, a bare post and Gyre itself are no peers."""
        is_behind = bool(self.ratios) and median(self.ratios) < 1
        return self.target_met is False or (is_behind and not self.peers[0].startswith(("gyre", "floor", "post")))


def compare(lines: list[Line], results: Results) -> list[Comparison]:
    """Leaves out the lines in which Gyre's side has no figures."""
    return [Comparison(line, results.rows[line.row]) for line in lines if line.subject in results.rows.get(line.row, {})]


def compare_all(results: Results) -> dict[str, list[Comparison]]:
    """By section."""
    listed = {line.row for lines in SECTIONS.values() for line in lines}
    sections = SECTIONS | {OTHER: [Line(row, row) for row in results.rows if row not in listed]}
    return {name: compare(lines, results) for name, lines in sections.items()}
