"""Runs independent checking commands side by side, and shows the output of those that fail."""

import subprocess
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Check:
    title: str
    command: list[str]
    stdin: str = ""
    excuse: str = ""  # Output that shows that the check cannot run on this system.

    def run(self) -> subprocess.CompletedProcess:
        return subprocess.run(self.command, input=self.stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              encoding="utf-8", errors="replace", cwd=ROOT, check=False)


def run_checks(checks: list[Check], jobs: int) -> int:
    """Returns the exit status for the whole: 0 if every check passed."""
    failed = []
    pool = ThreadPoolExecutor(jobs)
    try:
        running = {pool.submit(check.run): check for check in checks}
        for done, future in enumerate(as_completed(running), 1):
            check, result = running[future], future.result()
            is_skipped = bool(check.excuse) and check.excuse in result.stdout
            note = f": skipped, {check.excuse}" if is_skipped else ""
            print(f"[{done}/{len(checks)}] {check.title}{note}", flush=True)
            if result.returncode != 0 and not is_skipped:
                failed.append(check.title)
                print(result.stdout, flush=True)
    finally:
        pool.shutdown(cancel_futures=True)  # Ctrl-C must not wait for the whole queue.
    for title in failed:
        print(f"FAILED: {title}")
    return 1 if failed else 0
