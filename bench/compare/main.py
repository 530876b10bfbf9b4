"""Runs Gyre and its peers in many short interleaved rounds, and prints one table.

The exit status tells whether every run gave the right result, never whether it was fast.
"""

import argparse
import json
import re
import sys
from pathlib import Path

from comparison import compare, contenders_of
from measure import Rows, discover, measure
from rows import LINES, Line
from table import render


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/dev bench", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", type=re.compile,
                        help="a regular expression for the rows to run, such as `hop` or `^http`")
    parser.add_argument("--quick", action="store_true", help="fewer and shorter rounds, for a rough look")
    parser.add_argument("--rounds", type=int, help="default: 11, or 3 with --quick")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.rounds is None:
        arguments.rounds = 3 if arguments.quick else 11
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def choose_lines(built: Rows, pattern: re.Pattern) -> list[Line]:
    listed = {line.row for line in LINES}
    lines = LINES + [Line(row, row) for row in built if row not in listed]
    return [line for line in lines if line.row in built and pattern.search(line.row)]


def main() -> int:
    arguments = parse_arguments()
    built = discover(arguments.build)
    lines = choose_lines(built, arguments.filter)
    if not lines:
        sys.exit("\n  ".join([f"No row matches '{arguments.filter.pattern}'. The rows are:", *built]))

    rows: Rows = {line.row: {} for line in lines}
    for line in lines:
        rows[line.row] |= {name: built[line.row][name] for name in contenders_of(line, built[line.row])}
    measure(rows, arguments.rounds, seconds=0.02 if arguments.quick else 0.1)
    print(render([comparison for line in lines if (comparison := compare(line, rows[line.row]))]))

    benchmarks = [benchmark for contenders in rows.values() for benchmark in contenders.values()]
    results = arguments.build / "bench/samples.json"
    results.write_text(json.dumps({f"{each.row}/{each.contender}": each.samples for each in benchmarks}, indent=1))
    print(f"Every sample is in {results}")
    failed = [benchmark for benchmark in benchmarks if benchmark.failure]
    for benchmark in failed:
        print(f"FAILED: {benchmark.row}/{benchmark.contender}: {benchmark.failure}")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
