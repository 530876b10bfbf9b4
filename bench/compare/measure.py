"""Runs benchmarks in interleaved rounds."""

from __future__ import annotations

import math
import sys
import time

from programs import Benchmark, RunFailed
from results import Results

# A row whose runs are slow sits some rounds out, so that each of its contenders takes about this long in all.
RUN_LENGTHS_FOR_A_CONTENDER = 45
FEWEST_ROUNDS = 3


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


def measure(benchmarks: list[Benchmark], rounds: int, seconds: float, results: Results) -> list[str]:
    """Adds to `results` the samples of each benchmark that never fails, and describes the failures."""
    rows: dict[str, list[Benchmark]] = {}
    for benchmark in benchmarks:
        rows.setdefault(benchmark.row, []).append(benchmark)
    rounds_of = dict.fromkeys(rows, rounds)
    turns_taken = dict.fromkeys(rows, 0)
    failures = []
    began = time.monotonic()

    for number in range(1, rounds + 1):
        heading = f"Round {number} of {rounds}"
        if not sys.stderr.isatty():
            print(f"{heading}, after {time.monotonic() - began:.0f} s", file=sys.stderr, flush=True)
        for index, (row, contenders) in enumerate(rows.items()):
            if not contenders or turns_taken[row] >= math.ceil(number * rounds_of[row] / rounds):
                continue
            # A row's contenders run back to back, so that they meet the same noise, and take turns to go first.
            first = turns_taken[row] % len(contenders)
            durations = []
            for benchmark in contenders[first:] + contenders[:first]:
                show_progress(f"{heading}, row {index + 1} of {len(rows)}: {row}/{benchmark.contender}")
                start = time.monotonic()
                try:
                    results.add(row, benchmark.contender, benchmark.run(seconds))
                except RunFailed as failure:
                    failures.append(f"{row}/{benchmark.contender}: {failure}")
                    contenders.remove(benchmark)
                    results.rows.get(row, {}).pop(benchmark.contender, None)
                durations.append(time.monotonic() - start)
            turns_taken[row] += 1
            # The median leaves out a JVM's warm-up.
            affordable = RUN_LENGTHS_FOR_A_CONTENDER * seconds / sorted(durations)[(len(durations) - 1) // 2]
            rounds_of[row] = min(rounds, max(FEWEST_ROUNDS, int(affordable)))
    show_progress("")
    return failures
