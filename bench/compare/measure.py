"""Finds the benchmarks of a build folder and runs them, interleaved, one process for each run."""

from __future__ import annotations

import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from rows import EVERY_NTH_ROUND

# One run's figures by metric. Durations are in nanoseconds.
Sample = dict[str, float]

NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
RUN_TIMEOUT_SECONDS = 120


class RunFailed(Exception):
    pass


@dataclass
class Benchmark:
    command: list[str]
    name: str
    samples: list[Sample] = field(default_factory=list)
    failure: str | None = None

    @property
    def row(self) -> str:
        return "/".join(self.name.split("/")[:2])

    @property
    def contender(self) -> str:
        return self.name.split("/")[2]

    def run(self, seconds: float) -> Sample:
        flags = [f"--benchmark_filter=^{self.name}$", f"--benchmark_min_time={seconds}", "--benchmark_format=json"]
        result = json.loads(output_of(self.command + flags))["benchmarks"][0]
        if result.get("error_occurred"):
            raise RunFailed(result["error_message"])
        scale = NANOSECONDS[result["time_unit"]]
        # Counters come last, so that one called `cpu` replaces the time of the whole process.
        counters = {key: value for key, value in result.items() if isinstance(value, float)}
        return {"time": counters.pop("real_time") * scale, "cpu": counters.pop("cpu_time") * scale, **counters}


# The benchmarks of each row, by contender.
Rows = dict[str, dict[str, Benchmark]]


def output_of(command: list[str]) -> str:
    try:
        return subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=True,
                              timeout=RUN_TIMEOUT_SECONDS).stdout
    except subprocess.CalledProcessError as error:
        raise RunFailed(f"exit status {error.returncode}\n{error.stderr}") from error
    except subprocess.TimeoutExpired as error:
        raise RunFailed(f"no result after {RUN_TIMEOUT_SECONDS} s") from error


def discover(build: Path) -> Rows:
    """Asks each program that Meson knows as a benchmark for its list."""
    rows: Rows = defaultdict(dict)
    for program in json.loads((build / "meson-info/intro-benchmarks.json").read_text("utf-8")):
        for name in output_of([*program["cmd"], "--benchmark_list_tests"]).splitlines():
            benchmark = Benchmark(program["cmd"], name)
            rows[benchmark.row][benchmark.contender] = benchmark
    return dict(rows)


def schedule(rows: Rows, rounds: int) -> Iterator[tuple[int, Benchmark]]:
    """A row's contenders run back to back, so that they meet the same noise, and take turns to go first."""
    for number in range(rounds):
        for row, contenders in rows.items():
            turn, remainder = divmod(number, EVERY_NTH_ROUND.get(row, 1))
            if remainder == 0:
                order = list(contenders.values())
                first = turn % len(order)
                yield from ((number, benchmark) for benchmark in order[first:] + order[:first])


def measure(rows: Rows, rounds: int, seconds: float) -> None:
    """Fills in each benchmark's samples, or its failure."""
    runs = list(schedule(rows, rounds))
    for index, (number, benchmark) in enumerate(runs):
        if sys.stderr.isatty():
            print(f"\r\033[K[{index + 1}/{len(runs)}] {benchmark.row}/{benchmark.contender}", end="",
                  file=sys.stderr, flush=True)
        elif index == 0 or runs[index - 1][0] != number:
            print(f"Round {number + 1} of {rounds}", file=sys.stderr, flush=True)
        if benchmark.failure is None:
            try:
                benchmark.samples.append(benchmark.run(seconds))
            except RunFailed as failure:
                benchmark.failure = str(failure)
    if sys.stderr.isatty():
        print("\r\033[K", end="", file=sys.stderr, flush=True)
