"""Finds the benchmarks of a build folder, and runs each in a process of its own."""

from __future__ import annotations

import json
import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from results import Sample

NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
RUN_TIMEOUT_SECONDS = 120
NAME = re.compile(r"(?P<family>[^/]+/[^/]+)/(?P<contender>[^/]+)(/(?P<size>\d+))?(/iterations:(?P<fixed>\d+))?")


class RunFailed(Exception):
    pass


@dataclass
class Benchmark:
    """One contender's run of one row."""

    family: str  # `<group>/<row>`
    contender: str
    size: int  # 0 if the row has no sizes
    fixed_operations: int  # 0 if the time given decides
    command: list[str] = field(default_factory=list)
    # For one operation in the last run.
    last_nanoseconds: float | None = None

    @property
    def row(self) -> str:
        return f"{self.family}/{self.size}" if self.size else self.family

    def operations_to_fill(self, seconds: float) -> int:
        """0 until it has run once."""
        return self.fixed_operations or (int(seconds * 1e9 / self.last_nanoseconds) + 1 if self.last_nanoseconds else 0)

    def run(self, seconds: float, **environment: str) -> Sample:
        name = f"{self.family}/{self.contender}" + (f"/{self.size}" if self.size else "")
        flags = [f"--benchmark_filter=^{name}(/|$)", f"--benchmark_min_time={seconds}", "--benchmark_format=json"]
        output = output_of(self.command + flags, GYRE_BENCH_OPERATIONS=str(self.operations_to_fill(seconds)),
                           **environment)
        result = json.loads(output)["benchmarks"][0]
        if result.get("error_occurred"):
            raise RunFailed(result["error_message"])
        scale = NANOSECONDS[result["time_unit"]]
        counters = {key: value for key, value in result.items() if isinstance(value, float)}
        self.last_nanoseconds = counters.pop("real_time") * scale
        # Counters come last, so that one called `cpu` replaces the time of the whole process.
        return {"time": self.last_nanoseconds, "cpu": counters.pop("cpu_time") * scale, **counters}


def output_of(command: list[str], **environment: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=True,
                              env=os.environ | environment, timeout=RUN_TIMEOUT_SECONDS).stdout
    except subprocess.CalledProcessError as error:
        raise RunFailed(f"exit status {error.returncode}\n{error.stderr}") from error
    except subprocess.TimeoutExpired as error:
        raise RunFailed(f"no result after {RUN_TIMEOUT_SECONDS} s") from error


def discover(build: Path) -> list[Benchmark]:
    """Asks each program that Meson knows as a benchmark, and that is built, for its list."""
    programs = json.loads((build / "meson-info/intro-benchmarks.json").read_text("utf-8"))
    commands = [program["cmd"] for program in programs if Path(program["cmd"][0]).exists()]
    return [Benchmark(name["family"], name["contender"], int(name["size"] or 0), int(name["fixed"] or 0), command)
            for command in commands
            for name in map(NAME.match, output_of([*command, "--benchmark_list_tests"]).splitlines())]
