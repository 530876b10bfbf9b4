"""Measures what Gyre costs the program that embeds it, and prints one table."""

import argparse
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# The probe's name for it, its row, and the number of processes. Each gives microseconds.
PROBES = [
    ("start-up", "From `Runtime`'s constructor to the first task", 51),
    ("hosted-start-up", "The same with one `HostLoop`", 51),
    ("idle-cpu", "CPU time of an idle runtime, in each second", 1),
    ("first-message", "The first request to a consumer that runs a blocking job", 31),
    ("first-warm-message", "The same after `warm_up`", 31),
    ("later-message", "The sixth such request", 31),
    ("hosted-turn", "A host's turn with nothing to do", 11),
    ("snapshot", "`metrics()`", 11),
    ("prometheus", "The same with `to_prometheus`", 11),
    ("log", "A log line, with standard error a pipe", 11),
    ("buffered-log", "The same through a `BufferedSink`", 11),
]


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True).stdout


def print_row(name: str, values: list[float], unit: str) -> None:
    def text(value: float) -> str:
        return f"{value:.3g}" if value < 100 else f"{value:,.0f}"

    spread = f" ({text(min(values))}–{text(max(values))})" if len(values) > 1 else ""
    print(f"| {name} | {text(statistics.median(values))} {unit}{spread} |", flush=True)


def resident_kib(hello: Path) -> int:
    with subprocess.Popen([hello, "--port", "0"], stderr=subprocess.PIPE) as server:
        try:
            server.stderr.readline()  # it listens
            time.sleep(1)
            return int(output_of("ps", "-o", "rss=", "-p", server.pid))
        finally:
            server.terminate()


def stripped_kib(program: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        stripped = Path(folder, "stripped")
        output_of("strip", "-o", stripped, program)
        return stripped.stat().st_size / 1024


def seconds_to_compile(compiler: str, source: Path) -> float:
    start = time.perf_counter()
    output_of("env", "CCACHE_DISABLE=1", *shlex.split(compiler), "-std=c++23", "-O2", f"-I{ROOT / 'include'}",
              "-c", source, "-o", "/dev/null")
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/dev footprint", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--compiler", required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    samples = arguments.build / "samples"

    print("| What | Median (range) |\n|---|---|")
    for name, row, runs in PROBES:
        print_row(row, [float(output_of(arguments.build / "bench/footprint_probe", name)) for _ in range(runs)], "µs")
    print_row("Resident memory of the idle `hello` sample", [resident_kib(samples / "hello")], "KiB")
    print_row("The `hello` sample, stripped", [stripped_kib(samples / "hello")], "KiB")
    print_row("The `embedded` sample, which uses only the runtime, stripped", [stripped_kib(samples / "embedded")], "KiB")
    hello = ROOT / "tests/samples/first_program.cpp"
    print_row("Compiling the hello program at `-O2`", [seconds_to_compile(arguments.compiler, hello) for _ in range(5)], "s")


if __name__ == "__main__":
    main()
