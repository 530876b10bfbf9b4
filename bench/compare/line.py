"""What one line of a table compares, and what it has to reach."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum


class Unit(Enum):
    DURATION = "duration"
    RATE = "rate"  # A duration, shown as operations a second.
    BYTES = "bytes"
    PERCENTILES = "percentiles"  # p50, p99 and p99.9, whichever of them the ratio is of.


@dataclass(frozen=True)
class Line:
    row: str  # `<group>/<row>`, and then `/<size>` if it has sizes
    title: str  # One that is indented varies the last that was not.
    subject: str = "gyre"
    # The ratio is to the best of these. Default: every peer that does not spin and is no floor.
    against: tuple[str, ...] | None = None
    # Shown, but with no part in the ratio.
    beside: tuple[str, ...] = ()
    # `time` for one operation, or a counter of the benchmark. Less is better.
    metric: str = "time"
    unit: Unit = Unit.DURATION
    # Whether the benchmark's CPU time says something about this metric.
    shows_cpu: bool = True
    # The least ratio; or the most that the metric may be; or the most, in nanoseconds, by which it may exceed its
    # peer's.
    must_reach: float | None = None
    at_most: float | None = None
    most_overhead: float | None = None
