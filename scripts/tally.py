"""Sums up the last `meson test` in each build folder: what each failed program said, then `N passed, N failed`."""

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path

DOCTEST_SUMMARY = re.compile(r"^\[doctest\] test cases: *\d+ \| *(\d+) passed \| *(\d+) failed", re.MULTILINE)
LINES_OF_A_FAILURE = 40


def count_program(entry: dict) -> Counter:
    """Counts one entry of Meson's log. A program that is not doctest is one case."""
    summaries = DOCTEST_SUMMARY.findall(entry.get("stdout") or "")
    passed, failed = map(int, summaries[-1]) if summaries else (int(entry["result"] == "OK"), 0)
    # A crash, a time-out or a leak at exit fails the program without showing in its summary.
    ended_badly = entry["result"] not in ("OK", "SKIP", "EXPECTEDFAIL")
    return Counter(passed=passed, failed=max(failed, int(ended_badly)))


def describe_failure(folder: Path, entry: dict) -> str:
    """Meson has shown this already, but far above the end of a long log."""
    said = (entry.get("stdout") or "").splitlines()[-LINES_OF_A_FAILURE:]
    said += (entry.get("stderr") or "").splitlines()[-LINES_OF_A_FAILURE:]
    heading = f"{folder.name}: {entry['name']}: {entry['result']} after {entry['duration']:.0f} s"
    return "\n".join([heading, *(f"  {line}" for line in said if line.strip())])


def count_folder(folder: Path) -> Counter:
    logs = folder / "meson-logs"
    lines = [line for log in logs.glob("testlog*.json") for line in log.read_text("utf-8").splitlines()]
    if not lines:
        print(f"{folder.name}: no test ran")
        return Counter(failed=1)
    count = Counter()
    for entry in map(json.loads, lines):
        program = count_program(entry)
        if program["failed"]:
            print(describe_failure(folder, entry))
        count += program

    texts = [path.read_text("utf-8", "replace") for path in sorted(logs.glob("sanitizer.*"))]
    sys.stdout.writelines(texts)
    # Most reports have failed their program too, and must not count twice.
    count["failed"] = max(count["failed"], sum("SUMMARY: " in text for text in texts))
    return count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--other-failures", type=int, default=0, help="failed checks that are not tests")
    arguments = parser.parse_args()

    total = sum(map(count_folder, arguments.folders), Counter(failed=arguments.other_failures))
    print(f"{total['passed']} passed, {total['failed']} failed")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
