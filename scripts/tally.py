"""Counts the test cases of the last `meson test` in each build folder, and prints `N passed, N failed`."""

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path

DOCTEST_SUMMARY = re.compile(r"^\[doctest\] test cases: *\d+ \| *(\d+) passed \| *(\d+) failed", re.MULTILINE)


def count_program(entry: dict) -> Counter:
    """Counts one entry of Meson's log. A program that is not doctest is one case."""
    summaries = DOCTEST_SUMMARY.findall(entry.get("stdout") or "")
    passed, failed = map(int, summaries[-1]) if summaries else (int(entry["result"] == "OK"), 0)
    # A crash, a time-out or a leak at exit fails the program without showing in its summary.
    ended_badly = entry["result"] not in ("OK", "SKIP", "EXPECTEDFAIL")
    return Counter(passed=passed, failed=max(failed, int(ended_badly)))


def count_folder(folder: Path) -> Counter:
    logs = folder / "meson-logs"
    lines = [line for log in logs.glob("testlog*.json") for line in log.read_text("utf-8").splitlines()]
    if not lines:
        print(f"{folder.name}: no test ran")
        return Counter(failed=1)
    count = sum((count_program(json.loads(line)) for line in lines), Counter())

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
