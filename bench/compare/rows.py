"""The lines of the table: what each compares, and what it has to reach.

A benchmark is named `<group>/<row>/<contender>`. A row that is not listed here still gets a line, which compares
the time of `gyre` with its best peer's.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum


class Unit(Enum):
    DURATION = "duration"
    RATE = "rate"  # A duration, shown as operations a second.
    BYTES = "bytes"


@dataclass(frozen=True)
class Line:
    row: str
    title: str
    subject: str = "gyre"
    # The ratio is to the best of these. Default: every peer that does not spin.
    against: tuple[str, ...] | None = None
    # Shown, but with no part in the ratio.
    beside: tuple[str, ...] = ()
    # `time` for one operation, or a counter of the benchmark. Less is better.
    metric: str = "time"
    unit: Unit = Unit.DURATION
    # Whether the benchmark's CPU time says something about this metric.
    shows_cpu: bool = True
    # The least ratio; or for a line with no ratio, the most that the metric may be.
    must_reach: float | None = None
    at_most: float | None = None
    # Or the most, in nanoseconds, by which it may exceed its peer's.
    most_overhead: float | None = None


def http(row: str, title: str, must_reach: float | None, subject: str = "gyre",
         beside: tuple[str, ...] = ()) -> Line:
    return Line(f"http/{row}", title, subject, ("floor",), beside, unit=Unit.RATE, must_reach=must_reach)


def http_pair(row: str, title: str, must_reach: float, beside: tuple[str, ...] = ("floor_llhttp",)) -> list[Line]:
    return [http(row, title, must_reach, beside=beside), http(row, "  with block", None, "gyre_block")]


LINES = [
    Line("loop/post_chain", "Post on the same loop", must_reach=2),
    Line("loop/post_wide", "Post on the same loop, 256 queued"),
    Line("loop/post_stream", "Post from another thread", must_reach=1),
    Line("loop/post_stream", "  beside Asio alone", against=("asio",), must_reach=3),
    Line("loop/post_stream", "  with block", "gyre_block"),
    Line("loop/hop", "Hop to another loop and back", must_reach=20),
    Line("loop/hop", "  with block", "gyre_block", must_reach=0.95),
    Line("loop/hop", "  with spin", "gyre_spin", against=("asio_spin",), must_reach=1.3),
    Line("loop/rearm_oldest", "Cancel and arm, oldest of 1M timers", must_reach=4),
    Line("loop/rearm_random", "Cancel and arm, any of 1M timers"),
    Line("loop/lateness", "Lateness of a 200 µs timer, p50", metric="p50", must_reach=1),
    Line("loop/lateness", "  p99", metric="p99", shows_cpu=False, must_reach=1),
    Line("loop/lateness", "  p50 with block", "gyre_block", metric="p50"),
    Line("loop/expiry", "Longest turn as 1M timers expire", metric="longest", at_most=1e6),
    Line("loop/await_ready", "Await a ready child coroutine", must_reach=1.5),
    Line("loop/blocking", "Unordered blocking job, 64 in flight", must_reach=1.5),
    Line("loop/blocking", "  with block", "gyre_block"),
    Line("bus/send", "Bus send to another loop", most_overhead=30),
    Line("bus/send_awaited", "  awaiting room"),
    Line("bus/send_to_coroutine", "  to a coroutine"),
    Line("bus/send_to_worker", "  to a worker"),
    Line("bus/send_300_bytes", "  a 300 B structure"),
    Line("bus/request", "Bus request, 64 in flight, 8 B", most_overhead=140),
    Line("bus/request_1_megabyte", "  1 MB"),
    Line("bus/publish_1", "Publish, each delivery, 1 consumer"),
    Line("bus/publish_100", "  100 consumers"),
    Line("bus/publish_10000", "  10k consumers"),
    Line("bus/addresses_10000", "Register and remove, 10k addresses"),
    Line("bus/addresses_100000", "  100k addresses"),
    Line("bus/consumers_100000", "  100k at one address"),
    Line("deploy/instances_10000", "Deploy and undeploy, 10k instances"),
    Line("deploy/instances_100000", "  100k instances"),
    Line("deploy/separate_10000", "  10k deployments"),
    Line("deploy/separate_100000", "  100k deployments"),
    *http_pair("one_at_a_time", "HTTP, one request at a time", 0.95),
    *http_pair("pipelined", "HTTP, 16 pipelined", 0.72),
    *http_pair("pipelined_browser", "HTTP, 16 pipelined, 10 headers", 0.48),
    *http_pair("round_trip", "HTTP, one connection", 1.8, ("floor_llhttp", "floor_spin")),
    Line("http/idle_memory", "HTTP, memory per idle connection", against=(), beside=("floor", "floor_llhttp"),
         metric="bytes", unit=Unit.BYTES, shows_cpu=False, at_most=512),
]

# A run of these takes seconds, so they take part in only one round out of so many.
EVERY_NTH_ROUND = {"loop/expiry": 3, "loop/rearm_oldest": 2, "loop/rearm_random": 2, "http/idle_memory": 5}
