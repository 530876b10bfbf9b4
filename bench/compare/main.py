"""Runs Gyre and its peers in many short interleaved rounds, and prints one table.

The exit status tells whether every run gave the right result, never whether it was fast.
"""

from __future__ import annotations

import argparse
import os
import re
import signal
import sys
from contextlib import ExitStack
from pathlib import Path

from chart import draw
from comparison import compare, compare_all
from measure import measure
from netty import with_netty
from programs import RunFailed, discover
from publish import CannotPublish, publish
from results import Results, describe_machine
from rows import HEADLINES
from table import as_text


def regular_expression(text: str) -> re.Pattern:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"'{text}' is no regular expression: {error}") from error


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/dev bench", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", type=regular_expression,
                        help="a regular expression for the rows to run, such as `hop` or `^http`")
    parser.add_argument("--quick", action="store_true", help="fewer and shorter rounds, for a rough look")
    parser.add_argument("--rounds", type=int, help="default: 9, or 3 with --quick")
    parser.add_argument("--contenders", type=regular_expression, default="", metavar="REGEX",
                        help="run only the contenders that match, such as `gyre$|floor$`")
    parser.add_argument("--json", type=Path, metavar="FILE",
                        help="where the samples go; default: bench/results.json in the build folder")
    parser.add_argument("--publish", action="store_true",
                        help="run nothing, but put the samples of the last run into docs/benchmarks.md and the chart")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.rounds is None:
        arguments.rounds = 3 if arguments.quick else 9
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.json is None:
        arguments.json = arguments.build / "bench/results.json"
    if not arguments.json.parent.is_dir() or arguments.json.is_dir():
        parser.error(f"--json needs a file in a folder that exists, and {arguments.json} is none")
    return arguments


def run(arguments: argparse.Namespace) -> int:
    if arguments.quick:
        os.environ["GYRE_BENCH_QUICK"] = "1"
    built = discover(arguments.build)
    chosen = [each for each in built if arguments.filter.search(each.row)]
    if not chosen:
        rows = dict.fromkeys(each.row for each in built)
        sys.exit("\n  ".join([f"No row matches '{arguments.filter.pattern}'. The rows are:", *rows]))

    results = Results(describe_machine(arguments.build), arguments.quick, filtered=len(chosen) < len(built))
    with ExitStack() as cleanup:
        if arguments.contenders.search("netty"):
            # One quick round only shows that everything works.
            chosen = with_netty(chosen, cleanup, warms_up=not arguments.quick or arguments.rounds > 1)
        chosen = [each for each in chosen if arguments.contenders.search(each.contender)]
        results.failures = measure(chosen, arguments.rounds, 0.01 if arguments.quick else 0.05, results)

    print(as_text([each for section in compare_all(results).values() for each in section]))
    results.save(arguments.json)
    print(f"Every sample is in {arguments.json}")
    if headlines := compare(HEADLINES, results):
        chart = arguments.build / "bench/chart.svg"
        chart.write_text(draw(headlines), "utf-8")
        print(f"The chart is in {chart}")
    for failure in results.failures:
        print(f"FAILED: {failure}")
    return 1 if results.failures else 0


def main() -> int | str:
    arguments = parse_arguments()
    if not arguments.publish:
        return run(arguments)
    try:
        results = Results.load(arguments.json)
    except (OSError, ValueError, TypeError) as error:
        return f"{arguments.json} does not hold the samples of a run: {error}"
    print("Wrote", *publish(results), sep="\n  ")
    return 0


if __name__ == "__main__":
    # A stopped JVM cannot end by itself, so each way out has to pass through the clean-up.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(main())
    except (CannotPublish, RunFailed) as failure:
        sys.exit(f"bench: {failure}")
