"""Turns the samples of a row into the figures of one line."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import median

from measure import Benchmark
from rows import Line


def peers_of(line: Line, contenders: dict[str, Benchmark]) -> list[str]:
    if line.against is not None:
        return list(line.against)
    return [name for name in contenders if not name.startswith("gyre") and not name.endswith("_spin")]


def contenders_of(line: Line, contenders: dict[str, Benchmark]) -> list[str]:
    """Those that the line shows, if they are built."""
    return [name for name in (line.subject, *peers_of(line, contenders), *line.beside) if name in contenders]


def middle(benchmark: Benchmark, metric: str) -> float:
    return median(sample[metric] for sample in benchmark.samples)


@dataclass(frozen=True)
class Comparison:
    line: Line
    subject: Benchmark
    others: list[Benchmark]
    best_peer: Benchmark | None
    # For each round, the best peer's figure over Gyre's: above 1, Gyre is ahead.
    ratios: list[float]

    @property
    def overheads(self) -> list[float]:
        """For each round, Gyre's figure less the best peer's."""
        pairs = zip(self.subject.samples, self.best_peer.samples) if self.best_peer else []
        return [ours[self.line.metric] - theirs[self.line.metric] for ours, theirs in pairs]

    @property
    def target_met(self) -> bool | None:
        if self.line.most_overhead is not None and self.overheads:
            return median(self.overheads) <= self.line.most_overhead
        if self.line.at_most is not None:
            return middle(self.subject, self.line.metric) <= self.line.at_most
        if self.line.must_reach is not None and self.ratios:
            return median(self.ratios) >= self.line.must_reach
        return None


def compare(line: Line, contenders: dict[str, Benchmark]) -> Comparison | None:
    """Returns None if Gyre's side has no figures."""
    sound = {name: contenders[name] for name in contenders_of(line, contenders) if not contenders[name].failure}
    subject = sound.pop(line.subject, None)
    if subject is None:
        return None
    # One peer for all rounds: taking the best of each round would count noise for the peers.
    peers = [sound[name] for name in peers_of(line, contenders) if name in sound]
    best = min(peers, key=lambda peer: middle(peer, line.metric), default=None)
    pairs = zip(best.samples, subject.samples) if best else []
    ratios = [theirs[line.metric] / ours[line.metric] for theirs, ours in pairs]
    return Comparison(line, subject, list(sound.values()), best, ratios)
