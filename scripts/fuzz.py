"""Runs the fuzz targets side by side, and prints how far each got."""

import argparse
import codecs
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from checks import ROOT

SOURCES = ROOT / "tests/fuzz"
ROW = "{:<10} {:>11} {:>11} {:>8} {:>9} {:>7}  {}"


def plant_seeds(name: str, corpus: Path) -> None:
    """Each line of a target's seed file is one input, with the escapes of a C string."""
    corpus.mkdir(parents=True, exist_ok=True)
    for number, line in enumerate((SOURCES / f"seeds/{name}.txt").read_text("ascii").splitlines(), 1):
        (corpus / f"seed-{number}").write_bytes(codecs.decode(line, "unicode_escape").encode("latin-1"))


def last_number(label: str, log: str) -> str:
    found = re.findall(rf"{label}: +(\d+)", log)
    return f"{int(found[-1]):,}" if found else "-"


def run_target(name: str, seconds: int, build: Path, kept: Path) -> bool:
    corpus = kept / "corpus" / name
    plant_seeds(name, corpus)
    log_path = kept / f"{name}.log"
    with log_path.open("wb") as output:
        status = subprocess.run(
            [build / f"tests/fuzz/{name}_fuzz", corpus, f"-max_total_time={seconds}", "-max_len=4096", "-timeout=20",
             f"-dict={SOURCES / 'words.dict'}", f"-artifact_prefix={kept / name}-", "-print_final_stats=1",
             "-print_funcs=0"],
            stdout=output, stderr=subprocess.STDOUT, check=False).returncode
    log = log_path.read_text("utf-8", "replace")
    figures = [last_number(label, log) for label in ("executed_units", "exec_per_sec", "cov", "ft", "corp")]
    report = "" if status == 0 else "\n" + re.sub(r"(?m)^#\d+\t.*\n", "", log)
    print(ROW.format(name, *figures, "ok" if status == 0 else "FAILED") + report, flush=True)
    return status == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--seconds", type=int, required=True, help="for each target")
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--kept", type=Path, required=True, help="the folder for corpora, logs and failing inputs")
    arguments = parser.parse_args()

    print(ROW.format("target", "executions", "per second", "edges", "features", "corpus", "").rstrip(), flush=True)
    pool = ThreadPoolExecutor(arguments.jobs)
    try:
        passed = list(pool.map(lambda name: run_target(name, arguments.seconds, arguments.build, arguments.kept),
                               arguments.names))
    finally:
        pool.shutdown(cancel_futures=True)  # Ctrl-C must not wait for the whole queue.
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
